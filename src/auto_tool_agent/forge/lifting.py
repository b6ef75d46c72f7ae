"""Makes a new tool general: the request's values that the model wrote into it become parameters, which the cell passes.

The cell does exactly what it did. Where `forge/sites.py` is not sure of a value's role, the value stays where it is.
"""

import ast
import builtins
import contextlib
import difflib
import itertools
import keyword
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from auto_tool_agent.forge.checks import name_fault
from auto_tool_agent.forge.sites import Code, Site, date_in, is_a_year, names_bound_in, snake_case
from auto_tool_agent.intent.values import Value, pieces_of

_PREPOSITIONS = "over under above below than least most in of for from since before after on at to with by named"
Edit = tuple[int, int, str]
"""Where it starts and ends in the cell's bytes, and its text."""


@dataclass(frozen=True)
class Lift:
    """How the calls of a tool change."""

    name: str
    places: Sequence[str] = ()
    """The parameters that the model gave it."""
    arguments: Mapping[str, str] = field(default_factory=dict)
    """The code of each value that is now passed."""


class Lifter:
    """The model goes on calling a tool as it wrote it, so each later cell is brought in line too."""

    def __init__(self, is_taken: Callable[[str], bool], has_callers: Callable[[str], bool]) -> None:
        """`has_callers` tells whether stored tests or tools call a tool of this name, and so need defaults."""
        self._is_taken, self._has_callers = is_taken, has_callers
        self._lifts: dict[str, Lift] = {}

    def name_of(self, written: str) -> str:
        return self._lifts[written].name if written in self._lifts else written

    def has_changed(self, name: str) -> bool:
        return any(lift.name == name for lift in self._lifts.values())

    def lifted(self, code: str, tools: Iterable[str], request: str) -> str:
        """`tools` are those that the cell defines. One that the request names keeps its signature."""
        for name in tools:
            earlier, cell = self._lifts.pop(name, None), Cell(code)
            for written, lift in self._lifts.items():
                if lift.name == name:  # it is written again under its new name, with a signature of the model's own
                    self._lifts[written] = Lift(name)
            is_asked_for = re.search(rf"\b{name}\b(?!\.\w)", request) and ("_" in name or "tool" in request)
            if (tool := cell.function(name)) and not is_asked_for:
                code = self._lift(cell, tool, request, earlier)
        for name, lift in self._lifts.items():
            if name in code:
                code = Cell(code).with_calls_changed(name, lift)
        return code

    def _lift(self, cell: "Cell", tool: ast.FunctionDef, request: str, earlier: Lift | None) -> str:
        if tool.args.vararg or tool.args.kwarg or tool.args.posonlyargs or not cell.only_calls(tool):
            return cell.text
        pieces, calls = pieces_of(request), cell.calls_of(tool.name)
        own_calls = [call for call in calls if not cell.is_in_a_definition(call)]
        code = Code(tool, cell.beside(tool))
        given = [value_passed(one, pieces) for call in own_calls for one in (arguments_of(tool, call) or {}).values()]
        sites = _named({value: found for value, found in _liftable(code, pieces) if value not in given}, tool)
        passed = _passed(tool, own_calls, pieces, code) | {name: value for name, (value, _) in sites.items()}
        name = earlier.name if earlier else self._general_name(tool.name, passed, cell)
        arguments = {name: _argument(cell, *found) for name, found in sites.items()}
        needs_defaults = not own_calls or own_calls != calls or self._has_callers(name)
        edits = [*_body_edits(cell, tool, code, sites), *_docstring_edits(cell, tool, passed)]
        if sites:
            edits.append(_heading(cell, tool, sites, arguments if needs_defaults else {}))
        if sites or name != tool.name:
            self._lifts[tool.name] = Lift(name, [one.arg for one in tool.args.args], arguments)
        return cell.edited(edits)

    def _general_name(self, written: str, passed: Mapping[str, Value], cell: "Cell") -> str:
        """`items_over_20` becomes `items_over_cost`, and `top_5_teams` becomes `top_teams`."""
        short = long = written
        for parameter, value in passed.items():
            if value.kind in ("path", "url"):
                continue
            spellings = {re.sub(r"\W+", "_", str(one).lower()).strip("_") for one in (value.text, value.value)}
            held = rf"(?<![^_])({'|'.join(sorted(filter(None, spellings), key=len, reverse=True)) or '(?!)'})(?![^_])"
            noun = re.sub("^(min|max)_", "", parameter)
            short = re.sub(rf"(?<![^_])({_PREPOSITIONS.replace(' ', '|')})_{held}$", rf"\1_{noun}", short)
            short = re.sub(rf"(?<![^_])(no|non|not|without|missing)_{held}(?!_{noun})", rf"\1_{noun}", short)
            short, long = re.sub("_+", "_", re.sub(held, "", short)).strip("_"), re.sub(held, parameter, long)
            if long.endswith(f"_{parameter}") and long != written and not short.endswith(f"_{noun}"):
                long = f"{long.removesuffix(parameter)}for_{parameter}"
        if long == written:
            return written
        names = itertools.chain([short, long], (f"{long}_v{number}" for number in range(2, 100)))
        used = {*re.findall(r"\w+", cell.text), *(lift.name for lift in self._lifts.values())}
        return next((one for one in names if not (name_fault(one) or one in used or self._is_taken(one))), written)


