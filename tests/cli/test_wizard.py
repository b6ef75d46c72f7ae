import io
import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pexpect
import pytest
from harness import cell, heed_ctrl_c
from scripted import ScriptedModel

from auto_tool_agent.cli import main
from auto_tool_agent.cli.wizard import ask_about_model
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.preferences import change_preferences, read_preferences
from auto_tool_agent.models.choice import choose_model

KEY = "sk-canary-7f3a"
CHAT_PROMPT = "/help"
BACK_END = """
import json, pathlib
from keyring import backend, errors

FILE = pathlib.Path(__file__).with_name("keys.json")

class Keyring(backend.KeyringBackend):
    priority = 1

    def keys(self):
        if FILE.with_name("locked").exists():
            raise errors.KeyringLocked("Failed to unlock the collection!")
        return json.loads(FILE.read_text())

    def get_password(self, service, user):
        return self.keys().get(user)

    def set_password(self, service, user, password):
        FILE.write_text(json.dumps(self.keys() | {user: password}))

    def delete_password(self, service, user):
        FILE.write_text(json.dumps({name: key for name, key in self.keys().items() if name != user}))
"""


@pytest.fixture(autouse=True)
def no_keyring(monkeypatch, tmp_path):
    """Keeps the tests out of the keyring and the model cache of whoever runs them."""
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("TERM", "dumb")


@pytest.fixture
def keyring_file(no_keyring, monkeypatch, tmp_path):
    folder = tmp_path / "ring"
    folder.mkdir()
    (folder / "file_ring.py").write_text(BACK_END)
    (folder / "keys.json").write_text("{}")
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "file_ring.Keyring")
    return folder / "keys.json"


@contextmanager
def terminal(*arguments):
    words = ["-m", "auto_tool_agent", *arguments]
    child = pexpect.spawn(sys.executable, words, encoding="utf-8", timeout=90, preexec_fn=heed_ctrl_c)
    child.logfile_read, child.delaybeforesend, child.ptyproc.delayafterclose = io.StringIO(), None, 0
    try:
        yield child
    finally:
        child.close(force=True)


def answer(child, *pairs):
    for question, typed in pairs:
        child.expect_exact(question)
        child.sendline(typed)


def ending(child):
    child.expect(pexpect.EOF)
    return child.wait(), child.logfile_read.getvalue()


def set_up(*pairs):
    with terminal("setup") as child:
        answer(child, *pairs)
        status, screen = ending(child)
    assert status == 0 and KEY not in screen, screen
    return screen


