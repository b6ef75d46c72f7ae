"""Serves a file that a run made. It is a stranger's, so it is never a page of this origin."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from fastapi import HTTPException
from fastapi.responses import StreamingResponse

_PICTURES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}
# An SVG chart is drawn with inline styles.
_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"


def picture_type(path: Path | str) -> str | None:
    return _PICTURES.get(Path(path).suffix.lower())


def attachment(pieces: Iterator[bytes], name: str, media_type: str = "application/octet-stream") -> StreamingResponse:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}"
    headers = {"content-disposition": disposition, "content-security-policy": _POLICY}
    return StreamingResponse(pieces, headers=headers, media_type=media_type)


def made_file(path: Path, for_img: bool) -> StreamingResponse:
    try:
        file = _open_without_links(path)
    except OSError:
        raise HTTPException(404, f"{path} is gone, or is not a plain file. A link is never followed.") from None
    picture = picture_type(path) if for_img else None
    return attachment(_pieces(file), path.name, picture or "application/octet-stream")


def _open_without_links(path: Path) -> BinaryIO:
    """A report's paths are real ones, but written code may since have swapped any part of one for a link."""
    passing = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
    folder = os.open(path.anchor, passing)
    try:
        for name in path.parts[1:-1]:
            outer, folder = folder, os.open(name, passing, dir_fd=folder)
            os.close(outer)
        descriptor = os.open(path.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    finally:
        os.close(folder)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError("It is not a plain file.")
    return os.fdopen(descriptor, "rb")


def _pieces(file: BinaryIO) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(1 << 18), b"")
