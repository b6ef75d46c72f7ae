"""`tools list|search|show|history`."""

import argparse
from collections.abc import Sequence

from auto_tool_agent.cli.tools.opening import open_catalog, say, say_columns
from auto_tool_agent.library.catalog import Catalog, brief, entries, health_of, sandbox_names
from auto_tool_agent.library.version import Version, dependencies_of

_FOUND = 20


def tools_list(args: argparse.Namespace) -> int:
    with open_catalog(args) as catalog:
        say_columns(_rows(catalog, [*sandbox_names(catalog), *catalog.archive.names()]))
    return 0


def tools_search(args: argparse.Namespace) -> int:
    text = " ".join(args.words)
    with open_catalog(args) as catalog:
        names = [one.name for one in [*catalog.sandbox.search(text, _FOUND), *catalog.archive.search(text)[:_FOUND]]]
        say_columns(_rows(catalog, names) or [["No tool fits. See: auto_tool_agent tools list"]])
    return 0


def tools_show(args: argparse.Namespace) -> int:
    name = args.name
    with open_catalog(args) as catalog:
        fault, live = catalog.sandbox.faults().get(name), catalog.sandbox.current([name]).get(name)
        if args.version:
            version = catalog.version(name, args.version)
            facts = {"State": _state(version, live), **_record(version)}
        elif live:
            version = live
            facts = {"State": _state(live, live), "File": _file(catalog, name), **_record(live)}
        elif fault:
            version, facts = catalog.latest(name), {"State": "not loaded", "File": _file(catalog, name)}
        else:
            version = catalog.archived(name)
            facts = {"State": "archived", "File": str(catalog.archive.path(name))}
    facts |= {"Needs": ", ".join(sorted(dependencies_of(version))), "Its file was turned down": fault or ""}
    say("\n".join([version.signature, *(f"{label}: {fact}" for label, fact in facts.items() if fact)]))
    for file, text in [(f"{name}.py", version.source), (f"test_{name}.py", version.tests)]:
        if text:
            say(f"\n# {file}\n{text.rstrip()}")
    return 0


def tools_history(args: argparse.Namespace) -> int:
    with open_catalog(args) as catalog:
        history, live = catalog.history(args.name), catalog.sandbox.current([args.name]).get(args.name)
    rows: list[list[object]] = [["version", "hash", "written", "state", "calls", "failures", "by", "request"]]
    for number, version in enumerate(history, 1):
        record, origin = version.record, [version.model or "a person", brief(version.request)]
        rows.append([number, version.hash, record.created, _state(version, live), record.calls, record.failures])
        rows[-1] += origin
    say_columns(rows)
    return 0


def _rows(catalog: Catalog, names: Sequence[str]) -> list[list[str]]:
    return [
        [one.name, _state(one.version, one.version) if one.version and one.place == "live" else one.place, one.note]
        for one in entries(catalog, names)
    ]


def _state(version: Version, live: Version | None) -> str:
    health = health_of(version)
    if live and live.hash == version.hash:
        return "live" if health == "passed" else f"live, {health}"
    return health


def _record(version: Version) -> dict[str, str]:
    record = version.record
    return {
        "Version": version.hash,
        "Written": f"{record.created} by {version.model or 'a person'}",
        "Request": brief(version.request),
        "Calls": f"{record.calls}, of which {record.failures} failed",
        "Last error": record.last_error or "",
    }


def _file(catalog: Catalog, name: str) -> str:
    return str(catalog.sandbox.folder.paths(name)[0])
