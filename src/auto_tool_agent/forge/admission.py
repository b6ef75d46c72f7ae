"""Judges tools that a person brings to the sandbox: edited, rolled back, enabled or imported."""

from collections.abc import Sequence
from dataclasses import replace

from auto_tool_agent.forge.checks import Checked
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.library.version import Version, tools_imported_by


def judge(workshop: Workshop, versions: Sequence[Version], *, may_replace: bool) -> list[Checked]:
    """The forge's checks, and then whether each tool's name is free and the tools that it imports will be there."""
    sandbox = workshop.sandbox
    results = workshop.forge.check(versions, tidy=False) if versions else []
    if not may_replace:
        taken = "The sandbox has a different tool of this name. To replace it, add --force."
        results = [_with_fault(one, taken) if _is_taken(sandbox, one.version) else one for one in results]
    return _with_needs_met(results, set(sandbox.names()) - {version.name for version in versions})


def admit(sandbox: Sandbox, version: Version) -> None:
    """Only a tool that takes another version's place makes recipes stale."""
    live = sandbox.current([version.name]).get(version.name)
    sandbox.save(version, "replaced" if live and live.hash != version.hash else None)


def _is_taken(sandbox: Sandbox, version: Version) -> bool:
    live = sandbox.current([version.name]).get(version.name)
    return version.name in sandbox.faults() or (live is not None and live.hash != version.hash)


def _with_needs_met(results: list[Checked], others: set[str]) -> list[Checked]:
    present = others | {result.version.name for result in results if not result.faults}
    for index, result in enumerate(results):
        if not result.faults and (lacking := tools_imported_by(result.version.source) - present):
            failed = _with_fault(result, f"It needs the tool {min(lacking)}, which is missing or was turned down.")
            return _with_needs_met([*results[:index], failed, *results[index + 1 :]], others)
    return results


def _with_fault(result: Checked, fault: str) -> Checked:
    return Checked(replace(result.version, verdict="failed"), (*result.lint_faults, fault), result.tests)
