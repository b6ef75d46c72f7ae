"""Writes a skill's folder: SKILL.md, `scripts/run.py`, and the modules that it imports."""

import json
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.interop.skill.modules import PRODUCT, modules_behind, packages_imported_by, requirements_of
from auto_tool_agent.library.parameters import parameters_of
from auto_tool_agent.library.version import Version

_SUPPORT = "skill_support"  # the copies' package, so that they never meet an installed product
_IMPORT_OF_OURS = re.compile(rf"\b{PRODUCT}(?=\.\w| import\b)")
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
    modules = modules_behind([f"sandbox.{tool.name}"], find)
    uses_aws = "boto3" in packages_imported_by(modules.values())
    ours = {f"{__package__}.script": "main"} | ({f"{__package__}.whole_pages": "merge_pages"} if uses_aws else {})
    modules |= modules_behind(ours, find)
    requirements = requirements_of(list(modules.values()))
    texts = {path: text for module in modules.values() for path, text in module.data_files().items()}
    texts |= {module.path: module.source for module in modules.values()}
    texts[Path("run.py")] = _SCRIPT.format(
        name=tool.name,
        dependencies=json.dumps(requirements),
        imports="\n".join(f"from {module} import {function}" for module, function in ours.items()),
        start="merge_pages()\n" * uses_aws,
    )
    required = [name for name, parameter in parameters_of(tool).items() if parameter.is_required]
    return {_place(path): _IMPORT_OF_OURS.sub(_SUPPORT, text) for path, text in texts.items()} | {
        Path("SKILL.md"): _SKILL.format(
            skill=json.dumps(skill, ensure_ascii=False),
            description=_description(tool),
            with_uv=", and uv or the packages in the script's header" * bool(requirements),
            tool=tool,
            arguments="".join(f" --{name} {name.upper()}" for name in required),
            aws=_AWS * uses_aws,
        )
    }


def _place(path: Path) -> Path:
    return Path("scripts", _SUPPORT if path.parts[0] == PRODUCT else path.parts[0], *path.parts[1:])


def _description(tool: Version) -> str:
    """As a quoted line of YAML. Readers end the front matter at the first `---`, wherever it stands."""
    paragraph = " ".join(tool.description.partition("\n\n")[0].split()) or f"Runs the tool {tool.name}."
    printable = "".join(filter(str.isprintable, paragraph))
    return json.dumps(re.sub("-{3,}", "-", printable)[:_DESCRIPTION_CHARACTERS], ensure_ascii=False)
