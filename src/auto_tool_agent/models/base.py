"""The model seam: what the loop needs of a model, and the messages and attachments that they exchange."""

import ast
import base64
import json
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.events import Emit

MAX_MEGABYTES = 20

_MEDIA_TYPES = {
    **{f".{name}": f"image/{name}" for name in ("png", "jpeg", "gif", "webp")},
    **{f".{name}": f"audio/{name}" for name in ("wav", "mp3", "flac", "ogg", "aac")},
    **{f".{name}": f"video/{name}" for name in ("mp4", "mpeg", "webm")},
    ".jpg": "image/jpeg",
    ".mov": "video/quicktime",
    ".pdf": "application/pdf",
}


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    data: str = field(repr=False)
    """In Base64."""

    @property
    def kind(self) -> str:
        """One of image, audio, video and pdf."""
        return self.media_type.removeprefix("application/").partition("/")[0]

    def block(self) -> dict[str, Any]:
        """As a part of a message, in OpenAI's form. litellm turns it into each other provider's."""
        url = f"data:{self.media_type};base64,{self.data}"
        if self.kind == "pdf":
            return {"type": "file", "file": {"filename": self.name, "file_data": url}}
        if self.kind == "audio":
            audio = {"data": self.data, "format": self.media_type.removeprefix("audio/")}
            return {"type": "input_audio", "input_audio": audio}
        return {"type": f"{self.kind}_url", f"{self.kind}_url": {"url": url}}


def read_attachments(paths: Sequence[Path]) -> tuple[Attachment, ...]:
    attachments, room = [], MAX_MEGABYTES * 2**20
    for path in paths:
        if (media_type := _MEDIA_TYPES.get(path.suffix.lower())) is None:
            raise UsageError(
                f"--attach takes {', '.join(sorted(_MEDIA_TYPES))}, and not {path}. "
                "Name any other file in the request, and code will read it."
            )
        try:
            with path.open("rb") as file:
                data = file.read(room + 1)
        except OSError as error:
            raise UsageError(f"Cannot attach {path}: {error.strerror}. Check its path and its mode.") from error
        if not data:
            raise UsageError(f"Cannot attach {path}: it is empty. Check the file.")
        if (room := room - len(data)) < 0:
            raise UsageError(f"With {path}, the attachments exceed {MAX_MEGABYTES} MB. Attach fewer or smaller files.")
        name = path.name.encode(errors="replace").decode()
        attachments.append(Attachment(name, media_type, base64.b64encode(data).decode()))
    return tuple(attachments)


def check_supported(attachments: Sequence[Attachment], model: str, takes: Collection[str]) -> None:
    for attachment in attachments:
        if attachment.kind not in takes:
            raise UsageError(
                f"{model} takes no {attachment.kind} input, so {attachment.name} cannot be attached. "
                f"It takes {', '.join(['text', *sorted(takes)]) if takes else 'only text'}. Choose another --model."
            )


@dataclass(frozen=True)
class Function:
    """What a model may call through its provider's function calling."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON Schema."""


@dataclass(frozen=True)
class FunctionCall:
    id: str
    name: str
    arguments: Mapping[str, Any]
    fault: str = ""
    """Why the arguments could not be read, as the end of a sentence about them."""


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    attachments: Sequence[Attachment] = ()
    calls: Sequence[FunctionCall] = ()
    provider_fields: Mapping[str, Any] = field(default_factory=dict)
    call_id: str = ""
    """The call to which a tool message replies."""

    @property
    def characters(self) -> int:
        return len(self.text) + sum(len(call.name) + len(str(call.arguments)) for call in self.calls)


@dataclass(frozen=True)
class Reply:
    text: str
    truncated: bool
    """The reply stopped at the token limit."""
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    """None when the model's price is unknown."""
    calls: Sequence[FunctionCall] = ()
    provider_fields: Mapping[str, Any] = field(default_factory=dict)
    """Signed reasoning, which must go back with the calls as it came."""
    log_probabilities: Sequence[float] = ()
    """Under a grammar, how likely the model would have found each token without it."""


class ContextOverflow(AgentError):
    """The messages do not fit the model's context."""


class Model(Protocol):
    name: str
    """As shown to the user: PROVIDER/NAME."""
    context_tokens: int
    embedded: bool
    """The small model that this product runs, in this process or behind `model serve`."""
    takes: frozenset[str] | None
    """The kinds of attachment that it reads; None if they are not known."""
    requests: int
    """Requests sent so far, retries and failures included."""

    def reply(
        self,
        messages: Sequence[Message],
        *,
        emit: Emit,
        seconds: float,
        max_tokens: int | None = None,
        temperature: float = 0.0,
        grammar: str = "",
        functions: Sequence[Function] = (),
        is_aside: bool = False,
    ) -> Reply:
        """Streams one reply as `TextStreamed` events, within `seconds`, retries included.

        The embedded model alone is held to the `grammar`. It reads a request that `is_aside` from the loop's in a
        slot of its own, so that the loop's prompt stays in its cache.
        """
        ...


def read_call(name: str, arguments: str, call_id: str = "") -> FunctionCall:
    try:
        value = _parsed(arguments.strip() or "{}")
        value = _parsed(value) if isinstance(value, str) else value  # some models encode twice
        # What goes back to the provider must be strict JSON in UTF-8.
        value = json.loads(json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="replace"))
    except (ValueError, TypeError, RecursionError) as error:
        return FunctionCall(call_id, name, {}, fault=f"are not valid JSON ({error})")
    if value is not None and not isinstance(value, dict):
        return FunctionCall(call_id, name, {}, fault="are not a JSON object")
    return FunctionCall(call_id, name, value or {})


def _parsed(text: str) -> Any:
    """Allows raw line ends in a string, and Python's spelling: single quotes, True, a trailing comma."""
    try:
        return json.loads(text, strict=False)
    except ValueError as error:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(text)
        except (SyntaxError, ValueError, MemoryError):
            raise error from None
