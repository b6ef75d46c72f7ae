"""One streamed reply: reading it before a deadline, adding up its chunks, and the names that functions go by in it."""

import json
import re
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextvars import Context
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import TIMEOUT_MAX, Event, Thread
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.ai import UsageMetadata, add_usage

from auto_tool_agent.models.base import Function, FunctionCall, Message, read_call
from auto_tool_agent.models.catalog import Usage

_VALID_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")
T = TypeVar("T")

# Code and data take more tokens than prose, and a limit is better met early than late.
_CHARACTERS_A_TOKEN = 3
_FINISH_FIELDS = ("normalized_finish_reason", "finish_reason", "stop_reason", "stopReason", "done_reason")
_PROVIDER_FIELDS = ("thinking_blocks", "reasoning_items", "reasoning_content", "thought_signatures", "extra_content")


class DeadlineExceeded(Exception):
    pass


def read_until(deadline: float, items: Iterable[T], context: Context) -> Iterator[T | Exception]:
    """The items, and last the error that ended them, if any. Raises at the `time.monotonic` deadline.

    A thread reads them in that context, because a socket's time-out starts again with every byte that a server drips.
    """
    queue: SimpleQueue[T | Exception | None] = SimpleQueue()
    unwanted = Event()

    def read() -> None:
        try:
            for item in items:
                if unwanted.is_set():
                    break
                queue.put(item)
        except Exception as error:
            queue.put(error)
        finally:
            queue.put(None)

    Thread(target=context.run, args=(read,), name="model reply", daemon=True).start()
    try:
        while (left := deadline - time.monotonic()) > 0:
            item = queue.get(timeout=min(left, TIMEOUT_MAX))
            if item is None:
                return
            yield item
        raise DeadlineExceeded
    except Empty:
        raise DeadlineExceeded from None
    finally:
        unwanted.set()


@dataclass
class _PartialCall:
    id: str = ""
    name: str = ""
    arguments: str = ""


class CallChunks:
    """LangChain's own sum of the pieces would complete JSON that stops halfway, and half a cell would run."""

    def __init__(self) -> None:
        self._calls: list[_PartialCall] = []
        self._at: dict[object, _PartialCall] = {}

    def __bool__(self) -> bool:
        return bool(self._calls)

    @property
    def characters(self) -> int:
        return sum(len(call.name) + len(call.arguments) for call in self._calls)

    def add(self, chunk: AIMessage) -> None:
        for piece in _pieces(chunk):
            call, name, call_id = self._at.get(piece.get("index")), piece["name"] or "", piece["id"] or ""
            # Some servers give every call the same index, or none.
            if call is None or (name and call.name and (not call_id or call_id != call.id)):
                call = self._at[piece.get("index")] = _PartialCall()
                self._calls.append(call)
            call.id, call.name = call.id or call_id, call.name or name
            call.arguments += piece["args"] or ""

    def calls(self, functions: Sequence[Function], before: Sequence[Message]) -> Iterator[FunctionCall]:
        """An id is replaced only if it is missing or taken: litellm keeps Gemini's thought signature in it."""
        names = {wire_name(function.name): function.name for function in functions}
        taken = {"", *(call.id for message in before for call in message.calls)}
        for call in self._calls:
            call_id = uuid.uuid4().hex[:9] if call.id in taken else call.id  # Mistral takes only this form
            taken.add(call_id)
            yield read_call(names.get(call.name, call.name), call.arguments, call_id)


@dataclass
class StreamedReply:
    """The chunks of one reply so far."""

    pieces: list[str] = field(default_factory=list)
    finish_reason: str = ""
    served_by: str = ""
    counted: UsageMetadata | None = None
    calls: CallChunks = field(default_factory=CallChunks)
    provider_fields: dict[str, Any] = field(default_factory=dict)
    log_probabilities: list[float] = field(default_factory=list)

    def add(self, chunk: AIMessage) -> str:
        """Returns the chunk's text, which leaves out the provider's reasoning blocks."""
        facts = chunk.response_metadata
        self.served_by = facts.get("model_name") or self.served_by
        if reason := next(filter(None, map(facts.get, _FINISH_FIELDS)), None):
            self.finish_reason = str(reason).lower()
        if counted := chunk.usage_metadata:
            # A count that includes the prompt is a running total, which some servers repeat in every chunk.
            self.counted = counted if counted["input_tokens"] else add_usage(self.counted, counted)
        self.calls.add(chunk)
        self.log_probabilities += [token["logprob"] for token in (facts.get("logprobs") or {}).get("content") or ()]
        nested = chunk.additional_kwargs.get("provider_specific_fields")
        signatures = nested.get("thought_signatures") if isinstance(nested, dict) else None
        given = {"thought_signatures": signatures, **chunk.additional_kwargs}
        for name in _PROVIDER_FIELDS:
            if more := given.get(name):
                self.provider_fields[name] = self.provider_fields[name] + more if name in self.provider_fields else more
        self.pieces.append(str(chunk.text))
        return self.pieces[-1]

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    @property
    def truncated(self) -> bool:
        return self.finish_reason in ("length", "max_tokens")

    @property
    def refused(self) -> bool:
        return self.finish_reason in ("content_filter", "refusal")

    def usage(self, prompt_characters: int) -> Usage:
        """The server's count, or else an estimate, so that limits on tokens still hold."""
        counted = self.counted or UsageMetadata(input_tokens=0, output_tokens=0, total_tokens=0)
        cache = counted.get("input_token_details", {})
        return Usage(
            input_tokens=counted["input_tokens"] or prompt_characters // _CHARACTERS_A_TOKEN + 1,
            output_tokens=counted["output_tokens"]
            or (len(self.text) + self.calls.characters) // _CHARACTERS_A_TOKEN + 1,
            cache_read_tokens=cache.get("cache_read", 0),
            cache_write_tokens=cache.get("cache_creation", 0),
            served_by=self.served_by,
        )


def _pieces(chunk: AIMessage) -> Iterable[Mapping[str, Any]]:
    if isinstance(chunk, AIMessageChunk):
        return chunk.tool_call_chunks
    if not isinstance(chunk, AIMessage):
        return []
    # A model that cannot stream gives one whole message.
    return [*({**call, "args": json.dumps(call["args"])} for call in chunk.tool_calls), *chunk.invalid_tool_calls]


def tool_schema(function: Function) -> dict[str, Any]:
    """Bedrock refuses a blank description."""
    name = wire_name(function.name)
    declared = {"name": name, "description": function.description.strip() or name, "parameters": function.parameters}
    return {"type": "function", "function": json.loads(json.dumps(declared))}  # a copy, since litellm edits schemas


def wire_name(name: str) -> str:
    """The checksum keeps `s3.list` apart from `s3_list`."""
    if _VALID_NAME.fullmatch(name):
        return name
    plain = re.sub(r"^[^A-Za-z]+", "", re.sub(r"\W", "_", name, flags=re.ASCII)) or "function"
    return f"{plain[:55]}_{zlib.crc32(name.encode(errors='replace')):08x}"
