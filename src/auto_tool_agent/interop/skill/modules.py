"""Finds, from their text, the modules that a tool needs outside this product, and the packages that those need."""

import ast
import re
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
from auto_tool_agent.library.version import Version

PRODUCT = "auto_tool_agent"

_TOOLS = tools.__name__
_ROOT = Path(tools.__file__).parents[2]
_HOME_OF = {name: f"{_TOOLS}.{home}" for home, names in tools.HOMES.items() for name in names.split()}
_HOME_OF["SCOPES"] = f"{_TOOLS}.aws.places"
_SECOND_PACKAGES = {"tree_sitter": "tree_sitter_"}  # grammars are imported by a computed name


@dataclass(frozen=True)
class Module:
    path: Path
    """From the root of the imports."""
    source: str
    imports: frozenset[str] = frozenset()

    def data_files(self) -> dict[Path, str]:
        """The tables that a built-in module reads from beside itself."""
        beside = (_ROOT / self.path).parent.glob("*.toml") if self.path.parts[0] == PRODUCT else ()
        return {file.relative_to(_ROOT): file.read_text("utf-8") for file in beside if file.name in self.source}


def modules_behind(names: Iterable[str], find: Callable[[str], Version]) -> dict[str, Module]:
    """These, and all that they import at any depth of the product and the sandbox."""
    found: dict[str, Module] = {}
    waiting = [(name, "") for name in names]
    while waiting:
        name, user = waiting.pop()
        if name == f"{_TOOLS}.host":
            raise UsageError(
                f"{user}, which works only in a run of auto_tool_agent, so it cannot be exported. "
                "To call it from another agent, use: auto_tool_agent mcp"
            )
        if name not in found and (module := _read(name, find)):
            found[name] = module
            waiting.append((name.rpartition(".")[0], user))
            for imported in sorted(module.imports):
                is_tool = name.startswith("sandbox.")
                waiting.append((imported, _use(name, module, imported) if is_tool else user))
    return found


def packages_imported_by(modules: Iterable[Module]) -> set[str]:
    tops = {name.partition(".")[0] for module in modules for name in module.imports}
    return tops - {PRODUCT, "sandbox", *sys.stdlib_module_names}


def requirements_of(modules: list[Module]) -> list[str]:
    """What the tools' headers declare, and the installed packages that are imported without that."""
    headers = [re.sub(r"(?m)^# ?", "", found[1]) for module in modules if (found := HEADER.search(module.source))]
    declared = {text for header in headers for text in tomllib.loads(header).get("dependencies", [])}
    named = {canonicalize_name(Requirement(text).name) for text in declared}
    imported = packages_imported_by(modules)
    providers = metadata.packages_distributions() if imported else {}
    starts = tuple(start for package, start in _SECOND_PACKAGES.items() if package in imported)
    used = {name for top, names in providers.items() if top in imported or top.startswith(starts) for name in names}
    return sorted(declared | {f"{name}>={metadata.version(name)}" for name in {*map(canonicalize_name, used)} - named})


def _read(name: str, find: Callable[[str], Version]) -> Module | None:
    """None for another package's module, and for a name that is no module."""
    parts = name.split(".")
    if name in (PRODUCT, "sandbox"):
        return Module(Path(name, "__init__.py"), "")
    if parts[0] == "sandbox" and len(parts) == 2:
        source = find(parts[1]).source
        return Module(Path(*parts).with_suffix(".py"), source, frozenset(_imports(source)))
    for path in (Path(*parts, "__init__.py"), Path(*parts).with_suffix(".py")) if parts[0] == PRODUCT else ():
        if (_ROOT / path).is_file():
            source = (_ROOT / path).read_text(encoding="utf-8")
            return Module(path, source, frozenset(() if name == _TOOLS else _imports(source)))  # those are lazy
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


def _use(name: str, tool: Module, imported: str) -> str:
    words = set(re.findall(r"\w+", tool.source))
    used = [built_in for built_in, home in _HOME_OF.items() if home == imported and built_in in words]
    used = used or sorted(one.rpartition(".")[2] for one in tool.imports if one.startswith(f"{imported}."))
    return f"{name.removeprefix('sandbox.')} uses {', '.join(used) or imported}"
