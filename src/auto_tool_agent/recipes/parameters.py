"""Finds a recipe's parameters: its functions' literal arguments and defaults, and the request's values in its cells.

They are read from its code each time, so they are true of whichever versions it holds. Where something in the code may
rest on the old value, the parameter has an obstacle.
"""

import ast
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from auto_tool_agent.forge.lifting import Cell, Lifter, arguments_of, literal_for
from auto_tool_agent.forge.sites import Code, Site, date_in, names_bound_in
from auto_tool_agent.intent.regions import regions_named
from auto_tool_agent.intent.values import Value, pieces_of
from auto_tool_agent.library.parameters import parameters_of
from auto_tool_agent.library.recipes import Recipe
from auto_tool_agent.library.version import Version, tools_imported_by
from auto_tool_agent.recipes.setting import uses_a_scope
from auto_tool_agent.recipes.uses import Use, Uses

_WRAPPERS = re.compile(r"(\w+\.)*(Path|fromisoformat|Timestamp|Decimal)")
_A_REGION_IN_WORDS = re.compile(
    r"\b(US (East|West)|EU|Europe|Asia Pacific|Canada) \(|\b(US|EU|AP|CA|SA)[A-Z]{0,2}\d?-[A-Z]"
)
_NO_LITERAL = object()


@dataclass(frozen=True)
class Place:
    cell: int
    node: ast.expr
    """A literal, or the call that leaves the parameter to its default."""
    keyword: str = ""
    """For such a call."""
    site: Site | None = None
    """For a literal that is no tool's argument."""


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: str
    """As Python spells it. A text that holds a day or a file's name has `date` or `Path`."""
    value: Any
    piece: Value | None = None
    """Where the request gives it, if it does so once."""
    uses: frozenset[Use] = frozenset()
    places: tuple[Place, ...] = ()
    """A region that is only the request's scope has none."""
    literals: frozenset[ast.AST] = field(default=frozenset(), repr=False)
    """The nodes that hold its value, in the cells and as a default."""
    lifted: Version | None = field(default=None, repr=False)
    """The tool with this parameter, if the recipe's own version has the value written into it."""
    obstacle: str = ""
    """Why it cannot be changed."""

    @property
    def is_default(self) -> bool:
        return any(place.keyword for place in self.places)

    @property
    def line(self) -> str:
        return (
            f"{self.name}: {self.annotation} = {str(self.value) if isinstance(self.value, date) else self.value!r:.200}"
        )


