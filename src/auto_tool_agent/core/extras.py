"""The optional parts, and how to install one."""

from importlib.util import find_spec

from auto_tool_agent.core.errors import UsageError

_MODULES = {
    "browser": ["playwright"],
    "cluster": ["distributed"],
    "local": ["xllamacpp", "huggingface_hub", "gguf", "safetensors", "ml_dtypes"],
    "mcp": ["mcp"],
    "web": ["fastapi", "jinja2", "python_multipart", "uvicorn"],
}


def require_extra(extra: str, needed_by: str, otherwise: str = "") -> None:
    """The remedy never installs by name alone: on PyPI, this project's name may be a stranger's."""
    if not all(map(find_spec, _MODULES[extra])):
        raise UsageError(
            f'{needed_by} needs the "{extra}" extra. In a clone of auto_tool_agent, run: pip install ".[{extra}]" '
            f'(with no clone: pip install "auto_tool_agent[{extra}] @ git+URL", with the URL of its repository). '
            f"{otherwise}".rstrip()
        )
