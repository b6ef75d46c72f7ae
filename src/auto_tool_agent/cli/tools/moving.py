"""`tools promote|enable|disable|import`: between the sandbox, the archive and other people's folders."""

import argparse

from auto_tool_agent.cli.tools.changing import withdraw
from auto_tool_agent.cli.tools.opening import open_catalog, with_forge
from auto_tool_agent.cli.tools.printing import say, say_faults, say_verdict
from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.forge.admission import admit, judge
from auto_tool_agent.forge.changes import enable
from auto_tool_agent.forge.promotion import promote
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.library.catalog import Catalog
from auto_tool_agent.library.foreign import read_tools


def tools_promote(options: argparse.Namespace) -> int:
    def move(workshop: Workshop, catalog: Catalog) -> int:
        promotion = promote(workshop, catalog, options.name, force=options.force)
        for result in promotion.results:
            say_verdict(result, f"archived as {catalog.archive.own.paths(result.version.name)[0]}")
        for name, importers in promotion.still_live.items():
            say(f"{name} stays live as well, for {', '.join(importers)}.")
        if promotion.findings:
            say_faults("ruff", "these are left for you to mend", promotion.findings)
        return 0

    return with_forge(options, move)


def tools_enable(options: argparse.Namespace) -> int:
    results = with_forge(options, lambda shop, catalog: enable(shop, catalog, options.name, force=options.force))
    failed = [result for result in results if result.faults]
    for result in failed or results:
        say_verdict(result, "enabled")
    if failed:
        raise AgentError(f"{options.name} was not enabled, and the sandbox is as it was.")
    return 0


def tools_disable(options: argparse.Namespace) -> int:
    name = options.name
    with open_catalog(options) as catalog:
        archived = catalog.archived(name)
        if live := catalog.sandbox.current([name]).get(name):
            undo = withdraw(catalog, name, because=None)
            differs = f" The archive's version is another one; to bring yours back: {undo}"
            say(f"Disabled {name}.{differs if live.hash != archived.hash else ''}")
        else:
            say(f"{name} is not enabled.")
    return 0


def tools_import(options: argparse.Namespace) -> int:
    found = read_tools(options.source)

    def take(workshop: Workshop, _catalog: Catalog) -> int:
        results = judge(workshop, found.versions, may_replace=options.force)
        for result in results:
            if not result.faults:
                admit(workshop.sandbox, result.version)
            say_verdict(result, "imported")
        for name, fault in found.unread.items():
            say_faults(name, "turned down", [fault])
        return int(bool(found.unread) or any(result.faults for result in results))

    return with_forge(options, take)