class Parameters(Mapping[str, Parameter]):
    """By name, with or without an obstacle."""

    def __init__(self, recipe: Recipe, tools: Sequence[Version]) -> None:
        self.recipe, self.tools = recipe, {tool.name: tool for tool in tools}
        self.cells, self._pieces = [Cell(text) for text in recipe.cells], pieces_of(recipe.request)
        self._given = [piece for piece in self._pieces if piece.kind != "word"]
        self._imported = {name for tool in tools for name in tools_imported_by(tool.source)}
        modules = {tool: ast.parse(tool.source) for tool in map(self._lifted, tools)}
        self._whole = _as_a_function([statement for cell in self.cells for statement in cell.tree.body])
        self.code = Code(self._whole, list(modules.values()))
        self._uses = Uses([*(cell.tree for cell in self.cells), *modules.values()])
        self._unused: set[ast.AST] = set()
        """The defaults that every call overrides."""
        called = [*modules.items(), *self._functions_in_cells()]
        found = _merged([one for tool, module in called for one in self._arguments_of(tool, module)])
        self._arguments = {node for one in found for node in one.literals}
        found += self._values_in_cells([one.piece for one in found])
        self._by_name: dict[str, Parameter] = {}
        for one in found:
            names = (one.name, *(f"{one.name}_{number}" for number in range(2, len(found) + 2)))
            name = next(name for name in names if name not in self._by_name)
            self._by_name[name] = replace(one, name=name, obstacle=one.obstacle or self._obstacle(one))

    def __getitem__(self, name: str) -> Parameter:
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    @property
    def settable(self) -> list[Parameter]:
        return [one for one in self.values() if not one.obstacle]

    @property
    def fixed(self) -> dict[str, str]:
        """Why each other parameter, and each other value of the request, cannot be changed."""
        reasons = {one.name: one.obstacle for one in self.values() if one.obstacle}
        for piece in self._given:
            if self._piece_for(piece.value) is None:
                reason = "the request gives it more than once"
            elif self._traces_of(piece):
                reason = "the code holds it in a role that is not certain, or holds a value that was worked out from it"
            else:
                reason = "the code does not hold it as the request spells it"
            if not any(_spells(one.value, piece) for one in self.values()):
                reasons[piece.text] = reason
        return reasons

    def source_of(self, parameter: Parameter) -> str | None:
        """The key in the recipe's shapes of the file or folder that it names."""
        return self._source(parameter.value)

    def leftover(self, parameter: Parameter, new: object, changing: Collection[str]) -> str:
        """What else would have to change with a text's figures, as a year does with sales-2024.csv."""
        if not isinstance(parameter.value, str) or parameter.annotation == "date":
            return ""
        gone = set(re.findall(r"\d{2,}", parameter.value)) - {*re.findall(r"\d+", str(new))}
        gone -= {piece.text for piece in self._given}
        changed = {node for name in changing for node in self[name].literals}
        for figures in sorted(gone):
            for node in self._traces_of(Value("number", int(figures[:15]), figures, 0, 0)):
                if node not in changed and re.search(rf"(?<!\d){figures}(?!\d)", str(node.value)):
                    return f"the code also holds {node.value!r:.60}, which may follow from {parameter.value}"
        return ""

    def words_of(self, old: Value, new: Value) -> list[str]:
        """The code's other texts that hold a word which only the old value has, as "Q1" does for q1-sales.csv."""
        gone = _words(old.text) - _words(new.text)
        gone -= {word for piece in self._pieces if piece != old for word in _words(piece.text)}
        gone -= {word for parts in self.recipe.shapes.values() for word in _words(" ".join(parts))}
        own = self._unused | {node for one in self.values() if one.piece for node in one.literals}
        return [text for node, text in self.code.texts if node not in own and gone & _words(text)]

    def unexplained_numbers(self) -> list[object]:
        return [node.value for node in self.code.unexplained_numbers(self._given) if node not in self._unused]

    def _lifted(self, tool: Version) -> Version:
        """With the request's values as defaults, as the forge would write it today."""
        if tool.name in self._imported:
            return tool
        lifter = Lifter(is_taken=lambda _: True, has_callers=lambda _: True)
        return replace(tool, source=lifter.lifted(tool.source, [tool.name], self.recipe.request))

    def _functions_in_cells(self) -> Iterator[tuple[Version, ast.Module]]:
        """A plain function takes its arguments as a tool does, unless its name may stand for something else."""
        bound = list(names_bound_in(self._whole))
        for cell in self.cells:
            for one in cell.tree.body:
                if not isinstance(one, ast.FunctionDef) or one.decorator_list:
                    continue
                if bound.count(one.name) == 1 and one.name not in self.tools:
                    yield Version(one.name, ast.unparse(one)), cell.tree

    def _arguments_of(self, tool: Version, module: ast.Module) -> Iterator[Parameter]:
        """One for each literal that a call passes, and for each default that it leaves."""
        function = next((one for one in reversed(module.body) if getattr(one, "name", "") == tool.name), None)
        if not isinstance(function, ast.FunctionDef) or not all(_only_calls(cell, function) for cell in self.cells):
            return
        calls = [(number, call) for number, cell in enumerate(self.cells) for call in cell.calls_of(tool.name)]
        own, defaults = parameters_of(self.tools.get(tool.name, tool)), _defaults_of(function)
        annotated = [one for one in ast.walk(function.args) if isinstance(one, ast.arg)]
        annotations = {one.arg: ast.unparse(one.annotation) for one in annotated if one.annotation}
        for name, declared in parameters_of(tool).items():
            passed = [(number, call, (arguments_of(function, call) or {}).get(name)) for number, call in calls]
            if name in defaults and tool.name not in self._imported and all(node for *_, node in passed):
                self._unused |= set(ast.walk(defaults[name]))
            inside = self._uses.of_parameter(function, name)
            for number, call, argument in passed:
                if argument:
                    cell, node, is_wrapped = self._literal_behind(argument, number)
                    place, uses = Place(cell, node), self._uses.of(node)
                elif name in defaults and not declared.is_positional:
                    node, place, uses, is_wrapped = defaults[name], Place(number, call, keyword=name), inside, False
                else:
                    continue
                if (value := _value_of(node)) is _NO_LITERAL:
                    continue
                annotation = "" if is_wrapped else annotations.get(name, "")
                one = Parameter(name, self._annotation(annotation, value, uses), value, self._piece_for(value), uses)
                one = replace(one, places=(place,), literals=frozenset(ast.walk(node)))
                if not inside:
                    one = replace(one, obstacle=f"{tool.name} never reads it")
                elif one.piece and not argument and tool.name in self._imported:
                    one = replace(one, obstacle=f"another tool calls {tool.name} too")
                yield one if name in own else replace(one, lifted=tool)

    def _literal_behind(self, node: ast.expr, cell: int) -> tuple[int, ast.expr, bool]:
        """Through a variable that the cells set once, and a call such as `Path(...)`, which the flag tells of."""
        if isinstance(node, ast.Name) and list(names_bound_in(self._whole)).count(node.id) == 1:
            for number, statement in ((n, one) for n, each in enumerate(self.cells) for one in each.tree.body):
                match statement:
                    case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                        cell, node = (number, value) if name == getattr(node, "id", None) else (cell, node)
        match node:
            case ast.Call(wrapper, [ast.Constant(str()) as text], []) if _WRAPPERS.fullmatch(ast.unparse(wrapper)):
                return cell, text, True
        return cell, node, False

    def _values_in_cells(self, taken: Sequence[Value | None]) -> Iterator[Parameter]:
        """The request's values that the cells use themselves, and a region that is only its scope."""
        words = {piece.text.lower() for piece in self._pieces}
        for piece in (one for one in self._pieces if one not in taken and self._piece_for(one.value) == one):
            sites = self.code.sites_of(piece, self._given)
            if not sites and self._is_only_the_scope(piece):
                yield Parameter("region", "str", piece.text, piece)
            is_a_value = sites and (piece.kind != "word" or sites[0].name in words or piece.text[0].isupper())
            if is_a_value and self._arguments.isdisjoint(site.node for site in sites):
                cells = {node: number for number, cell in enumerate(self.cells) for node in ast.walk(cell.tree)}
                places = tuple(Place(cells[site.node], site.node, site=site) for site in sites)
                bound = frozenset[Use](["bound" if sites[0].annotation == "float" else "compared"])
                uses = frozenset().union(*(bound if one.in_query else self._uses.of(one.node) for one in sites))
                uses |= {"count"} if sites[0].name == "count" else set()
                value = str(piece.value) if sites[0].annotation == "str" else piece.value
                annotation = "date" if piece.kind == "date" else self._annotation(sites[0].annotation, value, uses)
                literals = frozenset(node for site in sites for node in ast.walk(site.node))
                yield Parameter(sites[0].name, annotation, value, piece, uses, places, literals)

    def _is_only_the_scope(self, piece: Value) -> bool:
        """Not if the code may hold the region under another name, as a price list or a bill has it."""
        code = "\n".join([*self.recipe.cells, *(tool.source for tool in self.tools.values())])
        is_the_one = regions_named(self.recipe.request) == (piece.text,) and uses_a_scope(code)
        is_renamed = any(_A_REGION_IN_WORDS.search(text) for _, text in self.code.texts)
        return is_the_one and not is_renamed and not self._traces_of(piece)

    def _obstacle(self, one: Parameter) -> str:
        if isinstance(one.value, str):
            is_a_clause = "pasted" in one.uses and not one.piece and " " in one.value.strip()
            if "run" in one.uses or is_a_clause:
                return "the code runs it, or makes it a part of a query, so it would be code and not data"
        is_telling = type(one.value) in (str, int, float, date) and one.value not in ("", 0, 1)
        if not (value := one.piece or (is_telling and _as_a_piece(one.value))):
            return ""
        # Whoever sets one of two arguments knows of the other, unless both come from one value of the request.
        harmless = one.literals if one.piece else self._arguments
        held = [node.value for node in self._traces_of(value) if node not in harmless]
        held += self.code.names_holding(value) if one.piece else []
        return f"the code also holds {held[0]!r:.60}, which may follow from it" if held else ""

    def _traces_of(self, value: Value) -> list[ast.Constant]:
        return [node for node in self.code.traces_of(value, self._given) if node not in self._unused]

    def _annotation(self, declared: str, value: object, uses: frozenset[Use]) -> str:
        if isinstance(value, str) and declared in ("", "str"):
            kind = piece.kind if (piece := _as_a_piece(value)) else ""
            return "Path" if self._source(value) or kind == "path" else "date" if kind == "date" else "str"
        if declared or value is None:
            return declared or "str"
        if isinstance(value, list | tuple | set) and len(kinds := {type(item).__name__ for item in value}) == 1:
            return f"list[{kinds.pop()}]"
        return "float" if type(value) is int and uses == {"bound"} else type(value).__name__

    def _piece_for(self, value: object) -> Value | None:
        same = [piece for piece in self._pieces if _spells(value, piece)]
        return same[0] if len(same) == 1 else None

    def _source(self, value: object) -> str | None:
        if not isinstance(value, str) or not value or "://" in value:
            return None
        spelt = os.path.expanduser(value)  # noqa: PTH111 - Path raises for an unknown user
        names = (value, os.path.normpath(spelt), os.path.normpath(Path(self.recipe.folder, spelt)))
        return next((name for name in names if name in self.recipe.shapes), None)


