"""The connector seam. A connector owns one kind of source: its credentials, its policy, and what counts as whole."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from auto_tool_agent.broker.call_log import Call, CallLog
from auto_tool_agent.broker.cassette import Cassette
from auto_tool_agent.broker.writes import WriteLog
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.events import Emit
from auto_tool_agent.core.grants import Grants
from auto_tool_agent.core.options import Options
from auto_tool_agent.core.report import Report
from auto_tool_agent.intent.reading import Intent


@dataclass(frozen=True)
class Shortfall:
    """One thing that an answer is known to lack."""

    text: str
    remedy: str = ""
    """What the model can do about it, if anything."""


@dataclass(frozen=True)
class Context:
    """What a connector is made from. Each turn of a conversation makes new ones."""

    options: Options
    environment: Environment
    intents: Sequence[Intent]
    """The requests of all the turns so far, oldest first."""
    grants: Grants
    call_log: CallLog
    cassette: Cassette
    emit: Emit
    writes: WriteLog


class RecipeScope(Protocol):
    """A connector's part of a recipe's key, taken apart. A scope has options by keyword, and variables by name."""

    def given(self, options: Options, environment: Environment) -> dict[str, Any]:
        """In JSON's types."""

    def applied(
        self, scope: Mapping[str, Any], options: Options, environment: Environment
    ) -> tuple[Options, Environment]:
        """With this scope in place of their own."""

    def is_used_by(self, code: str) -> bool: ...

    def as_used_by(self, code: str, scope: Mapping[str, Any]) -> dict[str, object]:
        """Equal for two scopes in which this code reads the same."""

    def as_options(self, scope: Mapping[str, Any], intent: Intent, environment: Environment) -> dict[str, Any]:
        """The keywords that give this scope where none of its variables is set."""


class Connector(Protocol):
    """Making one imports nothing heavy and calls nobody. A connector that inherits from this gets the defaults."""

    def __init__(self, context: Context) -> None: ...

    @property
    def functions(self) -> Mapping[str, Callable[..., Any]]:
        """What the jail may call, by name."""
        ...

    def shortfalls(self, cells: Collection[int], code: str, intent: Intent) -> list[Shortfall]:
        """What the calls of these cells left unread. `code` holds the cells and their tools."""
        ...

    @staticmethod
    def recipe_key(options: Options, environment: Environment) -> list[object]:
        """All that decides where it reads, besides the request. Stored recipes are found by it, so it is fixed."""
        return []

    @staticmethod
    def recipe_scope() -> "RecipeScope | None":
        """For a source whose `recipe_key` holds more than every recipe depends on."""
        return None

    @property
    def variables(self) -> Mapping[str, str]:
        """For the jail's environment."""
        return {}

    @property
    def scope(self) -> object:
        """Unequal for two that read in different places."""
        return None

    def check_options(self) -> None:
        """Raises a UsageError for an option that cannot be meant, before a model has been paid."""
        return

    def check_login(self) -> None:
        """Raises a UsageError if the request needs this source and its login is bad. A replay does not call it."""
        return

    def may_change(self) -> list[str]:
        """What the rights that are held now let code change at this source, as a person would name it."""
        return []

    def rights_used(self, calls: Sequence[Call]) -> Mapping[str, Iterable[str]]:
        """What these calls needed of this source, by the kinds that an exported recipe lists."""
        return {}

    def end_cell(self) -> None:
        """Drops what it holds for the cell that has just run."""
        return

    def close(self) -> None:
        """Stops what it has left running at the source. The run, or the turn, is over."""
        return

    def narrowed(self, options: Options, tasks: Sequence[Intent]) -> Options:
        """The options of a subagent that has had these tasks: the same scope, or the part of it that they name."""
        return options

    def is_own_word(self, text: str) -> bool:
        """Whether the source's API defines this value, so that code which holds it has copied no data."""
        return False

    def record_keys(self) -> Iterable[Collection[str]]:
        """The keys of each kind of record that the run's calls can give, where the source's API defines them."""
        return ()

    def where_read(self) -> Mapping[str, object]:
        """Where it was told to read, in JSON's types. Answers are compared only if this is equal.

        So it must not turn on the data: a new account of an organisation is a change, and not another scope.
        """
        return {}

    def report(self, report: Report, calls: Sequence[Call]) -> None:
        """Notes what these calls have read."""
        return


def some_of(names: Iterable[str], separator: str = "; ", shown: int = 3) -> str:
    """The first few, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - shown} more" if len(distinct) > shown else ""
    return separator.join(distinct[:shown]) + more
