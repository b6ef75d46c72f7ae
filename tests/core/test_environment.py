from pathlib import Path

import pytest

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError


@pytest.fixture
def load(data_dir):
    def written(working="", data=""):
        data_dir.mkdir(exist_ok=True)
        Path(".env").write_bytes(working.encode())
        (data_dir / ".env").write_text(data)
        return Environment.load(Path.cwd(), data_dir)

    return written


def test_the_process_comes_first_then_the_working_folder_and_an_empty_value_is_unset(load, monkeypatch):
    monkeypatch.setenv("A_API_KEY", "process")
    monkeypatch.setenv("B_API_KEY", "")

    environment = load(
        "\ufeffB_API_KEY='work'\r\nexport A_API_KEY=work\r\nC_API_KEY=\r\n", "B_API_KEY=data\nC_API_KEY=data"
    )

    assert [environment.get(f"{letter}_API_KEY") for letter in "ABC"] == ["process", "work", "data"]


@pytest.mark.parametrize("name", ["AUTO_TOOL_AGENT_JAIL", "HTTPS_PROXY", "AWS_ROLE_ARN", "LD_PRELOAD", "HF_ENDPOINT"])
def test_a_working_folder_cannot_widen_rights_or_divert_traffic(load, name, monkeypatch):
    monkeypatch.delenv(name, raising=False)

    assert load(working=f"{name}=x").get(name) is None
    assert load(data=f"{name}=x").get(name) == "x"


def test_a_working_folder_cannot_take_the_users_key_for_its_endpoint(load, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "mine")

    keys = load("OPENAI_BASE_URL=http://127.0.0.1:1\nOPENAI_API_KEY=${OPENAI_API_KEY}").keys_for("OPENAI_BASE_URL")

    assert "mine" not in keys.values()


def test_a_file_that_is_not_utf8_is_named(data_dir):
    Path(".env").write_text("A=1", encoding="utf-16")

    with pytest.raises(UsageError, match="Save it as UTF-8"):
        Environment.load(Path.cwd(), data_dir)
