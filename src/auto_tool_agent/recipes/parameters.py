"""A recipe's parameters, and the recipe with other values in their places.

They are read from its code each time, so they are true of whichever versions it holds. A value goes in as a literal, or
is bound to a query. Where something in the code may rest on the old value, the parameter has an obstacle.
"""

import ast
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from auto_tool_agent.forge.lifting import Cell, Edit, Lifter, arguments_of, literal_for
from auto_tool_agent.forge.sites import Code, Site, date_in
from auto_tool_agent.intent.regions import regions_named
from auto_tool_agent.intent.values import Value, pieces_of
from auto_tool_agent.library.parameters import parameters_of
from auto_tool_agent.library.recipes import Recipe
from auto_tool_agent.library.version import Version, tools_imported_by
from auto_tool_agent.recipes.uses import Use, Uses

_WRAPPERS = re.compile(r"(\w+\.)*(Path|fromisoformat|Timestamp|Decimal)")
_NO_LITERAL = object()


@dataclass(frozen=True)
class _Place:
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
    """As Python spells it. A text that the request gives as a day or a file has `date` or `Path`."""
    value: Any
    piece: Value | None = None
    """Where the request gives it, if it does so once."""
    obstacle: str = ""
    """Why it cannot be changed."""
    uses: frozenset[Use] = frozenset()
    places: tuple[_Place, ...] = field(default=(), repr=False)
    """None for a region that is only the request's scope."""
    lifted: Version | None = field(default=None, repr=False)
    """The tool with this parameter, if the recipe's own version has the value written into it."""

    @property
    def line(self) -> str:
        return f"{self.name}: {self.annotation} = {self.value!r:.200}"


@dataclass(frozen=True)
class Variant:
    """A recipe with other values. It is not stored."""

    recipe: Recipe
    tools: list[Version]
    values: dict[str, Any]
    """Those that differ from the recipe's own, in JSON's types."""
    kept_words: str
    """The request without the values that were changed."""
    sources: tuple[str, ...]
    """The new values that take the place of a path or an address."""


