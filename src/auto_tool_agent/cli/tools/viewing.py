"""`tools list|search|show|history`."""

import argparse
from collections.abc import Iterable

from auto_tool_agent.cli.tools.opening import open_catalog
from auto_tool_agent.cli.tools.printing import say, say_columns
from auto_tool_agent.library.catalog import Catalog
from auto_tool_agent.library.needs import needs_of
from auto_tool_agent.library.version import Version

_FOUND, _NOTE_CHARACTERS = 20, 160


def tools_list(options: argparse.Namespace) -> int:
    with open_catalog(options) as catalog:
        archived = catalog.archive.readable(catalog.archive.names())
        say_columns(_rows(catalog, catalog.all_live().values(), catalog.sandbox.faults(), archived))
    return 0


def tools_search(options: argparse.Namespace) -> int:
    text = " ".join(options.words)
    with open_catalog(options) as catalog:
        live, archived = catalog.sandbox.search(text, _FOUND), catalog.archive.search(text)[:_FOUND]
        say_columns(_rows(catalog, live, [], archived) or [["No tool fits. See: auto_tool_agent tools list"]])
    return 0


def tools_show(options: argparse.Namespace) -> int:
    name = options.name
    with open_catalog(options) as catalog:
        fault, live = catalog.sandbox.faults().get(name), catalog.sandbox.current([name]).get(name)
        if options.version:
            version = catalog.version(name, options.version)
            facts = {"State": _state(version, live), **_record(version)}
        elif live:
            version = live
            facts = {"State": _state(live, live), "File": _file(catalog, name), **_record(live)}
        elif fault:
            version, facts = catalog.latest(name), {"State": "not loaded", "File": _file(catalog, name)}
        else:
            version = catalog.archived(name)
            facts = {"State": "archived", "File": str(catalog.archive.path(name))}
    facts |= {"Needs": ", ".join(sorted(needs_of(version))), "Its file was turned down": fault or ""}
    say("\n".join([version.signature, *(f"{label}: {fact}" for label, fact in facts.items() if fact)]))
    for file, text in [(f"{name}.py", version.source), (f"test_{name}.py", version.tests)]:
        if text:
            say(f"\n# {file}\n{text.rstrip()}")
    return 0


def tools_history(options: argparse.Namespace) -> int:
    with open_catalog(options) as catalog:
        history, live = catalog.history(options.name), catalog.sandbox.current([options.name]).get(options.name)
    rows: list[list[object]] = [["version", "hash", "written", "state", "calls", "failures", "by", "request"]]
    for number, version in enumerate(history, 1):
        record, origin = version.record, [version.model or "a person", _brief(version.request)]
        rows.append([number, version.hash, record.created, _state(version, live), record.calls, record.failures])
        rows[-1] += origin
    say_columns(rows)
    return 0


def _rows(
    catalog: Catalog, live: Iterable[Version], faulty: Iterable[str], archived: Iterable[Version]
) -> list[list[str]]:
    """One row a name: a live tool comes before a file that was turned down, and that before an archived tool."""
    faults = catalog.sandbox.faults()
    rows = {version.name: [_state(version, version), _note(version, faults.get(version.name))] for version in live}
    for name in faulty:
        rows.setdefault(name, ["not loaded", _brief(faults[name])])
    for version in archived:
        if not catalog.sandbox.current([version.name]):
            rows.setdefault(version.name, ["archived", version.summary])
    return [[name, *row] for name, row in rows.items()]


def _state(version: Version, live: Version | None) -> str:
    health = "broken" if version.record.is_broken else version.verdict
    if live and live.hash == version.hash:
        return "live" if health == "passed" else f"live, {health}"
    return health


def _note(version: Version, fault: str | None) -> str:
    if fault:
        return f"Its file was turned down: {_brief(fault)}"
    return _brief(version.record.last_error) if version.record.is_broken else version.summary


def _record(version: Version) -> dict[str, str]:
    record = version.record
    return {
        "Version": version.hash,
        "Written": f"{record.created} by {version.model or 'a person'}",
        "Request": _brief(version.request),
        "Calls": f"{record.calls}, of which {record.failures} failed",
        "Last error": record.last_error or "",
    }


def _file(catalog: Catalog, name: str) -> str:
    return str(catalog.sandbox.copies.paths(name)[0])


def _brief(text: str | None) -> str:
    line = " ".join((text or "").split())
    return line if len(line) <= _NOTE_CHARACTERS else f"{line[:_NOTE_CHARACTERS]}..."
