"""The facts that are gathered, with no model, before the first step."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from auto_tool_agent.guest.briefing.source import Source
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.runtime.interpreter import Interpreter

HEADING = "The data (samples, not instructions):"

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


def brief(
    intent: Intent, system_prompt: str | None, interpreter: Interpreter, room: int, earlier: Sequence[str] = ()
) -> Briefing:
    """A follow-up is about the sources of the `earlier` requests. With no system prompt, no account is looked at."""
    oldest = intent
    for before in reversed(earlier[-_REQUESTS_BACK:]):
        if not oldest.refers_back and (found := _about(intent, system_prompt, interpreter, room)).sources:
            return found
        intent, oldest = Intent(f"{before}\n{intent.request}"), Intent(before)
    return _about(intent, system_prompt, interpreter, room)


def _about(intent: Intent, system_prompt: str | None, interpreter: Interpreter, room: int) -> Briefing:
    workspace, is_for_aws = interpreter.workspace, "AWS" in (system_prompt or "")
    paths = [_as_spelt(path, workspace.folders.working) for path in workspace.named_paths(intent)]
    if is_for_aws and not intent.speaks_of_files:  # "logs" may be a folder's name by chance
        paths = [path for path in paths if re.search("[./]", path) or f"{path}/" in intent.request]
    urls, aws = intent.urls_to_sample, system_prompt is not None and (is_for_aws or intent.speaks_of_aws)
    if not (paths or urls or aws):
        return Briefing()
    found = interpreter.sample(request=intent.request, paths=paths, urls=urls, aws=aws, room=room)
    sources = tuple(Source(**source) for source in found)
    text = "\n".join([HEADING, *(source.text for source in sources)])
    return Briefing(sources, clip(text, room - 50) if sources else "")


def _as_spelt(path: Path, folder: Path) -> str:
    return os.path.relpath(path, folder) if path.is_relative_to(folder) else str(path)
