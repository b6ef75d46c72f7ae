"""`tools test|edit|rollback|remove`."""

import argparse
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from auto_tool_agent.cli.terminal import Terminal
from auto_tool_agent.cli.tools.opening import open_catalog, say, say_verdict, with_forge
from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.forge.changes import basis_of, judge, make_live, take_out
from auto_tool_agent.forge.forge import Forge
from auto_tool_agent.library.catalog import Catalog
from auto_tool_agent.library.folder import ToolFolder
from auto_tool_agent.library.version import Version, with_dependencies


def tools_test(args: argparse.Namespace) -> int:
    def test(forge: Forge, catalog: Catalog) -> int:
        live = catalog.all_live()
        named = [catalog.live_or_archived(name) for name in args.names or live]
        archived = [version for version in named if version.name not in live]
        needed = with_dependencies(archived, lambda names: catalog.archive.readable(names - live.keys()))
        results = judge(forge, list({one.name: one for one in named + needed}.values()), may_replace=True)
        for result in results:
            say_verdict(result, "good", "failed")
            if result.version.name in live:
                forge.sandbox.versions.keep(result.version)
        if not results:
            say("There are no live tools.")
        return int(any(result.faults for result in results))

    return with_forge(args, test)


def tools_edit(args: argparse.Namespace) -> int:
    name = args.name
    with open_catalog(args) as catalog:
        before = catalog.version(name, args.version) if args.version else catalog.latest(name)
        basis = basis_of(catalog.sandbox, name)
    copies = ToolFolder(Path(tempfile.mkdtemp(prefix="auto_tool_agent-edit-")))
    copies.write(before)
    file = copies.paths(name)[args.tests]
    untouched, is_settled = copies.stamp(name), False
    try:
        _open_editor(file)
        edited = _read_back(copies, name)
        if is_settled := edited.hash == before.hash and not args.version:
            say(f"{name} is unchanged.")
        else:
            is_settled = with_forge(args, lambda forge, _: _make_live(forge, edited, "edited", basis))
    finally:  # however this ends, a person's typing is not thrown away
        if is_settled or copies.stamp(name) == untouched:
            shutil.rmtree(copies.path)
        else:
            say(f"Nothing live has changed. Your edit is kept in {file}")
    return 0 if is_settled else 1


def tools_rollback(args: argparse.Namespace) -> int:
    def roll_back(forge: Forge, catalog: Catalog) -> int:
        name, which = args.name, args.version
        version = catalog.version(name, which) if which else catalog.previous_good(name)
        return 0 if _make_live(forge, version, "rolled back") else 1

    return with_forge(args, roll_back)


def tools_remove(args: argparse.Namespace) -> int:
    name = args.name
    with open_catalog(args) as catalog:
        if name in catalog.sandbox.faults() and not catalog.sandbox.current([name]):
            catalog.sandbox.remove(name, "removed")
            say(f"Removed {name}, which was not loaded.")
        else:
            say(f"Removed {name}. To undo that: {withdraw(catalog, name, 'removed')}")
    return 0


def withdraw(catalog: Catalog, name: str, because: str | None) -> str:
    """Takes the tool out, and gives the command that brings this very version back."""
    with Terminal() as show:
        return f"auto_tool_agent tools rollback {name} {take_out(catalog, name, because, show).hash[:8]}"


def _make_live(forge: Forge, version: Version, because: str, basis: str | None = None) -> bool:
    change = make_live(forge, version, because, basis)
    result, number = change.result, change.number
    mend = f"auto_tool_agent tools edit {version.name} {number}"
    say_verdict(result, f"version {number} is live", f"version {number} was turned down. To mend it: {mend}")
    return not result.faults


def _open_editor(file: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        status = subprocess.call([*shlex.split(editor), str(file)])
    except (OSError, ValueError) as error:
        raise UsageError(f'Cannot start the editor "{editor}": {error}. Set VISUAL or EDITOR.') from error
    if status:
        raise AgentError(f"The editor ended with status {status}, so the edit was not taken.")


def _read_back(copies: ToolFolder, name: str) -> Version:
    try:
        return copies.read(name)
    except (SyntaxError, UnicodeDecodeError) as error:
        raise AgentError(f"The edit is not UTF-8 text: {error}. Save it as UTF-8.") from error