def _liftable(code: Code, pieces: Sequence[Value]) -> Iterator[tuple[Value, list[Site]]]:
    """A value that the request gives twice may have two roles. Two values never share a place, but for a query."""
    given, taken = [piece for piece in pieces if piece.kind != "word"], set[ast.AST]()
    for at, piece in enumerate(pieces):
        if sum(other.value == piece.value for other in pieces) > 1:
            continue
        if not (sites := code.sites_of(piece, given)):
            yield from _bucket_and_prefix(code, piece)
            continue
        neighbours = {snake_case(other.text) for other in pieces[max(at - 1, 0) : at + 2] if other is not piece}
        is_capitalised = at > 0 and piece.text[0].isupper() and sites[0].name != "tag"
        is_a_name = piece.kind != "word" or is_capitalised or sites[0].name in neighbours
        nodes = {site.node for site in sites if not site.in_query}
        if is_a_name and not nodes & taken:
            taken |= nodes
            yield piece, sites


def _bucket_and_prefix(code: Code, address: Value) -> list[tuple[Value, list[Site]]]:
    """An s3:// address is lifted as its two parts, or not at all."""
    if not address.text.startswith("s3://"):
        return []
    parts = [replace(address, kind="name", value=one, text=one) for one in address.text[5:].split("/", 1) if one]
    found = [(part, code.sites_of(part, parts)) for part in parts]
    return found if all(sites for _, sites in found) else []


def _named(found: Mapping[Value, list[Site]], tool: ast.FunctionDef) -> dict[str, tuple[Value, list[Site]]]:
    """No parameter takes a name that the tool already uses, unless it takes that variable's place."""
    used = {*names_bound_in(tool), *(node.id for node in ast.walk(tool) if isinstance(node, ast.Name)), tool.name}
    wanted, named = [sites[0].name for sites in found.values()], {}
    for value, sites in found.items():
        name = sites[0].name
        if _statement_replaced(tool, name, sites):
            named[name] = value, sites
            continue
        if value.kind == "path" and wanted.count(name) > 1:
            name = f"{snake_case(value.text.rpartition('/')[2].partition('.')[0])}_path"
        names = itertools.chain([name, f"wanted_{name}"], (f"value_{number}" for number in itertools.count(1)))
        name = next(one for one in names if one not in used and _can_name_a_parameter(one))
        used.add(name)
        named[name] = value, sites
    return named


def _can_name_a_parameter(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name) and not hasattr(builtins, name)


def _statement_replaced(tool: ast.FunctionDef, name: str, sites: Sequence[Site]) -> ast.stmt | None:
    """Such as `limit = 20`."""
    for statement in tool.body[:-1]:
        match statement:
            case ast.Assign([ast.Name(target)], value) if target == name and [value] == [one.node for one in sites]:
                is_bound_once = list(names_bound_in(tool)).count(name) == 1
                return statement if is_bound_once and sites[0].form == "{}" and not sites[0].in_query else None
    return None


