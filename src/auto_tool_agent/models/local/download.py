"""Files from Hugging Face, resumed from the byte at which an earlier try stopped.

`hf_hub_download` throws an interrupted file away, so this uses the two steps beneath it.
"""

import hashlib
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, OfflineModeIsEnabled
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.events import Emit, Progress

_SECONDS_BETWEEN_EVENTS = 0.25


@dataclass
class ProgressMeter:
    """Counts bytes as `Progress` events, few enough to draw."""

    emit: Emit
    task: str
    total: int
    done: int = 0
    _quiet_until: float = 0.0

    def update(self, count: int) -> None:
        """Named as tqdm's method, which is what `huggingface_hub` calls."""
        self.done += count
        if self.done < self.total and time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_EVENTS
            self.emit(Progress(self.task, self.done, self.total))

    def finish(self) -> None:
        self.emit(Progress(self.task, self.total, self.total))


@dataclass(frozen=True)
class Download:
    repo: str
    file: str
    size: int
    etag: str
    """For a large file, its SHA-256."""
    path: Path

    @property
    def missing(self) -> int:
        return self.size - (self.path.stat().st_size if self.path.exists() else 0)


def plan(repo: str, files: Iterable[str], folder: Path) -> list[Download]:
    """Asks for each file's size and version, and downloads nothing."""
    downloads = []
    for file in files:
        with _explained(repo, file):
            about = get_hf_file_metadata(hf_hub_url(repo, file))
        if about.size is None or about.etag is None:
            raise AgentError(f"{constants.ENDPOINT} gave no size or version for {file}. Check HF_ENDPOINT and proxies.")
        # Named by version, so that the end of a new upload is never joined to the start of an old one.
        path = folder / hashlib.sha256(f"{file} {about.etag}".encode()).hexdigest()
        downloads.append(Download(repo, file, about.size, about.etag, path))
    return downloads


def fetch(downloads: Sequence[Download], emit: Emit) -> None:
    """Completes and verifies each file."""
    meter = ProgressMeter(emit, f"Downloading {downloads[0].repo}", sum(download.size for download in downloads))
    meter.update(meter.total - sum(download.missing for download in downloads))
    bar: Any = lambda **_: nullcontext(meter)  # noqa: E731
    for download in downloads:
        with _explained(download.repo, download.file), download.path.open("ab") as file:
            url = hf_hub_url(download.repo, download.file)
            http_get(
                url,
                file,
                resume_size=file.tell(),
                expected_size=download.size,
                headers=build_hf_headers(),
                tqdm_class=bar,
            )
        _verify(download)
    meter.finish()


def _verify(download: Download) -> None:
    if not re.fullmatch("[0-9a-f]{64}", download.etag):
        return
    with download.path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if digest != download.etag:
        download.path.unlink()
        raise AgentError(f"{download.repo}/{download.file} arrived damaged, and was deleted. Run the command again.")


@contextmanager
def _explained(repo: str, file: str) -> Iterator[None]:
    failed = f"Cannot download {repo}/{file} from {constants.ENDPOINT}"
    try:
        yield
    except OfflineModeIsEnabled as error:
        raise UsageError(f"{failed}: HF_HUB_OFFLINE is set. Unset it, or use --model local/PATH.gguf.") from error
    except HFValidationError as error:
        raise UsageError(f"{failed}: {error}") from error
    except HfHubHTTPError as error:
        status = error.response.status_code
        if status in (401, 403, 404):
            raise UsageError(
                f"{failed}: it is missing or refused (HTTP {status}). Check the name, which is no file here either. "
                "For a private or gated model, accept its licence and set HF_TOKEN."
            ) from error
        raise AgentError(f"{failed}: HTTP {status}. Try again later; the download resumes.") from error
    except httpx2.HTTPError as error:
        raise AgentError(
            f"{failed}: {str(error).rstrip('.') or 'no reply'}. "
            "Check the network and the proxy settings, then run the command again; the download resumes."
        ) from error
