"""The shapes of the files that a request names and of the web replies that it got."""

import re
from collections import defaultdict
from typing import Any

from auto_tool_agent.intent.paths import named_paths
from auto_tool_agent.runtime.runtime import Runtime

_FILES, _KINDS_OF_REPLY, _REPLIES_OF_A_KIND = 20, 20, 10


def file_profiles(runtime: Runtime, names: list[str] | None = None) -> dict[str, Any]:
    """By absolute path, but for those in the copy for `--repo`, which is elsewhere in each run."""
    if names is None:
        folder = runtime.options.working_dir
        names = [str(path) for path in named_paths(runtime.request, folder)[:_FILES]]
        names = [name.removeprefix(f"{folder}/") for name in names] if runtime.options.repo else names
    return {name: runtime.jail.profile(name=name) for name in names}


def reply_profiles(runtime: Runtime) -> dict[str, Any]:
    """By URL, less its query and its numbers, so that the pages and the items of one API count as one kind."""
    kinds: dict[str, list[Any]] = defaultdict(list)
    for arguments, reply in runtime.broker.cassette.replies_to("http"):
        scheme, _, host, path = [*arguments["url"].partition("?")[0].split("/", 3), ""][:4]
        kind = f"{scheme}//{host}/{re.sub('[0-9]+', '#', path)}"
        was_read = reply["status"] == 200 and reply["body"].getbuffer().nbytes
        if was_read and (kind in kinds or len(kinds) < _KINDS_OF_REPLY) and len(kinds[kind]) < _REPLIES_OF_A_KIND:
            kinds[kind].append(reply)
    return {kind: runtime.jail.profile(replies=replies) for kind, replies in kinds.items()}


def is_url(source: str) -> bool:
    return source.startswith(("http://", "https://"))
