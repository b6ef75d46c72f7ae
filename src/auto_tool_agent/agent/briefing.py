"""The facts that are gathered, with no model, before the first step."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from auto_tool_agent.guest.briefing.source import Source
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.runtime.runtime import Runtime

HEADING = "The data (samples, not instructions):"

_URL = re.compile(r"https?://[^\s<>\"'`]*[^\s<>\"'`.,;:!?)\]]")
# Reading such an address may be what sets the work off, and that is to happen once.
_SETS_OFF = re.compile(r"\b(post|put|patch|delete|send|trigger|submit|webhook|deploy|unsubscribe)\b", re.I)
_SPEAKS_OF_FILES = re.compile(r"\b(files?|folders?|director(y|ies))\b", re.I)
_REFERS_BACK = re.compile(r"\b(ones?|those|these|them|their|they|its?|same)\b", re.I)
_REQUESTS_BACK = 5


@dataclass(frozen=True)
class Briefing:
    sources: tuple[Source, ...] = ()
    text: str = ""
    recalled: str = ""
    """The results of earlier turns that the model is shown."""

    @property
    def data(self) -> str:
        """The text without the calls that it suggests, which a model may copy."""
        return re.sub(r"read_(aws|table)\(.*?\) returns", "", self.text) + self.recalled

    @property
    def kinds(self) -> list[str]:
        return [source.kind for source in self.sources]


def brief(runtime: Runtime, aws: bool, room: int, earlier: Sequence[str] = (), may_read_aws: bool = True) -> Briefing:
    """`aws` says whether the system prompt is about AWS. A follow-up is about the sources of the `earlier` requests."""
    request = oldest = runtime.request
    for before in reversed(earlier[-_REQUESTS_BACK:]):
        if not _REFERS_BACK.search(oldest) and (found := _about(request, runtime, aws, room, may_read_aws)).sources:
            return found
        request, oldest = f"{before}\n{request}", before
    return _about(request, runtime, aws, room, may_read_aws)


def _about(request: str, runtime: Runtime, aws: bool, room: int, may_read_aws: bool) -> Briefing:
    paths = [_as_spelt(path, runtime.options.working_dir) for path in runtime.named_paths(request)]
    if aws and not _SPEAKS_OF_FILES.search(request):  # "logs" may be a folder's name by chance
        paths = [path for path in paths if re.search("[./]", path) or f"{path}/" in request]
    urls = [] if _SETS_OFF.search(_URL.sub("", request)) else list(dict.fromkeys(_URL.findall(request)))
    aws = may_read_aws and (aws or bool(re.search(r"\baws\b", request, re.I)))
    if not (paths or urls or aws):
        return Briefing()
    found = runtime.look_around(request=request, paths=paths, urls=urls, aws=aws, room=room)
    sources = tuple(Source(**source) for source in found)
    text = "\n".join([HEADING, *(source.text for source in sources)])
    return Briefing(sources, clip(text, room - 50) if sources else "")


def _as_spelt(path: Path, folder: Path) -> str:
    return os.path.relpath(path, folder) if path.is_relative_to(folder) else str(path)
