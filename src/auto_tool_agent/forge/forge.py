"""One run's forge: it checks what the model and people write, loads what is good, and decides when to save it."""

import contextlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from auto_tool_agent.core.errors import AgentError, did_you_mean
from auto_tool_agent.core.events import Emit, ToolChecked, ToolSaved, ToolUsed, Warned
from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.forge.checks import Checked, Checker
from auto_tool_agent.forge.extract import Draft, lost_tests
from auto_tool_agent.forge.made_tests import TestMaker
from auto_tool_agent.jail.jail import Jail, ToolCallCounts
from auto_tool_agent.library.built_ins import built_ins, search_built_ins, search_functions
from auto_tool_agent.library.packages import Packages
from auto_tool_agent.library.sandbox import Sandbox, ToolTable
from auto_tool_agent.library.version import Version, tools_imported_by

_SEARCH_RESULTS, _BUILT_INS_FOUND = 8, 5


class Forge:
    def __init__(
        self,
        sandbox: Sandbox,
        table: ToolTable,
        jail: Jail,
        packages: Packages,
        emit: Emit,
        is_private: bool = False,
        functions: Mapping[str, HostFunction] = {},
    ) -> None:
        """A private one loads tools, and changes nothing in the sandbox."""
        self._is_private = is_private
        self.check = Checker(table, jail, packages, functions).check
        self.maker = TestMaker(table, jail, packages)
        self.sandbox, self.table, self.packages = sandbox, table, packages
        self.functions, self._emit = functions, emit
        self.written: set[str] = set()
        """The tools that this run's model has written."""
        self._rejected: dict[str, Version] = {}
        self._unproven: dict[str, Version] = {}
        """Loaded for this run's cells, and saved once a test has passed or a call has returned."""
        self._reported: dict[str, str] = {}

    def latest(self, names: Collection[str]) -> dict[str, Version]:
        """The last writing of each of these names that is a tool, even if it was rejected."""
        return self.table.resolve(names) | {name: self._rejected[name] for name in names if name in self._rejected}

    def tool_source(self, name: str) -> str:
        """As a cell reads a tool: a host function, one of the sandbox or a built-in."""
        if name in self.functions:
            return self.functions[name].description
        if version := self.latest([name]).get(name) or built_ins().get(name):
            return f"{version.source}\n{version.tests}".rstrip()
        raise LookupError(f'There is no tool "{name}".{did_you_mean(name, [*self.sandbox.names(), *built_ins()])}')

    def search_tools(self, query: str) -> list[str]:
        found = [*self.sandbox.search(query, _SEARCH_RESULTS), *search_built_ins(query, _BUILT_INS_FOUND)]
        own, given = self.sandbox.current([tool.name for tool in found]), self.functions
        lines = [function.line for function in search_functions(given.values(), query, _SEARCH_RESULTS)]
        return lines + list(dict.fromkeys(own.get(tool.name, tool).line for tool in found if tool.name not in given))

    def submit(self, drafts: Sequence[Draft], request: str, model: str) -> list[Checked]:
        """Loads each draft that has no fault, and saves those whose tests passed."""
        versions = [replace(self._completed(draft), request=request, model=model) for draft in drafts]
        faults = {draft.name: draft.faults for draft in drafts}
        last = self.latest(faults.keys())
        results = _with_dependents(self.check(versions, tidy=True, known=faults))
        for result in results:
            name = result.version.name
            self._announce(result)
            if name in last and (warning := lost_tests(name, last[name].tests, result.version.tests)):
                self._emit(Warned(warning))
            if result.faults:
                self._rejected[name] = result.version
            else:
                self._rejected.pop(name, None)
                self.written.add(name)
                self.table.pinned[name] = self._unproven[name] = result.version
        self._save(result.version.name for result in results if not result.faults and result.tests.passed)
        return results

    def record(self, uses: Mapping[str, ToolCallCounts]) -> None:
        """Counts a cell's calls, and saves each untested tool of which one has returned."""
        self._save(name for name, use in uses.items() if use.returned)
        for name, version in self.table.resolve(uses).items():
            self._emit(ToolUsed(name))
            with contextlib.suppress(AgentError):  # a count is not worth an answer, if the disk is full
                self.sandbox.versions.count(version, uses[name].returned, uses[name].failed, uses[name].error)

    def adopt_edits(self) -> list[Version]:
        """Takes in what people have put in the sandbox folder, and gives the versions that went live."""
        if self._is_private:
            return []
        edits = self.sandbox.edits()
        results = self.check([edit.version for edit in edits], tidy=False) if edits else []
        if results:
            with self.sandbox.database.transaction():
                for edit, result in zip(edits, results, strict=True):
                    self.sandbox.adopt(edit, result.version, "\n".join(result.faults) or None)
        adopted = [result.version for result in results if not result.faults]
        for version in adopted:
            self.table.pinned.pop(version.name, None)
            self._unproven.pop(version.name, None)
        self._report_faulty_files()
        return adopted

    def _completed(self, draft: Draft) -> Version:
        """A cell may hold only the tool or only its tests. The other half stays, so that no test is dropped unseen."""
        last = self.latest([draft.name]).get(draft.name, Version(draft.name, ""))
        return Version(draft.name, draft.source or last.source, draft.tests or last.tests)

    def _save(self, names: Iterable[str]) -> None:
        for name in names:
            if (version := self._unproven.pop(name, None)) and not self._is_private:
                self._save(tools_imported_by(version.source + version.tests))
                self.sandbox.save(version)
                self._emit(ToolSaved(name, self.sandbox.folder.paths(name)[0], version.verdict))

    def _announce(self, result: Checked) -> None:
        tests = result.tests
        self._emit(ToolChecked(result.version.name, result.lint_faults, tests.passed, tests.skipped, tests.failures))

    def _report_faulty_files(self) -> None:
        faults = self.sandbox.faults()
        for name, fault in faults.items() - self._reported.items():
            self._emit(Warned(f"sandbox/{name}.py was not loaded; its last good version stays, if it has one. {fault}"))
        self._reported = faults


def _with_dependents(results: list[Checked]) -> list[Checked]:
    """A tool that needs a rejected one is rejected with it."""
    rejected = {result.version.name for result in results if result.faults}
    for index, result in enumerate(results):
        if not result.faults and (needed := tools_imported_by(result.version.source) & rejected):
            failed = replace(result, lint_faults=(f"It needs {min(needed)}. Write both again.",))
            return _with_dependents([*results[:index], failed, *results[index + 1 :]])
    return results
