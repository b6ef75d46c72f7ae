"""Images, audio, video and PDFs that go to the model with a request."""

import base64
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from auto_tool_agent.core.errors import UsageError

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
