"""The ways to confine a jail, and which of them works here. Each is probed, since being installed proves nothing."""

from collections.abc import Mapping

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.jail.backends.base import Backend
from auto_tool_agent.jail.backends.bwrap import Bubblewrap
from auto_tool_agent.jail.backends.landlock import Landlock
from auto_tool_agent.jail.backends.unconfined import Unconfined

BACKENDS: Mapping[str, Backend] = {backend.name: backend for backend in (Bubblewrap(), Landlock(), Unconfined())}
"""In order of preference."""

_CONFINING = [name for name, backend in BACKENDS.items() if backend.confines]


def choose_backend(flag: str | None, environment: Environment) -> str:
    """The name of the back end to use. One that does not confine is given only when it is asked for."""
    wanted = flag or environment.get("AUTO_TOOL_AGENT_JAIL") or "auto"
    if wanted not in ("auto", *BACKENDS):
        *others, last = "auto", *BACKENDS
        raise UsageError(f'AUTO_TOOL_AGENT_JAIL is "{wanted}". Use {", ".join(others)} or {last}.')
    reasons = []
    for name in _CONFINING if wanted == "auto" else [wanted]:
        if not (fault := BACKENDS[name].probe()):
            return name
        reasons.append(f"{name}: {fault}")
    raise UsageError(
        f"Written code cannot be confined here ({'; '.join(reasons)}). Use the dev container "
        "(./run-dev-container.sh), or pass --jail none to run it with all the rights of your user."
    )


def faults() -> dict[str, str | None]:
    """For each back end that confines, in order of preference: why it does not work here, or None."""
    return {name: BACKENDS[name].probe() for name in _CONFINING}
