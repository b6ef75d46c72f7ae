"""Whether a past run can be replayed, and in what setting."""

from contextlib import closing
from pathlib import Path
from typing import Any

from auto_tool_agent.agent.prompts import available_prompts, read_prompt
from auto_tool_agent.core.database import Database
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.history.asks import Ask, find_ask
from auto_tool_agent.history.records import PastRun
from auto_tool_agent.keywords import settings_of
from auto_tool_agent.library.recipes import Key, Recipes
from auto_tool_agent.library.schema import open_library
from auto_tool_agent.web.state import Site


def replay_options(site: Site, database: Database, run: PastRun) -> dict[str, Any]:
    """The keywords to lay over the page's own, whose rights stay. A UsageError says why there can be no replay."""
    ask, report = find_ask(database, run.id), run.report
    if ask is None:
        raise UsageError("This run has no record of a request that a person asked, so it cannot be replayed here.")
    if ask.follows:
        raise UsageError("It is a later turn of a conversation, and only a first one leaves a recipe.")
    if not report.replayed and report.recipe != "kept":
        raise UsageError(f"It left no recipe to replay: {report.recipe or 'it gave no answer'}.")
    if not Path(ask.folder).is_dir():
        raise UsageError(f"Its folder, {ask.folder}, has gone. Put it back to replay this run.")
    options = {name: ask.options.get(name) for name in ("profile", "region")}
    options["system_prompt"] = _prompt_of(ask, site.data_dir)
    # With no model named, the recipe holds whoever wrote it.
    options |= {"working_dir": ask.folder, "model": None, "replay_only": True, "fresh": False}
    _check_recipe(run.request, site.options | options)
    return options


def _prompt_of(ask: Ask, data_dir: Path) -> str | None:
    """A relative path starts at the run's folder, not at the server's."""
    name: str | None = ask.options.get("system_prompt")
    if name is None or available_prompts(data_dir).keys() & {name, f"{name}.md"}:
        return name
    return str(Path(ask.folder, name))


def _check_recipe(request: str, options: dict[str, Any]) -> None:
    settings = settings_of(options, ["format"])
    prompt = read_prompt(settings.system_prompt, settings.data_dir)
    key = Key.of(request, prompt, settings, Environment.load(settings.working_dir, settings.data_dir))
    with closing(open_library(settings.data_dir)) as library:
        # The tools of MCP servers are part of the key, and only a run can list them.
        if not (settings.mcp_stdio or settings.mcp_server or settings.mcp_config or Recipes(library).find(key)):
            raise UsageError(
                "Its recipe has gone: it was forgotten, or its tools, its prompt or its setting have changed. "
                "Ask the request again to make a new one."
            )
