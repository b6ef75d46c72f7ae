"""Moving tools between the sandbox, the archive and other people."""

import argparse

from auto_tool_agent.cli.tools.changing import withdraw
from auto_tool_agent.cli.tools.opening import open_catalog, say, say_faults, say_verdict, with_forge
from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.forge.changes import admit, enable, judge
from auto_tool_agent.forge.forge import Forge
from auto_tool_agent.forge.promotion import promote
from auto_tool_agent.interop.skill.export import export_skill
from auto_tool_agent.library.catalog import Catalog
from auto_tool_agent.library.folder import read_tools


def tools_promote(args: argparse.Namespace) -> int:
    def move(forge: Forge, catalog: Catalog) -> int:
        promotion = promote(forge, catalog, args.name, force=args.force)
        for result in promotion.results:
            say_verdict(result, f"archived as {catalog.archive.own.paths(result.version.name)[0]}")
        for name, importers in promotion.still_live.items():
            say(f"{name} stays live as well, for {', '.join(importers)}.")
        if promotion.findings:
            say_faults("ruff", "these are left for you to mend", promotion.findings)
        return 0

    return with_forge(args, move)


def tools_enable(args: argparse.Namespace) -> int:
    results = with_forge(args, lambda forge, catalog: enable(forge, catalog, args.name, force=args.force))
    failed = [result for result in results if result.faults]
    for result in failed or results:
        say_verdict(result, "enabled")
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
            say(f"Disabled {name}.{differs if live.hash != archived.hash else ''}")
        else:
            say(f"{name} is not enabled.")
    return 0


def tools_import(args: argparse.Namespace) -> int:
    found = read_tools(args.source)

    def take(forge: Forge, _catalog: Catalog) -> int:
        results = judge(forge, found.versions, may_replace=args.force)
        for result in results:
            if not result.faults:
                admit(forge.sandbox, result.version)
            say_verdict(result, "imported")
        for name, fault in found.unread.items():
            say_faults(name, "turned down", [fault])
        return int(bool(found.unread) or any(result.faults for result in results))

    return with_forge(args, take)


def tools_export(args: argparse.Namespace) -> int:
    with open_catalog(args) as catalog:
        skill = export_skill(catalog.live_or_archived(args.name), catalog.live_or_archived, args.skill)
    say(f"Wrote {skill}\nIts script is not confined: it has all your rights. Read {skill / 'scripts/sandbox'} first.")
    return 0
