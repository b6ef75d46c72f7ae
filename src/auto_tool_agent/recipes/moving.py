"""Moves recipes to newer versions of their tools, where their calls still fit."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from inspect import Parameter, Signature

from auto_tool_agent.core.errors import GaveUp
from auto_tool_agent.core.events import Emit, Notice, Warned
from auto_tool_agent.forge.forge import Forge
from auto_tool_agent.forge.importers import signature_of
from auto_tool_agent.forge.statements import statements_of
from auto_tool_agent.intent.mending import asks_to_mend
from auto_tool_agent.library.recipes import Recipe
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.library.version import Version, tools_imported_by, with_dependencies
from auto_tool_agent.recipes.playing import way_out

_BY_PLACE = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


@dataclass(frozen=True)
class Misfit:
    reason: str
    is_certain: bool = True
    """If not, the code alone cannot tell, and a person may overrule it."""


@dataclass(frozen=True)
class Move:
    """What would become of one recipe."""

    recipe: Recipe
    pins: dict[str, str]
    misfit: Misfit | None

    @property
    def changes_nothing(self) -> bool:
        return self.pins == self.recipe.pins

    @property
    def line(self) -> str:
        return f'{self.recipe.name or self.recipe.id} "{self.recipe.one_line}"'


def plan_move(
    recipe: Recipe,
    newer: Iterable[Version],
    sandbox: Sandbox,
    means_the_same: Callable[[Version, Version], bool] = lambda _old, _new: True,
) -> Move:
    """The tools that the newer versions import come along as they are live, since they were tested with those."""
    pinned = {one.name: one for one in sandbox.versions.with_hashes(recipe.pins.values())}
    taken: dict[str, Version] = {}
    while found := {one.name: one for one in newer}:
        taken |= found
        needed = {name for one in found.values() for name in tools_imported_by(one.source)}
        newer = sandbox.current(needed - taken.keys()).values()
    tools = pinned | taken
    code = {"The recipe": "\n".join(recipe.cells), **{name: one.source for name, one in tools.items()}}
    misfits: list[Misfit] = []
    for old, new in ((pinned[name], taken[name]) for name in sorted(pinned.keys() & taken.keys())):
        if old.source != new.source:
            misfits += _misfits(old, new, {who: text for who, text in code.items() if who not in taken})
            if not means_the_same(old, new):
                reason = f"It holds an earlier {old.name}, and no test shows that the present one does the same job."
                misfits.append(Misfit(reason, is_certain=False))
    pins = {name: one.hash for name, one in tools.items()}
    return Move(recipe, pins, max(misfits, key=lambda one: one.is_certain, default=None))


def tools_to_mend(request: str, sandbox: Sandbox) -> list[Version]:
    return [one for one in sandbox.current(re.findall(r"\w+", request)).values() if asks_to_mend(request, one.name)]


@contextmanager
def following_mends(request: str, forge: Forge, emit: Emit) -> Iterator[None]:
    """Around a model's work. If the request asks for a tool to be mended, and it is, the tool's recipes follow."""
    sandbox = forge.sandbox
    named = tools_to_mend(request, sandbox)
    # The fault may lie in a tool that the named one imports.
    before = {one.name: with_dependencies([one], lambda names: sandbox.current(names).values()) for one in named}

    def move_recipes(doubt: Misfit | None) -> None:
        for name, group in before.items():
            live = sandbox.current(one.name for one in group)
            written = [one for one in group if one.name in forge.written & live.keys()]
            if name in live and (faulty := [one for one in written if live[one.name].source != one.source]):
                moves = [
                    replace(one, misfit=one.misfit or doubt) for one in moves_after_mending(faulty, live[name], forge)
                ]
                follow(moves, sandbox)
                for line in tell_of(moves, emit):
                    emit(Notice(line))

    try:
        yield
    except GaveUp:
        move_recipes(Misfit("The request that changed the tool ended with no answer.", is_certain=False))
        raise
    move_recipes(None)


def moves_after_mending(before: Sequence[Version], mended: Version, forge: Forge) -> list[Move]:
    """For the recipes that use the tool, themselves or through another. `before` holds the versions that were faulty.

    A name may have meant something else once. So a recipe with an older version moves only if that version's tests hold
    for the one that was mended.
    """
    from auto_tool_agent.forge.tidying import passes_tests_of  # few requests mend a tool

    @cache
    def means_the_same(old: Version, new: Version) -> bool:
        present = next((one for one in before if one.name == new.name), new)
        return old.source == present.source or passes_tests_of(present, old, forge)

    @cache
    def broken_among(others: tuple[Version, ...]) -> Misfit | None:
        """A recipe's importers may rest on more than the signature, such as the keys of the rows."""
        if not any(one.tests and tools_imported_by(one.source) for one in others):
            return None
        results = forge.check([*others, replace(mended, tests="")], tidy=True)
        broken = [one.version.name for one in results if one.faults and tools_imported_by(one.version.source)]
        return Misfit(f"The tests of {broken[0]} fail with the new {mended.name}.", False) if broken else None

    def tested(move: Move) -> Move:
        others = sandbox.versions.with_hashes(pin for name, pin in move.pins.items() if name != mended.name)
        return replace(move, misfit=move.misfit or broken_among(tuple(others)))

    sandbox = forge.sandbox
    moves = [plan_move(recipe, [mended], sandbox, means_the_same) for recipe in sandbox.recipes.users_of(mended.name)]
    return [tested(move) for move in moves if not move.changes_nothing]