def run(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "auto_tool_agent", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return done.returncode, done.stdout, done.stderr


def chosen(data_dir):
    return choose_model(None, Environment.load(Path.cwd(), data_dir))


def holders_of_the_key(folder):
    return [path.name for path in folder.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def server_answers(model):
    about_the_model = ("Choice [openai]: ", "server"), ("Endpoint", model.url), ("Model [", "mine"), ("Key (", KEY)
    return *about_the_model, ("Choice [aws.md]: ", "generic"), ("Choice [code]: ", "")


def first_run(model):
    """From a bare command to the answer of a chat's turn."""
    model.replies.append(cell("import os\nfinal_answer(f'{6 * 7}, leaked: ' + str('canary' in str(os.environ)))"))
    with terminal() as child:
        answer(child, *server_answers(model), (CHAT_PROMPT, "work it out"))
        child.expect_exact("42, leaked: False")
        child.sendline("/quit")
        status, screen = ending(child)
    assert status == 0 and KEY not in screen
    assert (model.headers[0]["authorization"], model.requests[0]["model"]) == (f"Bearer {KEY}", "mine")
    assert "web APIs and data" in model.requests[0]["messages"][0]["content"]


def test_with_no_keyring_the_key_goes_to_a_private_file_and_later_runs_use_the_model(data_dir, tmp_path, command):
    data_dir.mkdir()
    (data_dir / ".env").write_text("# mine\nTAVILY_API_KEY=kept\n")
    with ScriptedModel() as model:
        set_up(*server_answers(model))
        model.replies.append(cell("import os\nfinal_answer(['canary' in str(os.environ), len('four')])"))
        assert command("-f", "json", "count the letters").value == [False, 4]

    assert model.headers[0]["authorization"] == f"Bearer {KEY}"
    assert holders_of_the_key(tmp_path) == [".env"] and (data_dir / ".env").stat().st_mode & 0o777 == 0o600
    assert (data_dir / ".env").read_text().startswith("# mine\nTAVILY_API_KEY=kept\n")
    with terminal() as child:
        child.expect_exact(CHAT_PROMPT)
        assert "Which model" not in child.before


def test_a_key_in_the_keyring_is_read_only_when_a_model_is_needed(keyring_file, tmp_path, ask):
    with pytest.MonkeyPatch.context() as patch, ScriptedModel() as model:
        for name in model.env:
            patch.delenv(name)
        first_run(model)
    assert holders_of_the_key(tmp_path) == ["keys.json"]

    keyring_file.with_name("locked").touch()
    with pytest.MonkeyPatch.context() as patch:
        # The process's key comes first, and the recipe is another model's.
        assert ask(cell("final_answer(len('four'))"), options=["--model", "openai/other"]).value == 4
        patch.delenv("OPENAI_API_KEY")
        status, out, imports = run("-f", "json", "do the job")
        assert (status, out.strip()) == (0, "4") and "| keyring" not in imports.replace("  ", "")
        status, _, error = run("something new")
        assert status == 2 and "keyring, which is locked" in error and "Traceback" not in error


def test_a_working_folders_endpoint_gets_no_key_from_the_keyring(data_dir):
    data_dir.mkdir()
    (data_dir / ".env").write_text("AUTO_TOOL_AGENT_KEYRING=OPENAI_API_KEY\n")
    Path(".env").write_text("OPENAI_BASE_URL=http://127.0.0.1:1/v1\n")

    assert chosen(data_dir).key is None


def test_a_locked_keyring_loses_no_answer_and_a_key_does_not_follow_to_another_endpoint(keyring_file, data_dir):
    rest = ("Choice [aws.md]: ", ""), ("Choice [code]: ", "")
    keyring_file.with_name("locked").touch()
    with terminal("setup") as child:
        answer(child, ("Choice [openai]: ", ""), ("Model [", ""), ("Key (", KEY), *rest)
        child.expect_exact("Failed to unlock")
        keyring_file.with_name("locked").unlink()
        answer(child, ("Choice [retry]: ", ""))
        assert ending(child)[0] == 0
    assert [*json.loads(keyring_file.read_text()).values()] == [KEY]

    with ScriptedModel() as model:
        set_up(("Choice [", "server"), ("Endpoint", model.url), ("Model [", ""), ("Enter for none", ""), *rest)

    assert (chosen(data_dir).url, chosen(data_dir).key) == (model.url, None)
    assert keyring_file.read_text() == "{}"


def test_bad_answers_are_asked_again_and_a_variable_that_comes_first_is_named(data_dir, monkeypatch):
    change_preferences(data_dir, {"model": "local", "max_cost": 1})
    Path(".env").write_text("AUTO_TOOL_AGENT_MODEL=groq\n")

    screen = set_up(
        *[("Choice [openai]: ", typed) for typed in ("0", "\x1b[A", "azure")],
        *[("Endpoint", typed) for typed in ("", "ftp://x", "https://127.0.0.1:1/")],
        *[("Deployment: ", typed) for typed in ("", "prod")],
        *[("Key (", typed) for typed in ("", "two words", KEY)],
        ("Choice [aws.md]: ", "2"),
        ("Choice [code]: ", "tools"),
    )

    assert "Warning: AUTO_TOOL_AGENT_MODEL in this folder's .env comes first" in screen
    monkeypatch.chdir(data_dir)
    choice = chosen(data_dir)
    assert (choice.name, choice.url, choice.key) == ("azure/prod", "https://127.0.0.1:1", KEY)
    assert read_preferences(data_dir) == {"max_cost": 1, "system_prompt": "coder.md", "style": "tools"}


def test_a_key_in_the_environment_is_offered_and_not_copied(data_dir, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", KEY)

    set_up(("Choice [gemini]: ", ""), ("Model [", ""), ("uses GEMINI_API_KEY", ""), ("Choice [", ""), ("Choice [", ""))

    assert (chosen(data_dir).provider, chosen(data_dir).explicit) == ("gemini", True)
    assert holders_of_the_key(data_dir) == []


def test_the_embedded_model_gives_its_size_and_has_no_key_or_style(data_dir):
    change_preferences(data_dir, {"style": "tools"})

    screen = set_up(("Choice [openai]: ", "local"), ("Choice [aws.md]: ", ""))

    assert "GB)" in screen and chosen(data_dir).name == "local" and "style" not in read_preferences(data_dir)


def test_a_missing_extra_is_explained_and_the_question_is_asked_again(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    monkeypatch.setattr(sys, "stdin", io.StringIO("local\nbedrock\nmine\n"))

    assert ask_about_model(Environment()).model == "bedrock/mine"
    assert 'pip install ".[local]"' in capsys.readouterr().err


@pytest.mark.parametrize("control", ["c", "d"])
def test_leaving_at_the_last_question_changes_nothing(control, keyring_file, data_dir):
    with terminal("setup") as child:
        answer(child, ("Choice [", "groq"), ("Model [", ""), ("Key (", KEY), ("Choice [aws.md]: ", ""))
        child.expect_exact("Choice [code]: ")
        child.sendcontrol(control)
        status, screen = ending(child)

    assert status == 130 and "Nothing was changed" in screen
    assert not data_dir.exists() and keyring_file.read_text() == "{}"


@pytest.mark.parametrize("arguments", [[""], ["-o", "a.csv"], ["--report", "r"], ["-u", os.devnull], ["--continue"]])
def test_a_request_that_went_missing_is_wrong_usage_even_at_a_terminal(arguments, monkeypatch):
    screen, device = os.openpty()
    with os.fdopen(screen, "rb", 0) as shown, os.fdopen(device, "w") as typed, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", typed)
        patch.setattr(sys, "stderr", typed)
        assert main(arguments) == 2
        typed.flush()
        assert re.search(b"There is no request|follow", shown.read(4096))


def test_with_no_terminal_nothing_is_asked(command):
    bare, setup = command(), command("setup")

    assert (bare.status, setup.status) == (2, 2) and "usage:" in bare.err and "needs a terminal" in setup.err