def _argument(cell: "Cell", value: Value, sites: Sequence[Site]) -> str:
    site = sites[0]
    return literal_for(value.value) if site.in_query or is_a_year(value.value) else cell.source_of(site.node)


def _passed(tool: ast.FunctionDef, calls: Sequence[ast.Call], pieces: Sequence[Value], code: Code) -> dict[str, Value]:
    """The request's values that the model made parameters itself."""
    given = arguments_of(tool, calls[0]) if len(calls) == 1 else None
    found = {name: value_passed(node, pieces) for name, node in (given or {}).items()}
    return {name: value for name, value in found.items() if value and not code.traces_of(value, pieces)}


def _heading(
    cell: "Cell", tool: ast.FunctionDef, sites: Mapping[str, tuple[Value, list[Site]]], defaults: Mapping[str, str]
) -> Edit:
    old = ast.unparse(tool.args)
    new = [f"{name}: {found[0].annotation}" for name, (_, found) in sites.items()]
    new = [f"{one} = {defaults[name]}" if defaults else one for name, one in zip(sites, new, strict=True)]
    only_by_name = ["*"] * bool(tool.args.defaults and not defaults and not tool.args.kwonlyargs)
    returns = f" -> {cell.source_of(tool.returns)}" if tool.returns else ""
    first = tool.body[0]
    gap = " " if first.lineno == tool.lineno else f"\n{cell.indent_of(first)}"
    heading = f"def {tool.name}({', '.join(filter(None, [old, *only_by_name, *new]))}){returns}:{gap}"
    return cell.span(tool)[0], cell.span(first)[0] - len("@") * bool(getattr(first, "decorator_list", ())), heading


def _body_edits(
    cell: "Cell", tool: ast.FunctionDef, code: Code, sites: Mapping[str, tuple[Value, list[Site]]]
) -> Iterator[Edit]:
    bound: dict[str, Site] = {}
    for name, (_, found) in sites.items():
        if statement := _statement_replaced(tool, name, found):
            start, end = cell.span(statement)
            yield start, end + len(re.match(rb"[ \t]*;?\s*", cell.data[end:])[0]), ""  # type: ignore[index]
        elif found[0].in_query:
            bound[name] = found[0]
        else:
            yield from ((*cell.span(site.node), site.form.format(name)) for site in found)
    if bound and (call := code.query_call):
        node = next(iter(bound.values())).node
        query = str(ast.literal_eval(node))
        order = sorted(bound, key=lambda name: bound[name].in_query or ())
        for start, end in sorted((site.in_query for site in bound.values() if site.in_query), reverse=True):
            query = f"{query[:start]}?{query[end:]}"
        is_plain = "\n" in query and '"""' not in query and not query.endswith('"')
        yield *cell.span(node), f'"""{query}"""' if is_plain else literal_for(query)
        yield cell.further_arguments(call, f"{'params=' * bool(call.keywords)}[{', '.join(order)}]")


def _docstring_edits(cell: "Cell", tool: ast.FunctionDef, passed: Mapping[str, Value]) -> Iterator[Edit]:
    if ast.get_docstring(tool):
        text = cell.source_of(tool.body[0])
        opening = re.match(r"""\w*("{3}|'{3}|"|')""", text)
        size = len(opening[1]) if opening else 0
        head, body, tail = (
            (text[: opening.end()], text[opening.end() : -size], text[-size:]) if opening else (text, "", "")
        )
        for name, value in passed.items():
            reworded = [one.text for one in pieces_of(body) if one.kind == "date" and one.value == value.value]
            spelt = "|".join(re.escape(one) for one in {value.text, str(value.value), *reworded})
            body = re.sub(rf"""(?<![\w.`\\-])(['"]?)\$?({spelt})\1(?![\w`-]|[.,]\d)""", f"`{name}`", body, flags=re.I)
        yield *cell.span(tool.body[0]), head + body + tail


