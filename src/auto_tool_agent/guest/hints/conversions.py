"""Hints for dates, numbers and texts that were taken for each other."""

import ast
import re
from datetime import date, datetime

from auto_tool_agent.guest.hints.scene import UNKNOWN, Scene
from auto_tool_agent.guest.hints.wording import code, it_is

_MIXED = re.compile(r"not supported between|unsupported operand|can't compare|can only concatenate")
_NO_NUMBER = re.compile(r"invalid literal for int\(\)|could not convert string to float|^(int|float)\(\) argument must")
_DATE = r"\b(?:datetime\.)?(datetime|date|Timestamp)\b"


def mixed_dates(scene: Scene) -> str:
    message = scene.message
    if not isinstance(scene.error, TypeError):
        return ""
    if "naive" in message and "aware" in message:
        naive = (node for node, value in scene.parts() if isinstance(value, datetime) and value.tzinfo is None)
        return (
            "One time has a time zone and the other has none. Write datetime.now(timezone.utc) for now, "
            f"and {code(next(naive, None))}.replace(tzinfo=timezone.utc) for a time that has none."
        )
    if not _MIXED.search(message):
        return ""
    kinds = set(re.findall(_DATE, message))
    if {"date", "datetime"} <= kinds:
        moment = next((node for node, value in scene.parts() if isinstance(value, datetime)), None)
        return f"One is a date and the other a datetime. Call .date() on the datetime: {code(moment)}.date()"
    operands = [scene.node.left, scene.node.right] if isinstance(scene.node, ast.BinOp) else []
    operands = [scene.node.left, *scene.node.comparators] if isinstance(scene.node, ast.Compare) else operands
    text = next((node for node in operands if isinstance(scene.value(node), str)), None)
    shown = f"{it_is(text, scene.value(text))} " if text and not isinstance(text, ast.Constant) else ""
    if "'str'" in message and (kinds or "timedelta" in message):
        kind = "date" if kinds == {"date"} else "datetime"
        is_aware = any(isinstance(value, datetime) and value.tzinfo for _, value in scene.parts())
        zone = ".astimezone(timezone.utc)" * is_aware
        return f"{shown}Turn the text into a {kind} first: {kind}.fromisoformat({code(text)}){zone}"
    if shown and re.search(r"\b(int|float)\b", message):
        return f"{shown}To use it as a number, write float({code(text)})."
    nothing = next((node for node in operands if scene.value(node) is None), None)
    return f"{it_is(nothing, None)} Check for None first." if nothing else ""


def date_taken_for_text(scene: Scene) -> str:
    if not (isinstance(scene.error, TypeError) and re.match(r"(strptime|fromisoformat)\b.*must be str", scene.message)):
        return ""
    argument = _argument_of(scene, "strptime", "fromisoformat")
    value = scene.value(argument)
    if isinstance(value, date):
        return f"{it_is(argument, value)} It needs no parsing: use it as it is."
    if value is UNKNOWN:
        return "That value is not a text. If it is a date already, use it as it is."
    return f"{it_is(argument, value)} Only a text can be parsed."


def not_a_number(scene: Scene) -> str:
    if not (isinstance(scene.error, ValueError | TypeError) and _NO_NUMBER.search(scene.message)):
        return ""
    argument = _argument_of(scene, "int", "float")
    if argument is None:
        return ""
    if isinstance(scene.error, TypeError):
        if "NoneType" in scene.message:
            return f"{it_is(argument, None)} Leave out the values that are None before you convert."
        return "" if (value := scene.value(argument)) is UNKNOWN else f"{it_is(argument, value)} It is no number."
    text, name = scene.message.partition(": ")[2].strip("'\"").strip(), code(argument)
    if not text:
        return f"{name} is an empty text. Leave out the empty values before you convert."
    if re.fullmatch(r"-?\d*\.\d+", text):
        return f"{name} has decimals. Write float({name})."
    if re.fullmatch(r"[^\w]{0,3}\d[\d,. ]*[^\d]{0,4}", text):
        return f"{name} has more than digits. Remove its unit and thousands marks, and make a decimal comma a point."
    return f"{name} is no number. It may be a header, or the wrong field: print a whole row to see."


def _argument_of(scene: Scene, *functions: str) -> ast.expr | None:
    calls = (node for node in ast.walk(scene.node) if isinstance(node, ast.Call) and node.args)
    return next((call.args[0] for call in calls if ast.unparse(call.func).rpartition(".")[2] in functions), None)
