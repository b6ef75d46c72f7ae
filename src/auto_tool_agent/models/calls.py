"""Function calls on the wire: put together from a stream, and given names and ids that every provider takes."""

import json
import re
import uuid
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk

from auto_tool_agent.models.arguments import read_call
from auto_tool_agent.models.seam import Function, FunctionCall, Message

_VALID_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")


@dataclass
class _Growing:
    id: str = ""
    name: str = ""
    arguments: str = ""


class CallPieces:
    """LangChain's own sum of the pieces would complete JSON that stops halfway, and half a cell would run."""

    def __init__(self) -> None:
        self._calls: list[_Growing] = []
        self._at: dict[object, _Growing] = {}

    def __bool__(self) -> bool:
        return bool(self._calls)

    @property
    def characters(self) -> int:
        return sum(len(call.name) + len(call.arguments) for call in self._calls)

    def add(self, chunk: AIMessage) -> None:
        for piece in _pieces(chunk):
            call, name, its_id = self._at.get(piece.get("index")), piece["name"] or "", piece["id"] or ""
            # Some servers give every call the same index, or none.
            if call is None or (name and call.name and (not its_id or its_id != call.id)):
                call = self._at[piece.get("index")] = _Growing()
                self._calls.append(call)
            call.id, call.name = call.id or its_id, call.name or name
            call.arguments += piece["args"] or ""

    def calls(self, functions: Sequence[Function], before: Sequence[Message]) -> Iterator[FunctionCall]:
        """An id is replaced only if it is missing or taken: litellm keeps Gemini's thought signature in it."""
        names = {wire_name(function.name): function.name for function in functions}
        taken = {"", *(call.id for message in before for call in message.calls)}
        for call in self._calls:
            its_id = uuid.uuid4().hex[:9] if call.id in taken else call.id  # Mistral takes only this form
            taken.add(its_id)
            yield read_call(names.get(call.name, call.name), call.arguments, its_id)


def wire_name(name: str) -> str:
    """The checksum keeps `s3.list` apart from `s3_list`."""
    if _VALID_NAME.fullmatch(name):
        return name
    plain = re.sub(r"^[^A-Za-z]+", "", re.sub(r"\W", "_", name, flags=re.ASCII)) or "function"
    return f"{plain[:55]}_{zlib.crc32(name.encode(errors='replace')):08x}"


def declaration(function: Function) -> dict[str, Any]:
    """Bedrock refuses a blank description."""
    name = wire_name(function.name)
    declared = {"name": name, "description": function.description.strip() or name, "parameters": function.parameters}
    return {"type": "function", "function": json.loads(json.dumps(declared))}  # a copy, since litellm edits schemas


def _pieces(chunk: AIMessage) -> Iterable[Mapping[str, Any]]:
    if isinstance(chunk, AIMessageChunk):
        return chunk.tool_call_chunks
    if not isinstance(chunk, AIMessage):
        return []
    # A model that cannot stream gives one whole message.
    return [*({**call, "args": json.dumps(call["args"])} for call in chunk.tool_calls), *chunk.invalid_tool_calls]
