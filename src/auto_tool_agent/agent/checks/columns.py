"""Tells a column that is empty because the data is, from one that was read from a key which the data lacks."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence


def is_read_soundly(column: str, code: Sequence[str], records: Collection[Collection[str]], shown: str) -> bool:
    """`records` holds the keys of each kind of record in the run's sources."""
    tree = ast.parse("\n".join(code))
    nodes = list(_behind(list(_values_under(column, tree)), tree))
    reads = [read for node in nodes if (read := _key_read(node))]
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    if not reads or any(_is_miscased(text, shown) for text in texts if text.strip()):
        return False
    # A wrong key raises, unless it is read with `get` or the error is caught.
    is_caught = any(isinstance(node, ast.ExceptHandler) and _catches_keys(node) for node in ast.walk(tree))
    quiet = [(holder, key) for holder, key, raises in reads if is_caught or not raises]
    if not quiet:
        return not any(map(_is_a_lookup, nodes))
    beside: dict[str, set[str]] = defaultdict(set)
    for holder, key, _ in filter(None, map(_key_read, ast.walk(tree))):
        beside[holder].add(key)
    return all(_exists(key, holder, beside[holder], records, shown) for holder, key in quiet)


def _exists(key: str, holder: str, beside: set[str], records: Collection[Collection[str]], shown: str) -> bool:
    """It must be in the kind of record that has most of the other keys which the code reads from the same thing."""
    if "tag" in holder.lower() or re.search(rf"""["']{re.escape(key)}["']: (None|null|''|"")""", shown):
        return True  # a tag may have any name
    fits = [(len((beside - {key}).intersection(record)), key in record) for record in records]
    return max(fits, default=(0, False))[1]


def _values_under(column: str, tree: ast.AST) -> Iterator[ast.expr]:
    for node in ast.walk(tree):
        match node:
            case ast.Dict(keys, values):
                yield from (one for key, one in zip(keys, values, strict=True) if getattr(key, "value", None) == column)
            case ast.Assign([ast.Subscript(slice=ast.Constant(key))], value) if key == column:
                yield value
            case ast.DictComp(value=value):
                if any(getattr(one, "value", None) == column for one in ast.walk(node)):
                    yield value


def _behind(values: list[ast.expr], tree: ast.AST) -> Iterator[ast.AST]:
    """All parts of these expressions, and of those that are assigned to the names in them."""
    assigned: dict[str, list[ast.expr]] = defaultdict(list)
    for node in ast.walk(tree):
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.NamedExpr(ast.Name(name), value):
                assigned[name].append(value)
            case ast.FunctionDef(name):
                assigned[name] += [one.value for one in ast.walk(node) if isinstance(one, ast.Return) and one.value]
    while values:
        for node in ast.walk(values.pop()):
            values += assigned.pop(node.id, []) if isinstance(node, ast.Name) else []
            yield node


def _key_read(node: ast.AST) -> tuple[str, str, bool] | None:
    """What it is read from, the key, and whether a wrong one raises."""
    match node:
        case ast.Subscript(holder, ast.Constant(str(key)), ast.Load()):
            return ast.unparse(holder), key, True
        case ast.Call(ast.Attribute(holder, "get"), [ast.Constant(str(key)), *_]) if "://" not in key:
            return ast.unparse(holder), key, False
    return None


def _is_a_lookup(node: ast.AST) -> bool:
    """As `owners.get(row["id"])`, which is empty throughout if the two sides of a join do not match."""
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "get" and not _key_read(node)


def _is_miscased(text: str, shown: str) -> bool:
    spellings = re.findall(rf"""["']({re.escape(text)})["']""", shown, re.I)
    return bool(spellings) and text not in spellings


def _catches_keys(handler: ast.ExceptHandler) -> bool:
    return not handler.type or bool(re.search(r"\b(KeyError|LookupError|Exception)\b", ast.unparse(handler.type)))
