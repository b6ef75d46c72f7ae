"""`tools export NAME --skill DIR`."""

import argparse

from auto_tool_agent.cli.tools.opening import open_catalog
from auto_tool_agent.cli.tools.printing import say
from auto_tool_agent.interop.skill.export import export_skill


def tools_export(options: argparse.Namespace) -> int:
    with open_catalog(options) as catalog:
        skill = export_skill(catalog.live_or_archived(options.name), catalog.live_or_archived, options.skill)
    say(f"Wrote {skill}\nIts script is not confined: it has all your rights. Read {skill / 'scripts/sandbox'} first.")
    return 0
