"""What code does with each of its literals. A text that is harmless as a label goes stale as a row to look up."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from auto_tool_agent.intent.services import TAKE_A_SERVICE

Role = Literal["key", "heading", "setting", "label", "condition", "exclusion", "item"]
"""`row["key"]`, `{"heading": n}`, `sheet="setting"`, `"label" if x else y`, `x == "condition"`, `x != "exclusion"`,
and an item that is looped over or answered as it stands. An argument of a call counts as a condition."""

_TAKE_A_KEY = {"get", "pop", "setdefault", "itemgetter", "groupby", "sort_values", "get_paginator"}
_TAKE_SETTINGS = {*TAKE_A_SERVICE, "split", "rsplit", "partition", "removeprefix", "removesuffix"}
_SETTINGS = {"missing", "na_values", "text", "sheet", "sheet_name", "encoding", "workgroup"}
_TAKE_ITEMS = {"final_answer", "append", "extend", "add", "zip", "enumerate", "map", "len", "sum"}
_PASS_ON = {"set", "frozenset", "list", "tuple", "sorted", "dict"}
_LOOPS = (ast.For, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def constants_in(tree: ast.AST) -> Iterator[tuple[ast.Constant, str | float]]:
    """Every text and number, less docstrings."""
    notes = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and id(node) not in notes and type(node.value) in (str, int, float):
            yield node, node.value  # type: ignore[misc]


def roles_in(code: str) -> dict[str | float, set[Role]]:
    """A literal that is given a name has the roles of that name."""
    tree = ast.parse(code)
    uses, roles = _Uses(tree), defaultdict[str | float, set[Role]](set)
    for node, value in constants_in(tree):
        roles[value] |= uses.roles_of(node)
    return roles


class _Uses:
    def __init__(self, tree: ast.AST) -> None:
        self._parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        self._reads: dict[str, list[ast.Name]] = defaultdict(list)
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self._reads[node.id].append(node)
        self._of_names: dict[str, set[Role]] = {}

    def roles_of(self, node: ast.AST) -> set[Role]:
        match parent := self._parents[node]:
            case ast.Subscript(slice=key) if key is node:
                return {"key"}
            case ast.Dict(keys=keys) if node in keys:
                return {"heading"}
            case ast.Dict() if isinstance(node, ast.Constant) and self._is_in_a_loop(parent):
                return {"label" if role == "item" else role for role in self.roles_of(parent)}
            case ast.IfExp() | ast.BoolOp(op=ast.Or()) if isinstance(node, ast.Constant):
                return {"label" if role == "item" else role for role in self.roles_of(parent)}
            case ast.Tuple() if target := self._name_for(node, parent):
                return self._roles_of_name(target)
            case ast.List() | ast.Tuple() | ast.Set() | ast.Dict() | ast.Starred() | ast.JoinedStr():
                return self.roles_of(parent)
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                return self._roles_of_name(name)
            case ast.keyword(arg=name) if name in _SETTINGS:
                return {"setting"}
            case ast.keyword():
                return self._roles_as_argument(parent, self._parents[parent])
            case ast.Call():
                return self._roles_as_argument(node, parent)
            case ast.Attribute(attr="index"):  # an order to sort by
                return {"heading"}
            case ast.Compare(ops=[operator, *_]):
                return {"exclusion" if self._drops(parent, operator) else "condition"}
            case ast.arguments() | ast.BinOp() | ast.UnaryOp() | ast.MatchValue():
                return {"condition"}
        return {"item"}

    def _roles_as_argument(self, node: ast.AST, call: ast.AST) -> set[Role]:
        match call:
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=arguments):
                if name in _TAKE_A_KEY and isinstance(node, ast.Constant):
                    return {"key" if node in arguments[:1] or name == "itemgetter" else "label"}
                if name in _TAKE_SETTINGS and node in arguments:
                    return {"setting"}
                if name == "ne" or (name == "isin" and isinstance(self._parents[call], ast.UnaryOp)):
                    return {"exclusion"}
                if name in _PASS_ON:
                    return self.roles_of(call)
                if name in _TAKE_ITEMS:
                    return {"item"}
        return {"condition"}

    def _roles_of_name(self, name: str) -> set[Role]:
        if name not in self._of_names:
            self._of_names[name] = {"item"}  # for a name that is defined by itself
            self._of_names[name] = {role for read in self._reads[name] for role in self.roles_of(read)} or {"item"}
        return self._of_names[name]

    def _name_for(self, node: ast.AST, values: ast.Tuple) -> str | None:
        """As in `low, high = 1, 2`."""
        match self._parents[values]:
            case ast.Assign(targets=[ast.Tuple(elts=names)]) if len(names) == len(values.elts):
                return getattr(dict[ast.AST, ast.AST](zip(values.elts, names, strict=True))[node], "id", None)
        return None

    def _drops(self, comparison: ast.Compare, operator: ast.cmpop) -> bool:
        """Whether the rows that have the value are the ones left out."""
        match self._parents[comparison]:
            case ast.If(body=[ast.Continue()]) | ast.UnaryOp(op=ast.Not()):
                return isinstance(operator, ast.Eq | ast.In)
        return isinstance(operator, ast.NotEq | ast.NotIn)

    def _is_in_a_loop(self, node: ast.AST) -> bool:
        parent = self._parents.get(node)
        if parent is None or getattr(parent, "iter", None) is node:
            return False
        return isinstance(parent, _LOOPS) or self._is_in_a_loop(parent)
