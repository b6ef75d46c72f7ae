"""The rights that a recipe needs. They are there to be shown: nothing is granted by being listed."""

import contextlib
import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from auto_tool_agent.broker.broker import Broker
from auto_tool_agent.core.errors import NeedsGrant
from auto_tool_agent.core.options import Options
from auto_tool_agent.intent.hosts import Host, hosts_named_in
from auto_tool_agent.intent.paths import existing_paths, possible_names
from auto_tool_agent.jail.view import is_within
from auto_tool_agent.library.packages import HEADER
from auto_tool_agent.library.recipes import Recipe
from auto_tool_agent.library.version import Version
from auto_tool_agent.runtime.workspace import Workspace

Rights = Mapping[str, Sequence[str]]
"""By kind, which is a key of `FLAGS` or of `NOTES`."""

FLAGS = {
    "hosts": "--allow-host",
    "paths": "--allow-read",
    "secrets": "--allow-secret",
    "databases": "--database",
    "aws_grants": "--allow-aws",
    "packages": "--allow-package",
    "tools": "--allow-tool",
}
NOTES = {
    "aws_reads": "It reads AWS with your login: {}.",
    "aws_options": "It was saved with {}. Give your own, or it reads just the account of your default login.",
    "functions": "It calls these functions outside the jail, which the run must have: {}.",
}
_ABOVE = re.compile(r"""["'](\.\./[^"'\n{}]+)["']""")


def rights_used(broker: Broker, cells: Collection[int], options: Options) -> Rights:
    """By these cells of the run that makes a recipe."""
    made = {(call.kind, call.target) for call in broker.call_log.calls if call.cell in cells and not call.flag}
    aws, urls, functions = ({target for of, target in made if of == kind} for kind in ("aws", "http", "function"))
    granted, hosts = {right.subject for right in broker.grants.held}, hosts_named_in(" ".join(urls), Path(os.devnull))
    names = {host.name for host in hosts}
    return _tidied(
        hosts=map(str, hosts),
        secrets=(one for one in options.allow_secret if Host.parse(one.partition("@")[2]).name in names),
        aws_grants=aws & granted,
        aws_reads=aws - granted,
        tools=functions & granted,
        functions=functions,
    )


def rights_of(recipe: Recipe, tools: Sequence[Version]) -> Rights:
    """Those that were noted as it was made, and those that show in its request, its scope and its code."""
    scope = recipe.defaults
    hosts = hosts_named_in(" ".join([recipe.request, *recipe.shapes]), Path(recipe.folder or os.devnull))
    outside = [name for name in _path_names(recipe) if name.startswith(("../", "/", "~"))]
    found = {
        "hosts": [str(host) for host in hosts],
        "paths": [_tree_of(name) for name in outside if _is_a_path(name)],
        "databases": scope.get("database", ()),
        "packages": [name for tool in tools for name in _packages_of(tool.source)],
        "aws_options": [f"--{name.replace('_', '-')}" for name in ("profile", "org_role") if name in scope],
    }
    noted = recipe.setting.get("rights", {})
    return _tidied(**{kind: [*noted.get(kind, ()), *found.get(kind, ())] for kind in FLAGS | NOTES})


def as_flags(rights: Rights) -> list[str]:
    """Ready for a shell."""
    return [f"{flag} {shlex.quote(subject)}" for kind, flag in FLAGS.items() for subject in rights.get(kind, ())]


def refuse_closed_paths(recipe: Recipe, as_run: Recipe, workspace: Workspace) -> None:
    """For an imported recipe. Its code would find such a file missing, and such a folder empty.

    `as_run` has the values that were set, and a path that one of them replaces is not needed.
    """
    folder, view = workspace.folders.working, workspace.view
    trees = [tree.resolve() for tree in (*view.read, *view.write)]
    names = set(_path_names(recipe)) & set(_path_names(as_run)) if workspace.is_confined else ()
    closed = {
        os.path.expanduser(_tree_of(name))  # noqa: PTH111 - Path raises for an unknown user
        for name in names
        if "/" in name or "." in name
        if not all(is_within(path.resolve(), trees) for path in existing_paths([name], folder))
    }
    if flags := " ".join(as_flags({"paths": sorted(closed)})):
        raise NeedsGrant(f"{recipe.name} is imported, so it opens no path by naming it. To allow it: {flags}", flags)


def _path_names(recipe: Recipe) -> list[str]:
    return [*possible_names(recipe.request), *recipe.shapes, *_ABOVE.findall("\n".join(recipe.cells))]


def _is_a_path(name: str) -> bool:
    """Not a phrase that starts with one, nor a name such as /aws/lambda."""
    return (name.startswith("../") and " " not in name) or bool(existing_paths([name], Path()))


def _tree_of(name: str) -> str:
    """A pattern needs its folder."""
    return os.path.normpath(name.partition("*")[0].rpartition("/")[0] if "*" in name else name)


def _packages_of(source: str) -> Iterator[str]:
    import tomllib

    with contextlib.suppress(ValueError, TypeError):  # the forge tells of a faulty header
        if header := HEADER.search(source):
            for requirement in tomllib.loads(re.sub(r"(?m)^# ?", "", header[1])).get("dependencies", []):
                yield from re.findall(r"^[\w.-]+", requirement)


def _tidied(**rights: Iterable[str]) -> Rights:
    return {kind: subjects for kind, given in rights.items() if (subjects := sorted(set(given)))}
