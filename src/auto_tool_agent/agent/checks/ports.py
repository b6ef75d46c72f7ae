"""Finds code that takes a firewall rule for a single port, or for all of them.

It reads the code and not the rows, so it holds for plain boto3 too, and for a range that is opened only after the
recipe was kept. It looks at all of the code at once, so an equality beside a range test passes.
"""

import ast
import re
from collections.abc import Collection, Iterator, Sequence

from auto_tool_agent.intent.reading import Intent

REMEDY = "With rows of read_aws, use row.allows(port), or row.is_public(port) for a port open to the internet."

_KEYS = {"FromPort", "ToPort"}
_BOUNDS = {"None", "-1", "0", "1", "65535"}
_ORDERS, _EQUALITIES = (ast.Lt, ast.LtE, ast.Gt, ast.GtE), (ast.Eq, ast.NotEq, ast.In, ast.NotIn)
# An ICMP rule keeps a type in FromPort, which is rightly tested for equality.
_KNOWS_BETTER = re.compile(r"\.(allows|is_public)\(|icmp")
_KNOWS_ALL_TRAFFIC = re.compile(r"IpProtocol|65535|-1\b")


def missed_rules(codes: Sequence[str], intent: Intent) -> str:
    """Says which rules the code would miss. Empty if none."""
    code = "\n".join(codes)
    if _KNOWS_BETTER.search(code) or intent.names_a_port_field:
        return ""
    if not re.search(r"(From|To)Port|permission\.(from|to)-port", code):
        is_mistaken = "CidrIp" in code and intent.names_a_port
        return "It tests where a rule lets traffic in from, and never its port." * is_mistaken
    nodes = [node for one in codes for node in ast.walk(ast.parse(one))]
    names = set(_port_variables(nodes))
    if not any(_tests_a_range(node, names) for node in nodes):
        is_mistaken = any(_tests_one_port(node, names) for node in nodes)
        return "It tests a rule's port for equality, so it misses ranges, and rules for all traffic." * is_mistaken
    # This listing gives such rules the range -1 to -1, so a test of the range does not raise.
    is_silent = "security_group_rules" in code and any(isinstance(one, ast.Compare) and one.ops[1:] for one in nodes)
    if (is_silent or any(_skips_portless(node, names) for node in nodes)) and not _KNOWS_ALL_TRAFFIC.search(code):
        return "It misses the rules for all traffic, whose IpProtocol is '-1' and which have no ports."
    return ""


def _port_variables(nodes: Sequence[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Assign | ast.NamedExpr) and _is_port(node.value, ()):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from (one.id for target in targets for one in _items(target) if isinstance(one, ast.Name))


def _is_port(node: ast.AST, names: Collection[str]) -> bool:
    match node:
        case ast.Subscript(slice=ast.Constant(key)) | ast.Call(ast.Attribute(attr="get"), [ast.Constant(key), *_]):
            return key in _KEYS
        case ast.Name(name):
            return name in names
        case ast.Call(ast.Name("int" | "str"), parts) | ast.BoolOp(values=parts) | ast.Tuple(parts) | ast.List(parts):
            return any(_is_port(part, names) for part in parts)
        case ast.NamedExpr(value=inner) | ast.IfExp(body=inner) | ast.BinOp(left=inner):
            return _is_port(inner, names)
    return False


def _tests_a_range(node: ast.AST, names: Collection[str]) -> bool:
    match node:
        case ast.Compare(left, tests, others) if any(isinstance(test, _ORDERS) for test in tests):
            return len(tests) > 1 or any(_is_port(side, names) for side in (left, *others))
        case ast.Call(ast.Name(function), arguments) if function not in ("int", "str", "print"):
            return any(_is_port(argument, names) for argument in arguments)  # range, or a function of the code's own
    return False


def _tests_one_port(node: ast.AST, names: Collection[str]) -> bool:
    match node:
        case ast.Compare(left, [test], [right]) if isinstance(test, _EQUALITIES):
            others = [side for side in (left, right) if not _is_port(side, names)]
            return len(others) == 1 and not set(map(ast.unparse, _items(others[0]))) <= _BOUNDS
        case ast.Constant("ip-permission.from-port" | "ip-permission.to-port"):  # EC2's filters match exactly too
            return True
    return False


def _skips_portless(node: ast.AST, names: Collection[str]) -> bool:
    """Whether a guard or a default keeps a rule with no ports from raising, and so drops it."""
    match node:
        case ast.Call(ast.Attribute(attr="get"), [ast.Constant("ToPort"), ast.Constant(0)]):
            return True
        case ast.BoolOp(ast.And(), parts) if any(_tests_a_range(part, names) for part in parts):
            return any(_is_port(part, names) or _requires_a_port(part, names) for part in parts)
    return False


def _requires_a_port(node: ast.AST, names: Collection[str]) -> bool:
    match node:
        case ast.Compare(ast.Constant(key), [ast.In()]):
            return key in _KEYS
        case ast.Compare(left, [ast.IsNot()]):
            return _is_port(left, names)
    return False


def _items(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.Tuple | ast.List | ast.Set) else [node]