class Cell:
    """Code that is changed by its places, so that its comments and its layout stay."""

    def __init__(self, text: str) -> None:
        self.text, self.data, self.tree = text, text.encode(), ast.parse(text)
        self._starts = [0, *itertools.accumulate(map(len, self.data.splitlines(keepends=True)))]

    def span(self, node: ast.expr | ast.stmt | ast.keyword) -> tuple[int, int]:
        assert node.end_lineno and node.end_col_offset is not None
        return self._starts[node.lineno - 1] + node.col_offset, self._starts[node.end_lineno - 1] + node.end_col_offset

    def source_of(self, node: ast.expr | ast.stmt | ast.keyword) -> str:
        return self.data[slice(*self.span(node))].decode()

    def indent_of(self, node: ast.stmt) -> str:
        line = self.data[self._starts[node.lineno - 1] :]
        return line[: len(line) - len(line.lstrip(b" \t"))].decode() or "    "

    def edited(self, edits: Iterable[Edit]) -> str:
        data = self.data
        for start, end, text in sorted(edits, reverse=True):
            data = data[:start] + text.encode() + data[end:]
        return data.decode()

    def further_arguments(self, call: ast.Call, code: str) -> Edit:
        end = self.span(call)[1] - 1
        last = max(
            [self.span(one)[1] for one in call.args] + [self.span(one)[1] for one in call.keywords], default=None
        )
        needs_comma = last is not None and b"," not in re.sub(rb"#.*", b"", self.data[last:end])
        return end, end, ", " * needs_comma + code

    def function(self, name: str) -> ast.FunctionDef | None:
        found = [node for node in ast.walk(self.tree) if getattr(node, "name", None) == name]
        return (
            found[0] if len(found) == 1 and found[0] in self.tree.body and type(found[0]) is ast.FunctionDef else None
        )

    def beside(self, tool: ast.FunctionDef) -> list[ast.AST]:
        """The helpers and constants that it uses, at any depth."""
        found: list[ast.AST] = [tool]
        for user in found:
            names = {node.id for node in ast.walk(user) if isinstance(node, ast.Name)}
            found += [one for one in self.tree.body if one not in found and _defined_by(one) & names]
        return [*found[1:], *tool.args.defaults, *filter(None, tool.args.kw_defaults)]

    def calls_of(self, name: str) -> list[ast.Call]:
        calls = [node for node in ast.walk(self.tree) if isinstance(node, ast.Call)]
        return [call for call in calls if isinstance(call.func, ast.Name) and call.func.id == name]

    def only_calls(self, tool: ast.FunctionDef) -> bool:
        """Whether the cell does nothing with the tool but call it, and the tool does not call itself."""
        calls, texts = self.calls_of(tool.name), [one for one in ast.walk(self.tree) if isinstance(one, ast.JoinedStr)]
        hidden = {node for root in (tool, *texts) for node in ast.walk(root)}
        uses = [node for node in ast.walk(self.tree) if isinstance(node, ast.Name) and node.id == tool.name]
        is_patched = re.search(rf"\b(sandbox|__main__)\.{tool.name}\b", self.text)
        is_plain = all(arguments_of(tool, call) is not None for call in calls)
        return len(uses) == len(calls) and hidden.isdisjoint(calls) and is_plain and not is_patched

    def is_in_a_definition(self, call: ast.Call) -> bool:
        definitions = [one for one in self.tree.body if isinstance(one, ast.FunctionDef | ast.ClassDef)]
        return any(node is call for definition in definitions for node in ast.walk(definition))

    def with_calls_changed(self, name: str, lift: Lift) -> str:
        """Tests and other tools are left to the defaults, where the tool has them."""
        edits: list[Edit] = []
        defines_it = self.function(name) is not None
        hidden = {node for one in ast.walk(self.tree) if isinstance(one, ast.JoinedStr) for node in ast.walk(one)}
        for call in self.calls_of(name):
            if call in hidden or not lift.arguments or (defines_it and self.is_in_a_definition(call)):
                continue
            missing = {key: code for key, code in lift.arguments.items() if key not in [k.arg for k in call.keywords]}
            if len(call.args) > len(lift.places) or not missing:  # the model has seen the new signature
                continue
            if self.source_of(call).count("(") == 1 and not any(isinstance(one, ast.Starred) for one in call.args):
                starts = [self.span(one)[0] for one in call.args]
                edits += [(at, at, f"{place}=") for place, at in zip(lift.places, starts, strict=False)]
            edits.append(self.further_arguments(call, ", ".join(f"{key}={code}" for key, code in missing.items())))
        return _renamed(self.edited(edits), name, lift.name)


