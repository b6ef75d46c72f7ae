"""The live tools. The database is the truth, and the folder holds its editable copies."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from auto_tool_agent.core.events import Emit, Warned
from auto_tool_agent.intent.words import any_word_of
from auto_tool_agent.library.copies import Copies
from auto_tool_agent.library.recipes import Recipes
from auto_tool_agent.library.version import Version
from auto_tool_agent.library.versions import COLUMNS, Versions, open_library, version_from


@dataclass(frozen=True)
class Edit:
    """Files that a person added or changed, as they were when they were read."""

    version: Version
    stamp: str


class Sandbox:
    """A change is committed with no stamp, and its files follow. So whoever comes next can finish what a crash left."""

    def __init__(self, data_dir: Path, emit: Emit) -> None:
        self.database = open_library(data_dir)
        self.copies = Copies(data_dir / "sandbox")
        self.versions, self.recipes = Versions(self.database), Recipes(self.database)
        self._emit = emit

    def close(self) -> None:
        self.database.close()

    def names(self) -> list[str]:
        return [name for (name,) in self.database.query("SELECT name FROM tools WHERE hash IS NOT NULL ORDER BY name")]

    def current(self, names: Iterable[str]) -> dict[str, Version]:
        """The live version of each of these names that is a tool."""
        chosen = "tools.name IN (SELECT value FROM json_each(?))"
        live = f"SELECT {COLUMNS} FROM tools JOIN versions USING (hash) WHERE {chosen}"
        return {row["name"]: version_from(row) for row in self.database.query(live, json.dumps(list(names)))}

    def search(self, text: str, limit: int) -> list[Version]:
        """The tools that share most words with the text, by BM25."""
        best = "SELECT name FROM tool_words WHERE tool_words MATCH ? ORDER BY bm25(tool_words, 3, 1) LIMIT ?"
        names = [name for (name,) in self.database.query(best, any_word_of(text), limit)]
        found = self.current(names)
        return [found[name] for name in names if name in found]

    def faults(self) -> dict[str, str]:
        """Why each file that the forge turned down was turned down."""
        return dict(self.database.query("SELECT name, fault FROM tools WHERE fault IS NOT NULL"))

    def save(self, version: Version, because: str | None = None, check: Callable[[], None] = lambda: None) -> None:
        """Makes this the live version, unless `check` raises while every other writer waits.

        `because` is what a person did, such as "rolled back": it forgets recipes.
        """
        with self.database.transaction():
            check()
            if version.model and version.name in self.faults():
                self._emit(
                    Warned(
                        f"Your edit of {version.name} is replaced. See: auto_tool_agent tools history {version.name}"
                    )
                )
            self._make_live(version, stamp=None)
            if because:
                self._forget_recipes(version.name, because)
        self._finish_copies()

    def remove(self, name: str, because: str | None = None) -> None:
        """Takes a tool out of the sandbox. Its versions stay, and so do its recipes unless `because` is given."""
        with self.database.transaction():
            self.database.query("UPDATE tools SET hash = NULL, stamp = NULL WHERE name = ?", name)
            if because:
                self._forget_recipes(name, because)
        self._finish_copies()

    def edits(self) -> list[Edit]:
        """What people have added or changed in the folder. Tools whose files they removed stop being live."""
        if self._stamps() == self.copies.stamps():
            return []
        with self.database.transaction():  # so that no other run is halfway through a copy
            self._finish_copies()
            known, found = self._stamps(), self.copies.stamps()
            for name in known.keys() - found.keys():
                self._drop(name)
                self._forget_recipes(name, "removed")
            changed = {name: stamp for name, stamp in found.items() if known.get(name) != stamp}
            return [edit for name, stamp in sorted(changed.items()) if (edit := self._read_edit(name, stamp))]

    def adopt(self, edit: Edit, checked: Version, fault: str | None) -> None:
        """Keeps a person's work as a version, which goes live unless it has a fault. Their files stay as they are."""
        name = checked.name
        with self.database.transaction():
            if self.copies.stamp(name) != edit.stamp or self._is_unfinished(name):
                return  # changed again since it was read
            if (live := self.current([name]).get(name)) is None or live.hash != checked.hash:
                self._forget_recipes(name, "edited")
            if fault:
                self.versions.keep(checked)
                self._mark(name, edit.stamp, fault)
            else:
                self._make_live(checked, edit.stamp)

    def _read_edit(self, name: str, stamp: str) -> Edit | None:
        try:
            version = self.copies.read(name)
        except (OSError, SyntaxError, UnicodeDecodeError) as error:
            self._mark(name, stamp, f"It cannot be read as UTF-8 text: {error}")
            self._forget_recipes(name, "edited")
            return None
        if (live := self.current([name]).get(name)) and live.hash == version.hash:
            self._mark(name, stamp, None)
            return None
        return Edit(version, stamp)

    def _stamps(self) -> dict[str, str | None]:
        return dict(self.database.query("SELECT name, stamp FROM tools"))

    def _is_unfinished(self, name: str) -> bool:
        return bool(self.database.query("SELECT 1 FROM tools WHERE name = ? AND stamp IS NULL", name))

    def _finish_copies(self) -> None:
        with self.database.transaction():
            unfinished = [name for (name,) in self.database.query("SELECT name FROM tools WHERE stamp IS NULL")]
            live = self.current(unfinished)
            for name in unfinished:
                if name in live:
                    self.copies.write(live[name])
                    self._mark(name, self.copies.stamp(name), None)
                else:
                    self.copies.delete(name)
                    self._drop(name)

    def _mark(self, name: str, stamp: str | None, fault: str | None) -> None:
        self.database.query(
            "INSERT INTO tools (name, stamp, fault) VALUES (?, ?, ?)"
            " ON CONFLICT DO UPDATE SET stamp = excluded.stamp, fault = excluded.fault",
            *(name, stamp, fault),
        )

    def _make_live(self, version: Version, stamp: str | None) -> None:
        self.versions.keep(version)
        self._mark(version.name, stamp, None)
        point = "UPDATE tools SET hash = ? WHERE name = ? RETURNING id"
        [(row,)] = self.database.query(point, version.hash, version.name)
        words = "INSERT OR REPLACE INTO tool_words (rowid, name, description) VALUES (?, ?, ?)"
        self.database.query(words, row, version.name, version.description)

    def _drop(self, name: str) -> None:
        self.database.query("DELETE FROM tool_words WHERE rowid = (SELECT id FROM tools WHERE name = ?)", name)
        self.database.query("DELETE FROM tools WHERE name = ?", name)

    def _forget_recipes(self, name: str, because: str) -> None:
        for request in self.recipes.forget_users_of(name):
            self._emit(Warned(f'{name} was {because}, so the recipe for "{request}" is forgotten.'))
