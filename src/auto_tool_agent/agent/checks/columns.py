"""Tells an answer or a column that is empty because the data is, from one that rests on a wrong key or spelling."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence


def is_read_soundly(column: str, code: Sequence[str], records: Collection[Collection[str]], shown: str) -> bool:
    """`records` holds the keys of each kind of record in the run's sources."""
    tree = ast.parse("\n".join(code))
    if not (values := list(_values_under(column, tree))):
        return _is_selected(column, tree, records)
    nodes = list(_behind(values, tree))
    reads = [read for node in nodes if (read := _key_read(node))]
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    if not reads or any(_is_miscased(text, shown) for text in texts if text.strip()):
        return False
    # A wrong key raises, unless it is read with `get` or the error is caught.
    is_caught = any(isinstance(node, ast.ExceptHandler) and _catches_keys(node) for node in ast.walk(tree))
    quiet = [(holder, key) for holder, key, raises in reads if is_caught or not raises]
    if not quiet:
        return not any(map(_is_a_lookup, nodes))
    beside = _keys_by_holder(tree)
    return all(_exists(key, holder, beside[holder], records, shown) for holder, key in quiet)


def unknown_key(code: Sequence[str], records: Collection[Collection[str]], are_all_rows: bool) -> str | None:
    """One that the code reads with `get` from each row of a loop, and that such rows lack.

    A record is known by the other keys that are read from it, unless the sources hold nothing but flat rows.
    """
    tree = ast.parse("\n".join(code))
    beside, own = _keys_by_holder(tree), set(_keys_written(tree))
    rows = {ast.unparse(node.target) for node in ast.walk(tree) if isinstance(node, ast.For | ast.comprehension)}
    for holder, key, raises in filter(None, map(_key_read, ast.walk(tree))):
        others = beside[holder] - {key}
        fitting = [record for record in records if (others or are_all_rows) and others.issubset(record)]
        is_free = raises or key in own or holder not in rows or "tag" in holder.lower()
        if fitting and not is_free and not any(key in one for one in fitting):
            return key
    return None


def misspelt_value(code: Sequence[str], shown: str) -> tuple[str, str] | None:
    """A key, and a value of it that was shown, where the code asks for "High" or "production" in place of "prod"."""
    tree = ast.parse("\n".join(code))
    held = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}
    for node in ast.walk(tree):
        match node:
            case ast.Compare(left, [ast.Eq() | ast.NotEq()], [ast.Constant(str(value))]) if read := _key_read(left):
                lists = re.findall(rf"'{re.escape(read[1])}'(?::|[\])] is) ((?:'[^']*'(?: or )?)+)", shown)
                seen = re.findall(r"'([^']*)'", " ".join(lists))
                if held.isdisjoint(seen) and (meant := next((one for one in seen if _are_alike(value, one)), None)):
                    return read[1], meant
    return None


def _is_selected(column: str, tree: ast.AST, records: Collection[Collection[str]]) -> bool:
    """Whether it is a source's own column, as in `frame[["id", "owner"]]`. A join that matches nothing empties one."""
    if any(getattr(node, "attr", "") in ("merge", "join", "reindex", "concat") for node in ast.walk(tree)):
        return False
    pairs = [zip(node.keys, node.values, strict=True) for node in ast.walk(tree) if isinstance(node, ast.Dict)]
    renamed = {getattr(old, "value", "") for pair in pairs for old, new in pair if getattr(new, "value", "") == column}
    return any(name in record for name in (column, *renamed) for record in records)


def _are_alike(first: str, second: str) -> bool:
    short, long = sorted([first.lower(), second.lower()], key=len)
    return short == long or (long.isalpha() and len(short) > 2 and long.startswith(short))


def _keys_by_holder(tree: ast.AST) -> dict[str, set[str]]:
    keys: dict[str, set[str]] = defaultdict(set)
    for holder, key, _ in filter(None, map(_key_read, ast.walk(tree))):
        keys[holder].add(key)
    return keys


def _keys_written(tree: ast.AST) -> Iterator[object]:
    """Those of the dicts that the code makes itself."""
    for node in ast.walk(tree):
        match node:
            case ast.Dict(keys):
                yield from (getattr(key, "value", None) for key in keys)
            case ast.Subscript(slice=ast.Constant(key), ctx=ast.Store()):
                yield key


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
            case ast.keyword(arg, value) if arg == column:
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
