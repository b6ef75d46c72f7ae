"""`tools tidy`: finds tools that do the same job and tools that are long unused, and takes them out if told to."""

import ast
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.forge.changes import basis_of, make_live, promote
from auto_tool_agent.forge.forge import Forge
from auto_tool_agent.forge.rewriting import with_tests
from auto_tool_agent.library.catalog import Catalog
from auto_tool_agent.library.version import Version, dependencies_of, importers_of, with_dependencies

UNUSED_DAYS = 90
# Tests that one of these can pass do not say what a tool does.
_EMPTY_ANSWERS = ("None", "[]", "{}", "0", "''", "True", "False")
_SHARED_WORDS = 0.5


@dataclass(frozen=True)
class Merge:
    kept: Version
    dropped: Version

    def __str__(self) -> str:
        return f"Merge {self.dropped.name} into {self.kept.name}: each passes the other's tests."

    def carry_out(self, forge: Forge, catalog: Catalog) -> str:
        """The tool that stays takes on the other's written tests."""
        name, dropped, sandbox = self.kept.name, self.dropped, forge.sandbox
        basis, kept = basis_of(sandbox, name), catalog.live(name)
        _refuse_if_changed(catalog, dropped)
        if kept.source != self.kept.source:
            raise AgentError(f"{name} was changed meanwhile. Run tidy again.")
        if dropped.tests:
            tests = with_tests(kept.tests, re.sub(rf"\b{dropped.name}\b", name, dropped.tests))
            if tests != kept.tests and (
                faults := make_live(forge, replace(kept, tests=tests), None, basis).result.faults
            ):
                raise AgentError("\n".join([f"{name} fails with the tests of both, so both stay.", *faults]))
        sandbox.remove(dropped.name)
        undo = f"auto_tool_agent tools rollback {dropped.name} {dropped.hash[:8]}"
        return f"Merged {dropped.name} into {name}. To bring it back: {undo}"


@dataclass(frozen=True)
class Archiving:
    tool: Version
    last_used: str

    def __str__(self) -> str:
        return f"Archive {self.tool.name}: it was last used on {self.last_used[:10]}."

    def carry_out(self, forge: Forge, catalog: Catalog) -> str:
        name = self.tool.name
        _refuse_if_changed(catalog, self.tool)
        promote(forge, catalog, name, force=False, is_tidying=True)
        return f"Archived {name}. To undo that: auto_tool_agent tools enable {name}"


def proposals(forge: Forge, catalog: Catalog) -> list[Merge | Archiving]:
    """No tool is taken from under one that imports it. One whose file holds a faulty edit is left alone."""
    live, faulty = catalog.all_live(), forge.sandbox.faults()
    last_used, limit = forge.sandbox.versions.last_used(), f"{datetime.now(UTC) - timedelta(UNUSED_DAYS):%Y-%m-%d}"
    wanted = [one for name, one in live.items() if last_used[name] >= limit or name in faulty]
    needed = {one.name for one in with_dependencies(wanted, lambda names: [live[name] for name in names & live.keys()])}
    unused = _importers_first([one for name, one in live.items() if name not in needed])
    merges = _merges(forge, [live[name] for name in needed - faulty.keys()], live)
    return [*merges, *(Archiving(one, last_used[one.name]) for one in unused)]


def _refuse_if_changed(catalog: Catalog, tool: Version) -> None:
    if catalog.live(tool.name).hash != tool.hash or catalog.sandbox.edits():
        raise AgentError(f"A tool was changed meanwhile, so {tool.name} stays. Run tidy again.")
    if importers := importers_of(tool.name, catalog.all_live().values()):
        raise AgentError(f"{tool.name} stays, since {', '.join(importers)} imports it.")


def _importers_first(tools: Sequence[Version]) -> list[Version]:
    by_name = {one.name: one for one in tools}
    needs = {
        one.name: with_dependencies([one], lambda names: [by_name[name] for name in names & by_name.keys()])
        for one in tools
    }
    return sorted(tools, key=lambda one: -len(needs[one.name]))


def _merges(forge: Forge, tools: Sequence[Version], live: Mapping[str, Version]) -> Iterator[Merge]:
    """Of two, the one that is imported stays, or else the one that is called more."""
    imported = {name for one in live.values() for name in dependencies_of(one)}
    tested = [one for one in tools if one.tests or (one.made and one.made.text)]
    tested.sort(key=lambda one: (one.name not in imported, -one.record.calls, one.record.created, one.name))
    gone: set[str] = set()
    for kept, other in itertools.combinations(tested, 2):
        is_open = not gone & {kept.name, other.name} and other.name not in imported
        if (
            is_open
            and _may_be_alike(kept, other)
            and passes_tests_of(kept, other, forge)
            and passes_tests_of(other, kept, forge)
        ):
            gone.add(other.name)
            yield Merge(kept, other)


def _may_be_alike(one: Version, other: Version) -> bool:
    """Tests seldom try a default. And tools that agree name the same fields, which spares most pairs a jail."""
    ours, theirs = _words_in(one), _words_in(other)
    return _defaults(one) == _defaults(other) and len(ours & theirs) >= min(len(ours), len(theirs)) * _SHARED_WORDS


def _defaults(tool: Version) -> list[str | None]:
    """One for each parameter."""
    assert tool.function
    given = tool.function.args
    required = len(given.posonlyargs) + len(given.args) - len(given.defaults)
    return [None] * required + [ast.dump(one) if one else None for one in [*given.defaults, *given.kw_defaults]]


def _words_in(tool: Version) -> set[str]:
    nodes = list(ast.walk(ast.parse(tool.source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    return {word for text in texts if isinstance(text, str) for word in re.findall(r"\w+", text.lower())}


def passes_tests_of(stand_in: Version, tool: Version, forge: Forge) -> bool:
    """Whether it passes all of the tool's tests, written and made, and those really tell what the tool does."""
    tells = False
    if tool.tests:
        passed, tells = _passes_written_tests(stand_in, tool, forge)
        if not passed:
            return False
    if not (tool.made and tool.made.text):
        return tells
    if forge.maker.changes(stand_in, tool.made) != ():
        return False
    if tells:
        return True
    unlike_any = replace(tool, source=f"def {tool.name}(*arguments, **keywords):\n    return 'unlike any result'\n")
    pinned = {one.before for one in forge.maker.changes(unlike_any, tool.made) or ()}
    return len({result for result in pinned if not result.startswith("an error")}) > 1


def _passes_written_tests(stand_in: Version, tool: Version, forge: Forge) -> tuple[bool, bool]:
    """Whether it does, and whether every empty answer fails them. Each stands in under a module name of its own."""
    empty = [f"def {stand_in.name}(*arguments, **keywords):\n    return {answer}\n" for answer in _EMPTY_ANSWERS]
    trials = []
    for number, source in enumerate([stand_in.source, *empty]):
        name = f"stand_in_{number}"
        forwarding = f"\n\n{tool.name} = {stand_in.name}\n\n\ndef {name}():\n    pass\n"
        trials.append(
            Version(name, source + forwarding, re.sub(rf"\bsandbox\.{tool.name}\b", f"sandbox.{name}", tool.tests))
        )
    real, *others = forge.check(trials, tidy=False)
    return not real.faults, bool(real.tests.passed) and not real.tests.skipped and all(one.faults for one in others)
