"""How a model is driven. This file alone asks which kind of model it is."""

from collections.abc import Sequence

from auto_tool_agent.agent.strategies.base import Strategy
from auto_tool_agent.agent.strategies.capable import CapableStrategy
from auto_tool_agent.agent.strategies.small import SmallStrategy
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.models.base import Attachment, Model, check_supported
from auto_tool_agent.models.choice import ModelChoice


def strategy_for(model: Model, style: str) -> Strategy:
    return SmallStrategy() if model.embedded else CapableStrategy(calls_functions=style == "tools")


def check_choice(choice: ModelChoice, needs_functions: bool, attachments: Sequence[Attachment]) -> None:
    """Refuses what the embedded model cannot do, before it is downloaded or loaded."""
    if choice.is_local:
        check_supported(attachments, choice.name, ())
        check_strategy(SmallStrategy(), needs_functions)


def check_strategy(strategy: Strategy, needs_functions: bool) -> None:
    if needs_functions and not strategy.calls_functions:
        raise UsageError("The embedded model has no function calling. Use --style code, or choose another --model.")