def _defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def _renamed(code: str, old: str, new: str) -> str:
    """Where it is defined, called or imported. A key or a label of the same spelling stays."""
    if old == new:
        return code
    cell = Cell(code)
    texts = [node for node in ast.walk(cell.tree) if isinstance(node, ast.JoinedStr)]
    hidden = {node for text in texts for node in ast.walk(text)}
    edits = [
        (*cell.span(node), new)
        for node in ast.walk(cell.tree)
        if isinstance(node, ast.Name) and node.id == old and node not in hidden
    ]
    code = re.sub(rf"(?m)^def {old}\b", f"def {new}", cell.edited(edits))
    return re.sub(rf"\bfrom sandbox\.{old} import {old}\b", f"from sandbox.{new} import {new}", code)


def with_own_name(code: str, tools: Sequence[str], is_known: Callable[[str], bool]) -> str:
    """Mends a cell that defines one tool, never calls it, and answers with a call of nearly that name."""
    cell = Cell(code)
    match cell.tree.body[-1:], tools:
        case [ast.Expr(ast.Call(ast.Name("final_answer"), [ast.Call(ast.Name(called) as name)]))], [tool]:
            is_unknown = (
                len(re.findall(rf"\b{called}\b", code)) == 1 and not name_fault(called) and not is_known(called)
            )
            if is_unknown and not cell.calls_of(tool) and difflib.get_close_matches(called, [tool], cutoff=0.7):
                return cell.edited([(*cell.span(name), tool)])
    return code


def arguments_of(tool: ast.FunctionDef | ast.AsyncFunctionDef, call: ast.Call) -> dict[str, ast.expr] | None:
    """By parameter. None if the call spreads a list or a dict, or has too many."""
    places = [one.arg for one in [*tool.args.posonlyargs, *tool.args.args]]
    named = {one.arg: one.value for one in call.keywords if one.arg}
    is_spread = len(named) < len(call.keywords) or any(isinstance(one, ast.Starred) for one in call.args)
    return None if is_spread or len(call.args) > len(places) else dict(zip(places, call.args, strict=False)) | named


def value_passed(argument: ast.expr, pieces: Sequence[Value]) -> Value | None:
    """The one piece of the request that the argument spells."""
    held: object = date_in(argument)
    with contextlib.suppress(ValueError, TypeError):
        held = held or ast.literal_eval(argument)
    same = [one for one in pieces if held in (one.value, str(one.value)) and not isinstance(held, bool)]
    return same[0] if len(same) == 1 else None


def literal_for(value: str | float | date, like: ast.expr | None = None) -> str:
    """In the form of the argument whose place it takes."""
    if isinstance(value, date) and isinstance(like, ast.Call):
        return f"{ast.unparse(like.func)}({value.year}, {value.month}, {value.day})"
    if isinstance(value, int | float) and not isinstance(getattr(like, "value", None), str):
        return repr(value)
    text = repr(str(value))
    return text if '"' in text else f'"{text[1:-1]}"'


def as_called(source: str, name: str, cells: Sequence[str]) -> str:
    """The tool with the constants of its one call in place of its parameters, so that a check sees what is compared."""
    calls, module = Cell("\n".join(cells)).calls_of(name), ast.parse(source)
    tool = next((one for one in module.body if isinstance(one, ast.FunctionDef) and one.name == name), None)
    if not tool or len(calls) != 1:
        return source
    bound = list(names_bound_in(tool))
    constants = {
        parameter: node
        for parameter, node in (arguments_of(tool, calls[0]) or {}).items()
        if (isinstance(node, ast.Constant) or date_in(node)) and bound.count(parameter) == 1
    }

    class Inliner(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return constants.get(node.id, node)

        def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
            return node  # not every text can stand inside the braces

    tool.body = [Inliner().visit(statement) for statement in tool.body]
    return ast.unparse(module) if constants else source