def follow(moves: Iterable[Move], sandbox: Sandbox) -> None:
    """A recipe that cannot move stays as it is, and warns at each replay."""
    with sandbox.database.transaction():
        for move in moves:
            if move.misfit:
                sandbox.recipes.hold(move.recipe, move.misfit.reason, is_halted=move.recipe.is_halted)
            elif not move.changes_nothing or move.recipe.misfit:
                sandbox.recipes.repin(move.recipe, move.pins)


def tell_of(moves: Sequence[Move], emit: Emit) -> list[str]:
    """Warns of each recipe that could not move, and gives a line for each that did."""
    for move in moves:
        if move.misfit:
            emit(Warned(f"The recipe {move.line} keeps the old version. {way_out(move.recipe, move.misfit.reason)}"))
    return [f"Moved the recipe {move.line} to the mended version." for move in moves if not move.misfit]


def take_offered(recipe: Recipe, sandbox: Sandbox, emit: Emit) -> Recipe:
    """A named recipe follows a person's edit or rollback of its tools, if its calls fit. Either way it says so."""
    newer = [one for one in sandbox.versions.with_hashes(recipe.offered.values()) if one.hash != recipe.pins[one.name]]
    move = plan_move(recipe, newer, sandbox, partial(_is_for_the_same, recipe))
    with sandbox.database.transaction():
        if not (move.misfit and move.misfit.is_certain):  # else the offer stands, so that the next edit is offered too
            sandbox.recipes.offer(recipe, {})
        follow([move], sandbox)
    if newer and not move.misfit:
        versions = ", ".join(f"{one.name} {one.hash[:8]}" for one in newer)
        emit(Notice(f"The recipe {recipe.name} now runs the version that was made live by hand: {versions}."))
    return sandbox.recipes.named(recipe.name) or recipe


def _is_for_the_same(recipe: Recipe, old: Version, new: Version) -> bool:
    """A rollback may lead to what a model wrote under the same name for another request."""
    is_anothers = new.model and new.request not in (old.request, recipe.request)
    return not is_anothers or any(asks_to_mend(one.request or "", one.name) for one in (old, new))


def update(recipe: Recipe, sandbox: Sandbox) -> Move:
    """Takes the live versions on a person's word. One whose call surely does not fit them is replayed no more."""
    with sandbox.database.transaction():
        move = plan_move(recipe, sandbox.current(recipe.pins).values(), sandbox)
        sandbox.recipes.offer(recipe, {})
        if move.misfit and move.misfit.is_certain:
            sandbox.recipes.hold(recipe, move.misfit.reason, is_halted=True)
        else:
            follow([replace(move, misfit=None)], sandbox)
    return move


def _misfits(old: Version, new: Version, callers: Mapping[str, str]) -> Iterator[Misfit]:
    assert old.function and new.function
    before, after = signature_of(old.function.args), signature_of(new.function.args)
    defined = {name for statement in statements_of(new.source) for name in statement.binds}
    for who, code in callers.items():
        tree = ast.parse(code)
        imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
        aliases = [alias for node in imports if node.module == f"sandbox.{new.name}" for alias in node.names]
        for gone in sorted({alias.name for alias in aliases} - defined - {"*"}):
            yield Misfit(f"{who} imports {gone}, which {new.name} no longer defines.")
        names = {new.name, *(alias.asname for alias in aliases if alias.name == new.name and alias.asname)}
        holders = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        for use in (node for node in holders if _is_the_tool(node, names, new.name)):
            call = holders[use]
            if not isinstance(call, ast.Call) or call.func is not use or _is_unpacked(call):
                if not _takes_every_call(before, after):
                    yield Misfit(f"{who} calls it in a way that cannot be held to {new.signature}.", is_certain=False)
            elif fault := _binding_fault(call, before, after):
                yield Misfit(f"{who} calls {ast.unparse(call)}, which does not fit {new.signature}: {fault}.")
            elif _kinds_differ(old, new) and not _is_the_answer(holders[call]):
                yield Misfit(f"{who} works on what {old.signature} gave, and now it is {new.signature}.", False)


def _is_the_tool(node: ast.AST, names: Collection[str], tool: str) -> bool:
    match node:
        case ast.Name(name, ast.Load()):
            return name in names
        case ast.Attribute(ast.Attribute(ast.Name("sandbox"), module), name):
            return module == name == tool
    return False


def _is_unpacked(call: ast.Call) -> bool:
    return any(isinstance(one, ast.Starred) for one in call.args) or any(one.arg is None for one in call.keywords)


def _is_the_answer(holder: ast.AST) -> bool:
    return isinstance(holder, ast.Call) and ast.unparse(holder.func) == "final_answer"


def _binding_fault(call: ast.Call, before: Signature, after: Signature) -> str:
    try:
        after.bind(*call.args, **{str(one.arg): one.value for one in call.keywords})
    except TypeError as error:
        return str(error)
    places = [[one.name for one in side.parameters.values() if one.kind in _BY_PLACE] for side in (before, after)]
    for _, was, now in zip(call.args, *places, strict=False):
        if was != now and (was in after.parameters or now in before.parameters):  # else it was only renamed
            return f"what was {was} would be taken for {now}"
    return ""


def _takes_every_call(before: Signature, after: Signature) -> bool:
    old, new = (
        [(one.name, one.kind, one.default is one.empty) for one in side.parameters.values()] for side in (before, after)
    )
    return new[: len(old)] == old and not any(is_required for *_, is_required in new[len(old) :])


def _kinds_differ(old: Version, new: Version) -> bool:
    """By the outermost type, so that `list` and `list[dict]` are one kind."""
    returns = [one.function.returns for one in (old, new) if one.function and one.function.returns]
    return len({ast.unparse(one).partition("[")[0].lower() for one in returns}) > 1