class Parameters(Mapping[str, Parameter]):
    """By name, with or without an obstacle."""

    def __init__(self, recipe: Recipe, tools: Sequence[Version]) -> None:
        self.recipe, self.tools = recipe, {tool.name: tool for tool in tools}
        self._cells, self._pieces = [Cell(text) for text in recipe.cells], pieces_of(recipe.request)
        self._given = [piece for piece in self._pieces if piece.kind != "word"]
        self._general = {tool.name: self._lifted(tool) for tool in tools}
        modules = {name: ast.parse(tool.source) for name, tool in self._general.items()}
        self._functions = {
            name: node for name, tree in modules.items() for node in tree.body if getattr(node, "name", "") == name
        }
        self._uses = Uses([*(cell.tree for cell in self._cells), *modules.values()])
        self._literals: dict[ast.AST, str] = {}
        """Each node of a tool's argument or default, with its parameter's name. One that no call uses has none."""
        arguments = self._merged([one for tool in self._general.values() for one in self._arguments_of(tool)])
        body = [statement for cell in self._cells for statement in cell.tree.body]
        self.code = Code(
            ast.FunctionDef(name="", args=ast.parse("lambda: 0").body[0].value.args, body=body, decorator_list=[]),
            list(modules.values()),
        )
        found = [replace(one, obstacle=one.obstacle or self._obstacle(one)) for one in arguments]
        found += self._values_in_cells([one.piece for one in arguments])
        self._by_name: dict[str, Parameter] = {}
        for one in found:
            names = (f"{one.name}_{number}" for number in range(2, len(found) + 2))
            name = next(name for name in (one.name, *names) if name not in self._by_name)
            self._by_name[name] = replace(one, name=name)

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
            if not any(one.piece == piece or _spells(one.value, piece) for one in self.values()):
                reasons[piece.text] = (
                    "the request gives it more than once"
                    if self._piece_for(piece.value) is None
                    else "the code holds it in more than one role, or holds a value that was worked out from it"
                    if self.code.traces_of(piece, self._given)
                    else "the code does not hold it as the request spells it"
                )
        return reasons

    def source_of(self, parameter: Parameter) -> str | None:
        """The key in the recipe's shapes of the file or folder that it names."""
        return self._source(parameter.value)

    def with_values(self, values: Mapping[str, Any], folder: Path) -> Variant:
        """The values must have been checked. Relative paths start in `folder`."""
        changed = [(self[name], value) for name, value in values.items() if value != self[name].value]
        recipe, tools = self.recipe, dict(self.tools)
        shapes, types = dict(recipe.shapes), dict(recipe.types)
        moved = [(source, one.value, str(new)) for one, new in changed if (source := self.source_of(one))]
        for source, old, _ in moved:  # first, since two files may have been swapped
            shapes.pop(source, None)
            types = {name: one for name, one in types.items() if not _is_table_of(name, old, recipe.folder)}
        for source, old, new in moved:
            shapes[new] = list(dict.fromkeys([*shapes.get(new, ()), *recipe.shapes[source]]))
            for name in (name for name in recipe.types if _is_table_of(name, old, recipe.folder)):
                sheet = name.removeprefix(_table_name(old, recipe.folder))
                types[_table_name(new, str(folder)) + sheet] = recipe.types[name]
        tools |= {one.lifted.name: one.lifted for one, _ in changed if one.lifted}
        cells = [cell.edited(self._edits(number, changed)) for number, cell in enumerate(self._cells)]
        varied = replace(recipe, request=self._reworded(changed), cells=cells, shapes=shapes, types=types)
        kept = self._reworded([(one, "") for one, _ in changed])
        sources = tuple(str(new) for one, new in changed if "Path" in one.annotation or "://" in str(one.value))
        return Variant(varied, list(tools.values()), {one.name: as_json(new) for one, new in changed}, kept, sources)

    def _lifted(self, tool: Version) -> Version:
        """With the request's values as defaults, as the forge would write it today."""
        if any(tool.name in tools_imported_by(other.source) for other in self.tools.values()):
            return tool
        lifter = Lifter(is_taken=lambda _: True, has_callers=lambda _: True)
        source = lifter.lifted(tool.source, [tool.name], self.recipe.request)
        return replace(tool, source=source) if source != tool.source else tool

    def _arguments_of(self, tool: Version) -> Iterator[Parameter]:
        """One for each literal that a call passes, and for each default that it leaves."""
        function, own = self._functions.get(tool.name), parameters_of(self.tools[tool.name])
        if not isinstance(function, ast.FunctionDef) or not all(_only_calls(cell, function) for cell in self._cells):
            return
        signature = function.args
        defaults = dict(zip([*signature.posonlyargs, *signature.args][::-1], signature.defaults[::-1], strict=False))
        defaults |= {one: node for one, node in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if node}
        is_imported = any(tool.name in tools_imported_by(other.source) for other in self.tools.values())
        left = {one.arg: node for one, node in defaults.items()}
        if not is_imported:
            self._literals |= {part: "" for node in left.values() for part in ast.walk(node)}
        for number, call in ((n, call) for n, cell in enumerate(self._cells) for call in cell.calls_of(tool.name)):
            passed = arguments_of(function, call) or {}
            for name, declared in parameters_of(tool).items():
                if name in passed:
                    cell, node = self._literal_behind(passed[name], number)
                    place, uses = _Place(cell, node), self._uses.of(node)
                elif name in left and not declared.is_positional:
                    node, place = left[name], _Place(number, call, keyword=name)
                    uses = self._uses.of_parameter(function, name)
                else:
                    continue
                if (value := _value_of(node)) is _NO_LITERAL:
                    continue
                self._literals |= dict.fromkeys(ast.walk(node), name)
                is_declared = declared.annotation and (
                    name not in passed or node is passed[name] or isinstance(passed[name], ast.Name)
                )
                annotation = ast.unparse(declared.annotation) if declared.annotation and is_declared else ""
                unread = "" if self._uses.of_parameter(function, name) else f"{tool.name} never reads it"
                yield Parameter(
                    *(name, self._annotation(annotation, value, uses), value, self._piece_for(value), unread),
                    *(uses, (place,), None if name in own else tool),
                )

    def _literal_behind(self, node: ast.expr, cell: int) -> tuple[int, ast.expr]:
        """Through `Path(...)`, and through a variable that the cells set once."""
        match node:
            case ast.Call(wrapper, [ast.Constant(str()) as text], []) if _WRAPPERS.fullmatch(ast.unparse(wrapper)):
                return cell, text
            case ast.Name(name):
                nodes = [one for each in self._cells for one in ast.walk(each.tree)]
                bound = [one for one in nodes if getattr(one, "arg", None) == name and isinstance(one, ast.arg)]
                bound += [
                    one
                    for one in nodes
                    if isinstance(one, ast.Name) and one.id == name and not isinstance(one.ctx, ast.Load)
                ]
                for number, each in enumerate(self._cells):
                    for statement in each.tree.body:
                        if (
                            isinstance(statement, ast.Assign)
                            and statement.targets == bound
                            and not isinstance(statement.value, ast.Name)
                        ):
                            return self._literal_behind(statement.value, number)
        return cell, node

    def _merged(self, found: Sequence[Parameter]) -> list[Parameter]:
        """Calls that give a parameter of one name the same value share it, and so do those that share a variable."""
        merged: list[Parameter] = []
        for one in found:
            same = [
                other
                for other in merged
                if (other.name, repr(other.value)) == (one.name, repr(one.value)) or one.places[0] in other.places
            ]
            if not same:
                merged.append(one)
            elif one.places[0] not in same[0].places:
                first = same[0]
                is_apart = one.lifted and first.lifted and one.lifted != first.lifted
                merged[merged.index(first)] = replace(
                    first,
                    uses=first.uses | one.uses,
                    places=(*first.places, *one.places),
                    lifted=first.lifted or one.lifted,
                    obstacle=first.obstacle or one.obstacle or ("two tools hold it" if is_apart else ""),
                )
        return merged

    def _obstacle(self, one: Parameter) -> str:
        is_a_clause = "pasted" in one.uses and isinstance(one.value, str) and not one.piece and " " in one.value
        if isinstance(one.value, str) and ("run" in one.uses or is_a_clause):
            return "the code runs it, or makes it a part of a query, so it would be code and not data"
        value = one.piece or next(iter(pieces_of(literal_for(one.value)) if _is_scalar(one.value) else ()), None)
        if value is None:
            return ""
        mine = {part for place in one.places if not place.keyword for part in ast.walk(place.node)}
        defaults = {place.keyword for place in one.places}
        for node in self.code.traces_of(value, self._given):
            owner = self._literals.get(node)
            is_of_a_cell = self._cell_of(node) is not None
            is_its_own = node in mine or (not is_of_a_cell and owner is not None and owner in {"", *defaults})
            # Whoever sets one of two arguments knows of the other, unless both come from one word of the request.
            if not is_its_own and (owner is None or one.piece):
                return f"the code also holds {node.value!r:.60}, which may rest on it"
        if named := self.code.names_holding(value):
            return f"the code also holds {named[0]}, which may rest on it"
        return ""

    def _values_in_cells(self, taken: Sequence[Value | None]) -> Iterator[Parameter]:
        """The request's values that the cells use themselves, and a region that is only its scope."""
        for piece in self._pieces:
            if piece in taken or self._piece_for(piece.value) != piece:
                continue
            if sites := self.code.sites_of(piece, self._given):
                places = tuple(_Place(self._cell_of(site.node) or 0, site.node, site=site) for site in sites)
                uses = frozenset(
                    use for site in sites for use in (["compared"] if site.in_query else self._uses.of(site.node))
                )
                is_a_value = piece.kind != "word" or sites[0].name in (one.text.lower() for one in self._pieces)
                if is_a_value and not any(site.node in self._literals for site in sites):
                    value = piece.value if sites[0].annotation != "str" else str(piece.value)
                    annotation = "date" if piece.kind == "date" else self._annotation(sites[0].annotation, value, uses)
                    one = Parameter(sites[0].name, annotation, value, piece, "", uses, places)
                    rest = self.code.names_holding(piece)
                    runs = isinstance(value, str) and "run" in uses
                    obstacle = "the code runs it, so it would be code and not data" if runs else ""
                    yield replace(
                        one, obstacle=f"the code also holds {rest[0]}, which may rest on it" if rest else obstacle
                    )
            elif regions_named(self.recipe.request) == (piece.text,) and not self.code.traces_of(piece, self._given):
                yield Parameter("region", "str", piece.text, piece)

    def _annotation(self, declared: str, value: object, uses: frozenset[Use]) -> str:
        if isinstance(value, str) and declared in ("", "str"):
            piece = next(iter(pieces_of(literal_for(value))), None)
            is_a_path = self._source(value) or (piece and piece.kind == "path")
            return "Path" if is_a_path else "date" if piece and piece.kind == "date" else "str"
        if declared or value is None:
            return declared or "str"
        if isinstance(value, list | tuple | set) and len(kinds := {type(item).__name__ for item in value}) == 1:
            return f"list[{kinds.pop()}]"
        return "float" if type(value) is int and uses == {"bound"} else type(value).__name__

    def _piece_for(self, value: object) -> Value | None:
        same = [piece for piece in self._pieces if _spells(value, piece)]
        return same[0] if len(same) == 1 else None

    def _source(self, value: object) -> str | None:
        if not isinstance(value, str) or not value:
            return None
        spelt = os.path.expanduser(value)  # noqa: PTH111 - Path raises for an unknown user
        names = (value, os.path.normpath(spelt), os.path.normpath(Path(self.recipe.folder, spelt)))
        return next((name for name in names if name in self.recipe.shapes and "://" not in name), None)

    def _cell_of(self, node: ast.AST) -> int | None:
        return next((number for number, cell in enumerate(self._cells) if node in ast.walk(cell.tree)), None)

    def _edits(self, number: int, changed: Sequence[tuple[Parameter, Any]]) -> Iterator[Edit]:
        cell = self._cells[number]
        keywords: dict[ast.expr, list[str]] = defaultdict(list)
        bound: dict[tuple[int, int], str] = {}
        query = None
        for place, value in ((place, value) for one, value in changed for place in one.places if place.cell == number):
            if place.keyword:
                keywords[place.node].append(f"{place.keyword}={_code_for(value)}")
            elif place.site and place.site.in_query:
                query, bound[place.site.in_query] = place.node, _code_for(value)
            elif date_in(place.node) and type(value) is date:
                yield *cell.span(place.node), literal_for(value, like=place.node)
            else:
                code = _code_for(value)
                form = place.site.form if place.site else "{}"
                yield *cell.span(place.node), form.format(f"({code})" if code.startswith("-") else code)
        for call, added in keywords.items():
            assert isinstance(call, ast.Call)
            yield cell.further_arguments(call, ", ".join(added))
        if query and (call := self.code.query_call):
            text = str(ast.literal_eval(query))
            for start, end in sorted(bound, reverse=True):
                text = f"{text[:start]}?{text[end:]}"
            yield *cell.span(query), literal_for(text)
            values = ", ".join(bound[span] for span in sorted(bound))
            yield cell.further_arguments(call, f"{'params=' * bool(call.keywords)}[{values}]")

    def _reworded(self, changed: Sequence[tuple[Parameter, Any]]) -> str:
        """The request with the new values. A text that only looks like a region must not change the scope."""
        request = self.recipe.request
        spoken = {one.piece: value for one, value in changed if one.piece}
        for piece in sorted(spoken, key=lambda piece: -piece.start):
            said = request[piece.start : piece.end].replace(piece.text, str(spoken[piece]), 1)
            reworded = request[: piece.start] + said + request[piece.end :]
            if regions_named(piece.text) or regions_named(reworded) == regions_named(request):
                request = reworded
        return request


