"""The live tools and all their versions. The database is the truth, and the folder holds its editable copies."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from auto_tool_agent.core.database import Database
from auto_tool_agent.library.copies import Copies
from auto_tool_agent.library.schema import MIGRATIONS
from auto_tool_agent.library.version import Version

_FIELDS = "versions.name, source, tests, verdict, request, model"


@dataclass(frozen=True)
class Edit:
    """Files that a person added or changed, as they were when they were read."""

    version: Version
    stamp: str


class Sandbox:
    def __init__(self, data_dir: Path) -> None:
        self.database = Database(data_dir / "state" / "library.db", MIGRATIONS)
        self.copies = Copies(data_dir / "sandbox")

    def current(self, names: Iterable[str]) -> dict[str, Version]:
        """The live version of each of these names that is a tool."""
        rows = self.database.query(
            f"SELECT {_FIELDS} FROM tools JOIN versions USING (hash)"
            " WHERE tools.name IN (SELECT value FROM json_each(?))",
            json.dumps(list(names)),
        )
        return {row["name"]: Version(*row) for row in rows}

    def search(self, text: str, limit: int) -> list[Version]:
        """The tools that share most words with the text, by BM25, and then the newest."""
        words = " OR ".join(f'"{word}"' for word in list(dict.fromkeys(re.findall(r"[^\W_]+", text.lower())))[:100])
        best = "SELECT name FROM tool_words WHERE tool_words MATCH ? ORDER BY bm25(tool_words, 3, 1) LIMIT ?"
        rows = self.database.query(best, words, limit) if words else []
        rows += self.database.query("SELECT name FROM tools WHERE hash IS NOT NULL ORDER BY id DESC LIMIT ?", limit)
        names = list(dict.fromkeys(row["name"] for row in rows))[:limit]
        found = self.current(names)
        return [found[name] for name in names if name in found]

    def faults(self) -> dict[str, str]:
        """Why each file that the forge turned down was turned down."""
        return dict(self.database.query("SELECT name, fault FROM tools WHERE fault IS NOT NULL"))

    def save(self, version: Version) -> None:
        """Makes this the live version. A crash leaves it with no stamp, and `edits` then finishes its copy."""
        with self.database.transaction():
            self._make_live(version, stamp=None)
        self._finish_copies()

    def edits(self) -> list[Edit]:
        """What people have added or changed in the folder. Tools whose files they removed stop being live."""
        if self._stamps() == self.copies.stamps():
            return []
        with self.database.transaction():  # so that no other run is halfway through a copy
            self._finish_copies()
            known, found = self._stamps(), self.copies.stamps()
            for name in known.keys() - found.keys():
                self._forget(name)
            changed = {name: stamp for name, stamp in found.items() if known.get(name) != stamp}
            return [edit for name, stamp in sorted(changed.items()) if (edit := self._read_edit(name, stamp))]

    def adopt(self, edit: Edit, checked: Version, fault: str | None) -> None:
        """Keeps a person's work as a version, which goes live unless it has a fault. Their files stay as they are."""
        with self.database.transaction():
            if self.copies.stamp(checked.name) != edit.stamp:
                return  # changed again since it was read
            if fault:
                self._keep(checked)
                self._mark(checked.name, edit.stamp, fault)
            else:
                self._make_live(checked, edit.stamp)

    def _read_edit(self, name: str, stamp: str) -> Edit | None:
        try:
            version = self.copies.read(name)
        except (OSError, SyntaxError, UnicodeDecodeError) as error:
            self._mark(name, stamp, f"It cannot be read as UTF-8 text: {error}")
            return None
        if (live := self.current([name]).get(name)) and live.hash == version.hash:
            self._mark(name, stamp, None)
            return None
        return Edit(version, stamp)

    def _stamps(self) -> dict[str, str | None]:
        return dict(self.database.query("SELECT name, stamp FROM tools"))

    def _finish_copies(self) -> None:
        with self.database.transaction():
            unwritten = [name for (name,) in self.database.query("SELECT name FROM tools WHERE stamp IS NULL")]
            for name, version in self.current(unwritten).items():
                self.copies.write(version)
                self._mark(name, self.copies.stamp(name), None)

    def _keep(self, version: Version) -> None:
        self.database.query(
            "INSERT INTO versions (hash, name, source, tests, verdict, request, model) VALUES (?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET verdict = excluded.verdict",
            *(
                version.hash,
                version.name,
                version.source,
                version.tests,
                version.verdict,
                version.request,
                version.model,
            ),
        )

    def _mark(self, name: str, stamp: str | None, fault: str | None) -> None:
        self.database.query(
            "INSERT INTO tools (name, stamp, fault) VALUES (?, ?, ?)"
            " ON CONFLICT DO UPDATE SET stamp = excluded.stamp, fault = excluded.fault",
            *(name, stamp, fault),
        )

    def _make_live(self, version: Version, stamp: str | None) -> None:
        self._keep(version)
        self._mark(version.name, stamp, None)
        [(row,)] = self.database.query(
            "UPDATE tools SET hash = ? WHERE name = ? RETURNING id", version.hash, version.name
        )
        words = "INSERT OR REPLACE INTO tool_words (rowid, name, description) VALUES (?, ?, ?)"
        self.database.query(words, row, version.name, version.description)

    def _forget(self, name: str) -> None:
        self.database.query("DELETE FROM tool_words WHERE rowid = (SELECT id FROM tools WHERE name = ?)", name)
        self.database.query("DELETE FROM tools WHERE name = ?", name)
