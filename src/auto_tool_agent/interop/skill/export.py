"""Writes a skill's folder: SKILL.md, `scripts/run.py`, and the modules that it imports, found from their text."""

import ast
import json
import re
import shutil
import sys
import tomllib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from auto_tool_agent import tools
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.library.packages import HEADER
from auto_tool_agent.library.parameters import parameters_of
from auto_tool_agent.library.version import Version, with_dependencies

_PRODUCT = "auto_tool_agent"
_SUPPORT = "skill_support"  # the copies' package, so that they never meet an installed product
_IMPORT_OF_OURS = re.compile(rf"\b{_PRODUCT}(?=\.\w| import\b)")
_NAME_CHARACTERS, _DESCRIPTION_CHARACTERS = 64, 1024

_SCRIPT = '''\
# /// script
# requires-python = ">=3.11"
# dependencies = {dependencies}
# ///
"""Runs sandbox/{name}.py. It is not confined: it has all the rights of whoever starts it."""

import sys

{imports}

{start}sys.exit(main({name!r}, sys.argv[1:]))
'''

_SKILL = """\
---
name: {skill}
description: {description}
compatibility: Needs Python 3.11 or later{with_uv}.
---

# {tool.name}

`{tool.signature}`

{tool.description}

## Run it

```sh
uv run scripts/run.py{arguments}
```

`scripts/` is in this skill's folder; run the command in the folder that holds the data. Give each argument as
`--NAME VALUE`: a list or a dict as JSON, a date in ISO 8601, a bool as `true` or `false`. The value is printed as JSON,
and all else goes to stderr. Exit status 2 means a wrong argument, and 1 that the tool failed.

The script is **not confined**: it has your files, network and credentials, and what it writes goes to the current
folder. Its code is in `scripts/sandbox/`.
{aws}"""

_AWS = "\nIt uses one AWS account and region: set `AWS_PROFILE` and `AWS_DEFAULT_REGION`.\n"

_TOOLS = tools.__name__
_ROOT = Path(tools.__file__).parents[2]
_HOME_OF = {name: f"{_TOOLS}.{home}" for home, names in tools.HOMES.items() for name in names.split()}
_HOME_OF["SCOPES"] = f"{_TOOLS}.aws.places"
_SECOND_PACKAGES = {"tree_sitter": "tree_sitter_"}  # grammars are imported by a computed name


@dataclass(frozen=True)
class _Module:
    path: Path
    """From the root of the imports."""
    source: str
    imports: frozenset[str] = frozenset()

    def data_files(self) -> dict[Path, str]:
        """The tables that a built-in module reads from beside itself."""
        if self.path.parts[0] != _PRODUCT:
            return {}
        folder = (_ROOT / self.path).parent
        files = [file for file in folder.glob("*.toml") if file.name in self.source]
        files += [file for file in folder.glob("*/*.toml") if f'with_name("{file.parent.name}")' in self.source]
        return {file.relative_to(_ROOT): file.read_text("utf-8") for file in files}


def export_skill(tool: Version, find: Callable[[str], Version], folder: Path) -> Path:
    """Gives the skill's own folder: `folder` if it has the skill's name, else a new one in it."""
    skill = "-".join(re.findall(r"[^\W_]+", tool.name.lower()))[:_NAME_CHARACTERS].rstrip("-")
    target = folder if folder.resolve().name == skill else folder / skill
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise UsageError(f"{target} exists already, and nothing is overwritten. Remove it, or name another folder.")
    files = _files_of(skill, tool, find)
    target.mkdir(parents=True, exist_ok=True)
    (target / "scripts").mkdir()  # of two exports at once, one stops here
    try:
        for path, text in files.items():
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            (target / path).write_text(text, encoding="utf-8", errors="backslashreplace")
    except BaseException:
        shutil.rmtree(target / "scripts", ignore_errors=True)
        raise
    return target


def _files_of(skill: str, tool: Version, find: Callable[[str], Version]) -> dict[Path, str]:
    """SKILL.md is last, so that no agent finds half a skill."""
    modules = _modules_behind([f"sandbox.{tool.name}"], find)
    uses_aws = "boto3" in _packages_imported_by(modules.values())
    ours = {f"{__package__}.script": "main"} | ({f"{__package__}.whole_pages": "merge_pages"} if uses_aws else {})
    modules |= _modules_behind(ours, find)
    requirements = _requirements_of(list(modules.values()))
    texts = {path: text for module in modules.values() for path, text in module.data_files().items()}
    texts |= {module.path: module.source for module in modules.values()}
    texts[Path("run.py")] = _SCRIPT.format(
        name=tool.name,
        dependencies=json.dumps(requirements),
        imports="\n".join(f"from {module} import {function}" for module, function in ours.items()),
        start="merge_pages()\n" * uses_aws,
    )
    required = [name for name, parameter in parameters_of(tool).items() if parameter.is_required]
    return {_path_in_skill(path): _IMPORT_OF_OURS.sub(_SUPPORT, text) for path, text in texts.items()} | {
        **_tests_of(tool, find),
        Path("SKILL.md"): _SKILL.format(
            skill=json.dumps(skill, ensure_ascii=False),
            description=_description(tool),
            with_uv=", and uv or the packages in the script's header" * bool(requirements),
            tool=tool,
            arguments="".join(f" --{name} {name.upper()}" for name in required),
            aws=_AWS * uses_aws,
        ),
    }