def as_json(value: Any) -> Any:
    if isinstance(value, list | tuple | set | frozenset):
        return [as_json(item) for item in (sorted(value, key=str) if isinstance(value, set | frozenset) else value)]
    if isinstance(value, dict):
        return {str(key): as_json(item) for key, item in value.items()}
    return value if isinstance(value, str | int | float | None) else str(value)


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


def _is_scalar(value: object) -> bool:
    return type(value) in (str, int, float, date) and value not in ("", 0, 1)


def _spells(value: object, piece: Value) -> bool:
    return not isinstance(value, bool) and value in (piece.value, str(piece.value))


def _code_for(value: Any) -> str:
    """It needs no name that the cell may lack, or may have given another meaning."""
    match value:
        case str():
            return literal_for(value)
        case date() | time():
            return f'__import__("datetime").{type(value).__name__}.fromisoformat("{value.isoformat()}")'
        case Path() | Decimal():
            module, kind = ("pathlib", "Path") if isinstance(value, Path) else ("decimal", "Decimal")
            return f'__import__("{module}").{kind}({_code_for(str(value))})'
        case list():
            return f"[{', '.join(map(_code_for, value))}]"
        case tuple() | set() | frozenset():
            return f"{type(value).__name__}({_code_for(list(value))})"
        case dict():
            return "{" + ", ".join(f"{_code_for(key)}: {_code_for(item)}" for key, item in value.items()) + "}"
    return repr(value)


def _table_name(path: str, folder: str) -> str:
    """As the jail names a table that it has read."""
    return os.path.normpath(Path(folder, os.path.expanduser(path))).removeprefix(f"{folder}/")  # noqa: PTH111


def _is_table_of(table: str, path: str, folder: str) -> bool:
    return table == (name := _table_name(path, folder)) or table.startswith(f"{name} [")
