"""What a tool's signature says of its parameters. No annotation is evaluated."""

import ast
import contextlib
from dataclasses import dataclass

from auto_tool_agent.library.version import Version


@dataclass(frozen=True)
class Parameter:
    annotation: ast.expr | None
    is_required: bool = False
    is_positional: bool = False
    default: ast.expr | None = None


def parameters_of(tool: Version) -> dict[str, Parameter]:
    if tool.function is None:
        return {}
    signature = tool.function.args
    ordered = [*signature.posonlyargs, *signature.args]
    defaults = [*[None] * (len(ordered) - len(signature.defaults)), *signature.defaults, *signature.kw_defaults]
    parameters = {}
    for argument, default in zip([*ordered, *signature.kwonlyargs], defaults, strict=True):
        is_positional = argument in signature.posonlyargs
        annotation = argument.annotation or _type_of(default)
        parameters[argument.arg] = Parameter(annotation, default is None or is_positional, is_positional, default)
    return parameters


def other_parameters_of(tool: Version) -> Parameter | None:
    """Its `**others`, if it has them."""
    others = tool.function and tool.function.args.kwarg
    return Parameter(others.annotation) if others else None


def alternatives(annotation: ast.expr | None) -> list[tuple[str, list[ast.expr]]]:
    """Each type of a union as its bare name in lower case, with what stands in its brackets."""
    match annotation:
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            return alternatives(left) + alternatives(right)
        case ast.Constant(value=None):
            return [("none", [])]
        case ast.Constant(value=str(quoted)):
            with contextlib.suppress(SyntaxError):
                return alternatives(ast.parse(quoted, mode="eval").body)
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return [(name.lower(), [])]
        case ast.Subscript(value=ast.Name(id=name) | ast.Attribute(attr=name), slice=inside):
            parts = inside.elts if isinstance(inside, ast.Tuple) else [inside]
            unions = {"Union": parts, "Optional": [*parts, ast.Constant(None)], "Annotated": parts[:1]}
            if name in unions:
                return [alternative for part in unions[name] for alternative in alternatives(part)]
            return [(name.lower(), parts)]
    return [("any", [])]


def item_annotations(kind: str, parts: list[ast.expr], count: int) -> list[ast.expr | None]:
    """Those of a collection's items."""
    return [*parts] if is_fixed_tuple(kind, parts) else [parts[0] if parts else None] * count


def is_fixed_tuple(kind: str, parts: list[ast.expr]) -> bool:
    return kind == "tuple" and bool(parts) and ast.unparse(parts[-1]) != "..."


def _type_of(default: ast.expr | None) -> ast.expr | None:
    if isinstance(default, ast.Call):  # such as Path("data")
        return default.func
    with contextlib.suppress(ValueError, TypeError):
        if default and (value := ast.literal_eval(default)) is not None:
            return ast.Name(type(value).__name__)
    return None