def _tests_of(tool: Version, find: Callable[[str], Version]) -> dict[Path, str]:
    """With the tools as they are in the sandbox, since made tests need auto_tool_agent itself."""
    if not (tool.made and tool.made.text):
        return {}
    needed = with_dependencies([tool], lambda names: map(find, names))
    sources = {Path("tests/sandbox", f"{version.name}.py"): version.source for version in needed}
    return sources | {Path("tests/sandbox", f"test_{tool.name}.py"): tool.test_file}


def _path_in_skill(path: Path) -> Path:
    return Path("scripts", _SUPPORT if path.parts[0] == _PRODUCT else path.parts[0], *path.parts[1:])


def _description(tool: Version) -> str:
    """As a quoted line of YAML. Readers end the front matter at the first `---`, wherever it stands."""
    paragraph = " ".join(tool.description.partition("\n\n")[0].split()) or f"Runs the tool {tool.name}."
    printable = "".join(filter(str.isprintable, paragraph))
    return json.dumps(re.sub("-{3,}", "-", printable)[:_DESCRIPTION_CHARACTERS], ensure_ascii=False)


def _modules_behind(names: Iterable[str], find: Callable[[str], Version]) -> dict[str, _Module]:
    """These, and all that they import at any depth of the product and the sandbox."""
    found: dict[str, _Module] = {}
    waiting = [(name, "") for name in names]
    while waiting:
        name, user = waiting.pop()
        if name == f"{_TOOLS}.host":
            raise UsageError(
                f"{user}, which works only in a run of auto_tool_agent, so it cannot be exported. "
                "To call it from another agent, use: auto_tool_agent mcp"
            )
        if name not in found and (module := _read_module(name, find)):
            found[name] = module
            waiting.append((name.rpartition(".")[0], user))
            for imported in sorted(module.imports):
                is_tool = name.startswith("sandbox.")
                waiting.append((imported, _describe_use(name, module, imported) if is_tool else user))
    return found


def _packages_imported_by(modules: Iterable[_Module]) -> set[str]:
    tops = {name.partition(".")[0] for module in modules for name in module.imports}
    return tops - {_PRODUCT, "sandbox", *sys.stdlib_module_names}


def _requirements_of(modules: list[_Module]) -> list[str]:
    """What the tools' headers declare, and the installed packages that are imported without that."""
    headers = [re.sub(r"(?m)^# ?", "", found[1]) for module in modules if (found := HEADER.search(module.source))]
    declared = {text for header in headers for text in tomllib.loads(header).get("dependencies", [])}
    named = {canonicalize_name(Requirement(text).name) for text in declared}
    imported = _packages_imported_by(modules)
    providers = metadata.packages_distributions() if imported else {}
    starts = tuple(start for package, start in _SECOND_PACKAGES.items() if package in imported)
    used = {name for top, names in providers.items() if top in imported or top.startswith(starts) for name in names}
    return sorted(declared | {f"{name}>={metadata.version(name)}" for name in {*map(canonicalize_name, used)} - named})


def _read_module(name: str, find: Callable[[str], Version]) -> _Module | None:
    """None for another package's module, and for a name that is no module."""
    parts = name.split(".")
    if name in (_PRODUCT, "sandbox"):
        return _Module(Path(name, "__init__.py"), "")
    if parts[0] == "sandbox" and len(parts) == 2:
        source = find(parts[1]).source
        return _Module(Path(*parts).with_suffix(".py"), source, frozenset(_imports(source)))
    for path in (Path(*parts, "__init__.py"), Path(*parts).with_suffix(".py")) if parts[0] == _PRODUCT else ():
        if (_ROOT / path).is_file():
            source = (_ROOT / path).read_text(encoding="utf-8")
            return _Module(path, source, frozenset(() if name == _TOOLS else _imports(source)))  # those are lazy
    return None


def _imports(source: str) -> Iterator[str]:
    """With the home of each built-in tool that it takes from the package of tools."""
    nodes = list(ast.walk(ast.parse(source)))
    spellings = set()
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                yield start.rstrip(".") or alias.name
                yield (start == f"{_TOOLS}." and _HOME_OF.get(alias.name)) or start + alias.name
                if start + alias.name == _TOOLS:
                    spellings.add(alias.asname or alias.name)
    for node in nodes if spellings else ():
        if isinstance(node, ast.Attribute) and node.attr in _HOME_OF and ast.unparse(node.value) in spellings:
            yield _HOME_OF[node.attr]


def _describe_use(name: str, tool: _Module, imported: str) -> str:
    words = set(re.findall(r"\w+", tool.source))
    used = [built_in for built_in, home in _HOME_OF.items() if home == imported and built_in in words]
    used = used or sorted(one.rpartition(".")[2] for one in tool.imports if one.startswith(f"{imported}."))
    return f"{name.removeprefix('sandbox.')} uses {', '.join(used) or imported}"
