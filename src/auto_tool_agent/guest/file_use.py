"""Notes the files that a cell reads. A note of a table costs the same however many rows that has."""

import os
import sys
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatch
from typing import Any

_TAKE_A_PATH = {"open", "os.listdir", "os.scandir", "os.chdir", "sqlite3.connect"}
_START_A_PROGRAM = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"}
_SYSTEM = ("/usr/", "/lib", "/proc/", "/sys/", "/dev/", "/etc/")
_MOST_FILES, _ROWS_TYPED = 200, 500
_TYPES = {"str": "string", "bool": "boolean", "date": "timestamp", "datetime": "timestamp"}
_TYPES |= dict.fromkeys(("int", "float", "Decimal"), "double")


class FileUse:
    def __init__(self) -> None:
        self.used_folder = False
        """Whether the cell has used the working folder, which decides where its recipe may be replayed."""
        self._folder, self._code = os.path.join(os.getcwd(), ""), ""
        own = [*sys.path, sys.prefix, sys.base_prefix, os.environ["TMPDIR"], os.environ["AUTO_TOOL_AGENT_FILES"]]
        self._own = tuple(path for path in own if path and not self._folder.startswith(os.path.join(path, "")))
        self._notes: dict[str, dict[str, Any]] = {}
        self.types: dict[str, dict[str, list[str]]] = {}
        """Of the columns of each table that the cell has read, for a replay to be held to."""
        self.paths: dict[str, bool] = {}
        """What the cell has read besides libraries, as it named them, each with whether it is a folder."""
        sys.addaudithook(self._notice)

    def start(self, code: str) -> None:
        self._code, self._notes, self.types, self.used_folder, self.paths = code, {}, {}, False, {}

    def notes(self) -> list[dict[str, Any]]:
        return [{"name": name, **note} for name, note in list(self._notes.items())]

    def _notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "auto_tool_agent.read_table":
            self._note_table(*arguments)
        elif event == "auto_tool_agent.column_types":
            self._note_types(*arguments)
        elif event in _START_A_PROGRAM:
            self.used_folder = True
        elif event in _TAKE_A_PATH and not isinstance(arguments[0], int):
            if event == "open" and arguments[1] is None and sys._getframe(1).f_globals.get("__name__") == "shutil":
                return  # rmtree opens each folder by its bare name, from a descriptor that the event leaves out
            given = os.fsdecode(arguments[0] or ".")
            path = os.path.join(self._folder, given, "")
            is_here = path.startswith(self._folder) and not path.startswith(self._own)
            self.used_folder |= is_here
            is_read = event == "sqlite3.connect" or (event == "open" and not arguments[2] & (os.O_WRONLY | os.O_CREAT))
            is_listed = event in ("os.listdir", "os.scandir")
            if (
                (is_read or is_listed)
                and len(self.paths) < _MOST_FILES
                and (is_here or not path.startswith((*self._own, *_SYSTEM)))
            ):
                self.paths.setdefault(given, is_listed)
            # Libraries open files of their own, so one outside the working folder counts only if the cell names it.
            is_data = is_read and (is_here or given in self._code)
            if is_data and len(self._notes) < _MOST_FILES and os.path.isfile(given):
                self._notes.setdefault(os.path.abspath(given).removeprefix(self._folder), {})

    def _note_table(
        self, source: str, sheet: object, columns: Sequence[str], rows: Sequence[dict[str, Any]], count: int | None
    ) -> None:
        """Of a table that DuckDB read, `rows` are only a sample."""
        name = self._name_of(source)
        # Delimited text is typed by the column. In other formats, a later row may have another type.
        is_sure = len(rows) == count and (count <= _ROWS_TYPED or name.lower().endswith((".csv", ".tsv")))
        types = {column: _type_of(column, rows[:_ROWS_TYPED]) if is_sure else "" for column in columns}
        pattern = name.replace("**/", "*")  # it stands for the files that were opened to read it
        for opened in [one for one, note in self._notes.items() if not note and (one == name or fnmatch(one, pattern))]:
            del self._notes[opened]
        name = name if sheet is None else f"{name} [{sheet}]"
        counts = [one for one in (count, self._notes.get(name, {}).get("rows")) if one is not None]
        if len(self._notes) < _MOST_FILES:
            self._notes[name] = {"rows": max(counts, default=None), "columns": types}  # a LIMIT reads only some

    def _note_types(self, source: str, sheet: object, types: Mapping[str, Collection[str]]) -> None:
        name = self._name_of(source).replace(os.environ["AUTO_TOOL_AGENT_FILES"], "FILES")  # it differs in each run
        if len(self.types) < _MOST_FILES and not name.startswith(os.environ["TMPDIR"]):
            known = self.types.setdefault(name if sheet is None else f"{name} [{sheet}]", {})
            known |= {column: sorted({*found, *known.get(column, ())}) for column, found in types.items()}

    def _name_of(self, source: str) -> str:
        if source.startswith("s3://"):  # where ? is a wildcard, and no query
            return source
        return source.partition("?")[0] if "://" in source else os.path.abspath(source).removeprefix(self._folder)


def _type_of(column: str, rows: Sequence[dict[str, Any]]) -> str:
    kinds = {type(row.get(column)) for row in rows} - {type(None)}
    names = {_TYPES.get(kind.__name__, "") for kind in kinds}
    return names.pop() if len(names) == 1 else ""
