"""The setting in which a recipe was asked: what it takes to run it by name."""

import json
from typing import Any

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.options import Options
from auto_tool_agent.history.recorder import SCOPE_OPTIONS
from auto_tool_agent.intent.reading import Intent


def setting_of(intent: Intent, options: Options, environment: Environment) -> dict[str, Any]:
    given = {name: getattr(options, name) for name in ("system_prompt", *SCOPE_OPTIONS)}
    given["schema"] = options.schema and json.loads(options.schema.text)
    return {"options": {name: value for name, value in given.items() if value}}
