"""The actions of `tools` that test or change a tool, or move it between the sandbox, the archive and other people."""

import argparse
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from auto_tool_agent.cli.running import run_and_deliver
from auto_tool_agent.cli.terminal import Terminal
from auto_tool_agent.cli.tools.using import open_catalog, print_faults, print_line, print_verdict, with_forge
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.events import Warned
from auto_tool_agent.forge.changes import admit, basis_of, enable, judge, make_live, promote, take_out
from auto_tool_agent.forge.forge import Forge
from auto_tool_agent.interop.skill.export import export_skill
from auto_tool_agent.library.catalog import Catalog
from auto_tool_agent.library.folder import ToolFolder, read_tools
from auto_tool_agent.library.version import Version, with_dependencies
from auto_tool_agent.runner.run import Run


def tools_test(args: argparse.Namespace) -> int:
    def test(forge: Forge, catalog: Catalog) -> int:
        live = catalog.all_live()
        named = [catalog.live_or_archived(name) for name in args.names or live]
        archived = [version for version in named if version.name not in live]
        needed = with_dependencies(archived, lambda names: catalog.archive.readable(names - live.keys()))
        results = judge(forge, list({one.name: one for one in named + needed}.values()), may_replace=True)
        for result in results:
            print_verdict(result, "good", "failed")
            if result.version.name in live:
                forge.sandbox.versions.keep(result.version)
                if result.changes and result.version.made:
                    forge.sandbox.add_made(result.version, result.version.made)
        if not results:
            print_line("There are no live tools.")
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
            print_line(f"{name} is unchanged.")
        else:
            is_settled = with_forge(args, lambda forge, _: _make_live(forge, edited, "edited", basis))
    finally:  # however this ends, a person's typing is not thrown away
        if is_settled or copies.stamp(name) == untouched:
            shutil.rmtree(copies.path)
        else:
            print_line(f"Nothing live has changed. Your edit is kept in {file}")
    return 0 if is_settled else 1


def tools_fix(args: argparse.Namespace) -> int:
    from auto_tool_agent.runner.improving import fix

    complaint = " ".join(args.words)
    request = f"fix {args.name}: {complaint or 'what its made tests found'}"
    return _improve(args, request, lambda run, system_prompt: fix(run, args.name, complaint, system_prompt))


def tools_evolve(args: argparse.Namespace) -> int:
    from auto_tool_agent.runner.improving import evolve_tool

    given = {name: value for name, value in vars(args).items() if value is not None}
    return _improve(args, f"evolve {args.name}", lambda run, prompt: evolve_tool(run, args.name, given, prompt))


def _improve(args: argparse.Namespace, request: str, work: Callable[[Run, str], Answer]) -> int:
    args.format = args.format or "text"
    return run_and_deliver(
        args, lambda: request, lambda run: work(run, run.system_prompt if args.system_prompt else "")
    )


def tools_tidy(args: argparse.Namespace) -> int:
    from auto_tool_agent.forge.tidying import proposals

    def tidy(forge: Forge, catalog: Catalog) -> int:
        found, status = proposals(forge, catalog), 0
        with Terminal() as terminal:
            for proposal in found:
                if not terminal.questioner:
                    print_line(str(proposal))
                elif terminal.questioner(str(proposal), ["yes", "no"]) == "yes":
                    try:
                        print_line(proposal.carry_out(forge, catalog))
                    except AgentError as error:
                        status = 1
                        terminal(Warned(str(error)))
            if not found:
                print_line("There is nothing to tidy.")
            elif not terminal.questioner:
                print_line("Nothing was changed. Run this at a terminal to be asked about each.")
        return status

    return with_forge(args, tidy)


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
            print_line(f"Removed {name}, which was not loaded.")
        else:
            print_line(f"Removed {name}. To undo that: {withdraw(catalog, name, 'removed')}")
    return 0


def withdraw(catalog: Catalog, name: str, because: str | None) -> str:
    """Takes the tool out, and gives the command that brings this very version back."""
    with Terminal() as show:
        return f"auto_tool_agent tools rollback {name} {take_out(catalog, name, because, show).hash[:8]}"


def _make_live(forge: Forge, version: Version, because: str, basis: str | None = None) -> bool:
    change = make_live(forge, version, because, basis)
    result, number = change.result, change.number
    mend = f"auto_tool_agent tools edit {version.name} {number}"
    print_verdict(result, f"version {number} is live", f"version {number} was turned down. To mend it: {mend}")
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


def tools_promote(args: argparse.Namespace) -> int:
    def move(forge: Forge, catalog: Catalog) -> int:
        promotion = promote(forge, catalog, args.name, force=args.force)
        for result in promotion.results:
            print_verdict(result, f"archived as {catalog.archive.own.paths(result.version.name)[0]}")
        for name, importers in promotion.still_live.items():
            print_line(f"{name} stays live as well, for {', '.join(importers)}.")
        if promotion.findings:
            print_faults("ruff", "these are left for you to mend", promotion.findings)
        return 0

    return with_forge(args, move)


def tools_enable(args: argparse.Namespace) -> int:
    results = with_forge(args, lambda forge, catalog: enable(forge, catalog, args.name, force=args.force))
    failed = [result for result in results if result.faults]
    for result in failed or results:
        print_verdict(result, "enabled")
    if failed:
        raise AgentError(f"{args.name} was not enabled, and the sandbox is as it was.")
    return 0


def tools_disable(args: argparse.Namespace) -> int:
    name = args.name
    with open_catalog(args) as catalog:
        archived = catalog.archived(name)
        if live := catalog.sandbox.current([name]).get(name):
            undo = withdraw(catalog, name, because=None)
            differs = f" The archive's version is another one; to bring yours back: {undo}"
            print_line(f"Disabled {name}.{differs if live.hash != archived.hash else ''}")
        else:
            print_line(f"{name} is not enabled.")
    return 0


def tools_import(args: argparse.Namespace) -> int:
    found = read_tools(args.source)

    def take(forge: Forge, _catalog: Catalog) -> int:
        results = judge(forge, found.versions, may_replace=args.force)
        for result in results:
            if not result.faults:
                admit(forge, result.version)
            print_verdict(result, "imported")
        for name, fault in found.unread.items():
            print_faults(name, "turned down", [fault])
        return int(bool(found.unread) or any(result.faults for result in results))

    return with_forge(args, take)


def tools_export(args: argparse.Namespace) -> int:
    with open_catalog(args) as catalog:
        skill = export_skill(catalog.live_or_archived(args.name), catalog.live_or_archived, args.skill)
    print_line(
        f"Wrote {skill}\nIts script is not confined: it has all your rights. Read {skill / 'scripts/sandbox'} first."
    )
    return 0