def _merged(found: Sequence[Parameter]) -> list[Parameter]:
    """Calls that give a parameter of one name the same value share it, and so do those that share a variable."""
    merged: dict[tuple[str, str], Parameter] = {}
    for one in found:
        shared = (key for key, other in merged.items() if one.places[0] in other.places)
        first = merged.setdefault(key := next(shared, (one.name, repr(one.value))), one)
        is_in_two = first.lifted and one.lifted and first.lifted != one.lifted
        merged[key] = replace(
            first,
            uses=first.uses | one.uses,
            places=tuple(dict.fromkeys([*first.places, *one.places])),
            literals=first.literals | one.literals,
            lifted=first.lifted or one.lifted,
            obstacle=first.obstacle or one.obstacle or ("two tools hold it" if is_in_two else ""),
        )
    return list(merged.values())


def _as_a_function(body: list[ast.stmt]) -> ast.FunctionDef:
    function = ast.parse("def cells(): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    function.body = body
    return function


def _defaults_of(function: ast.FunctionDef) -> dict[str, ast.expr]:
    signature = function.args
    by_place = zip(reversed([*signature.posonlyargs, *signature.args]), reversed(signature.defaults), strict=False)
    by_name = zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
    return {parameter.arg: default for parameter, default in (*by_place, *by_name) if default}


def _only_calls(cell: Cell, tool: ast.FunctionDef) -> bool:
    """Plainly, and not inside an f-string, whose braces cannot hold every literal."""
    nodes, calls = list(ast.walk(cell.tree)), cell.calls_of(tool.name)
    hidden = {part for node in nodes if isinstance(node, ast.JoinedStr) for part in ast.walk(node)}
    mentions = [node for node in nodes if tool.name in (getattr(node, "id", ""), getattr(node, "attr", ""))]
    is_renamed = any(isinstance(node, ast.alias) and node.name == tool.name and node.asname for node in nodes)
    is_plain = all(call not in hidden and arguments_of(tool, call) is not None for call in calls)
    return len(mentions) == len(calls) and is_plain and not is_renamed


def _value_of(node: ast.expr) -> Any:
    try:
        return date_in(node) or ast.literal_eval(node)
    except (ValueError, TypeError):
        return _NO_LITERAL


def _as_a_piece(value: str | float | date) -> Value | None:
    pieces = pieces_of(literal_for(value))
    return pieces[0] if len(pieces) == 1 else None


def _spells(value: object, piece: Value) -> bool:
    return not isinstance(value, bool) and value in (piece.value, str(piece.value))


def _words(text: str) -> set[str]:
    return {word for word in re.findall(r"[^\W_]+", text.lower()) if len(word) > 1}
