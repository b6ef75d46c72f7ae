"""The options of a run, under the names that the command gives them."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).resolve().parents[1]
_IS_WHEEL = (_PACKAGE / "shipped").is_dir()

SHIPPED = _PACKAGE / "shipped" if _IS_WHEEL else _PACKAGE.parents[1]
"""The folder that holds the product's own `system_prompts/` and `tools_archive/`."""


def find_data_dir(flag: Path | None = None) -> Path:
    default = Path("~/.auto_tool_agent") if _IS_WHEEL else SHIPPED
    chosen = flag or os.environ.get("AUTO_TOOL_AGENT_DATA_DIR") or default
    return Path(os.path.expanduser(chosen)).resolve()  # noqa: PTH111 - Path raises for an unknown user


@dataclass(frozen=True)
class Options:
    data_dir: Path = field(default_factory=find_data_dir)
    working_dir: Path = field(default_factory=Path.cwd)
    files_dir: Path | None = None
    repo: Path | None = None
    output: Path | None = None
    system_prompt: str = "aws.md"
    model: str | None = None
    style: str = "code"
    chat_model: Any = None
    """A LangChain chat model of the caller's. `model` is then its name."""
    schema: Any = None
    """The `output.schema.Schema` that the answer must fit."""
    attach: tuple[Path, ...] = ()
    profile: tuple[str, ...] = ()
    region: tuple[str, ...] = ()
    max_iterations: int = 5
    max_steps: int = 30
    max_cost: float = 5.0
    token_budget: int = 2_000_000
    deadline: float = 3600.0
    max_tokens: int | None = None
    timeout: float = 30.0
    memory: int = 512
    fresh: bool = False
    replay_only: bool = False
    jail: str | None = None
    imports: tuple[str, ...] = ()
    confirm: bool = False
    relayed: bool = False
    """The request is another program's, so it grants no host or path by naming it, and finds no lasting grant."""
    allow_host: tuple[str, ...] = ()
    allow_read: tuple[Path, ...] = ()
    allow_write: tuple[Path, ...] = ()
    closed: tuple[Path, ...] = ()
    """Real paths that written code cannot read, wherever they lie."""
    allow_package: tuple[str, ...] = ()
    allow_aws: tuple[str, ...] = ()
    allow_secret: tuple[str, ...] = ()
    allow_tool: tuple[str, ...] = ()
    mcp_stdio: tuple[str, ...] = ()
    mcp_server: tuple[str, ...] = ()
    mcp_config: tuple[Path, ...] = ()
