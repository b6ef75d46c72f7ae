"""The whole job: a question is saved, varied, watched, shared through git, and run elsewhere with no model."""

import csv
import io
import shutil
import subprocess
from pathlib import Path

from harness import cell
from missing_programs import require

REQUEST = "Which services in costs.csv cost at least 20?"
REPLY = cell('''
    @tool
    def dear_services(path: str, min_cost: float) -> list[dict]:
        """List the services that cost at least so much."""
        return [row for row in read_table(path) if row["cost"] >= min_cost]

    def test_keeps_the_dear_one(tmp_path):
        (tmp_path / "a.csv").write_text("service,cost\\na,1\\nb,5\\n")
        assert dear_services(str(tmp_path / "a.csv"), 5) == [{"service": "b", "cost": 5}]

    final_answer(dear_services("costs.csv", 20))
''')


def rows(result, status=0):
    assert result.status == status, result.err
    return list(csv.reader(io.StringIO(result.out)))[1:]


def test_from_asking_to_a_colleagues_run(scripted, command, monkeypatch, tmp_path):
    require("git")
    scripted.replies[:] = [REPLY]
    Path("costs.csv").write_text("service,cost\nqueues,10\nstorage,22\ncompute,31\n")

    asked = command("-s", "generic", "-f", "csv", "--save-as", "dear", REQUEST)
    assert rows(asked) == [["storage", "22"], ["compute", "31"]]
    assert rows(command("recipes", "run", "dear", "-f", "csv", "--set", "min_cost=25")) == [["compute", "31"]]

    nightly = ("recipes", "run", "dear", "-f", "csv", "--changes", "--fail-if", "changes")
    Path("costs.csv").write_text("service,cost\nqueues,40\nstorage,22\ncompute,33\n")
    changed = command(*nightly)
    assert sorted(rows(changed, status=4)) == [["added", "queues", "40", ""], ["changed", "compute", "33", "31"]]

    repository = tmp_path / "audits"
    assert command("recipes", "export", "dear", "--to", repository / "recipes").status == 0
    files = {path.relative_to(repository).as_posix(): path.read_text() for path in repository.rglob("*.*")}
    assert files.keys() == {
        f"recipes/dear/{name}"
        for name in ("recipe.toml", "cell_1.py", "tools/dear_services.py", "tools/test_dear_services.py")
    }
    assert "Made tests" in files["recipes/dear/tools/test_dear_services.py"]
    assert not any(word in text for text in files.values() for word in (str(tmp_path), "storage", "compute"))
    for words in ("init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm Share"):
        subprocess.run(["git", "-C", repository, *words.split()], check=True)

    for name in scripted.env:
        monkeypatch.delenv(name)
    shutil.rmtree(tmp_path / "data")
    (theirs := tmp_path / "theirs").mkdir()
    monkeypatch.chdir(theirs)
    Path("costs.csv").write_text("service,cost\nmail,21\nsearch,3\n")

    imported = command("recipes", "import", repository.as_uri())
    assert imported.status == 0 and "dear_services: live; tests: 1 passed" in imported.out, imported.err
    assert rows(command("recipes", "run", "dear", "-f", "csv")) == [["mail", "21"]]
    assert len(scripted.requests) == 1
