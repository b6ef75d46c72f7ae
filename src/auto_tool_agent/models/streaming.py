"""Reading one streamed reply before a deadline."""

import time
from collections.abc import Iterable, Iterator
from contextvars import copy_context
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import TIMEOUT_MAX, Event, Thread
from typing import Any, TypeVar

from langchain_core.messages import AIMessage
from langchain_core.messages.ai import UsageMetadata, add_usage

from auto_tool_agent.models.calls import CallPieces
from auto_tool_agent.models.catalog import Usage

T = TypeVar("T")

# Code and data take more tokens than prose, and a limit is better met early than late.
_CHARACTERS_A_TOKEN = 3
_FINISH_FIELDS = ("normalized_finish_reason", "finish_reason", "stop_reason", "stopReason", "done_reason")
_PROVIDER_FIELDS = ("thinking_blocks", "reasoning_items", "reasoning_content", "thought_signatures", "extra_content")


class OutOfTime(Exception):
    pass


def until(deadline: float, items: Iterable[T]) -> Iterator[T | Exception]:
    """The items, and last the error that ended them, if any. Raises OutOfTime at the `time.monotonic` deadline.

    A thread reads them, because a socket's time-out starts again with every byte that a server drips.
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

    Thread(target=copy_context().run, args=(read,), name="model reply", daemon=True).start()
    try:
        while (left := deadline - time.monotonic()) > 0:
            item = queue.get(timeout=min(left, TIMEOUT_MAX))
            if item is None:
                return
            yield item
        raise OutOfTime
    except Empty:
        raise OutOfTime from None
    finally:
        unwanted.set()


@dataclass
class Received:
    """The chunks of one reply so far."""

    pieces: list[str] = field(default_factory=list)
    finish_reason: str = ""
    served_by: str = ""
    counted: UsageMetadata | None = None
    calls: CallPieces = field(default_factory=CallPieces)
    provider_fields: dict[str, Any] = field(default_factory=dict)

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
