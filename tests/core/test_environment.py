from pathlib import Path

import pytest

from auto_tool_agent.core.environment import Environment, change_data_file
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


def test_a_working_folder_cannot_name_keys_in_the_keyring(load):
    assert load(working="AUTO_TOOL_AGENT_KEYRING=OPENAI_API_KEY").get("OPENAI_API_KEY") is None


@pytest.mark.parametrize("value", ["sk-plain_1", "a'b\\", 'x #y "z" ${HOME}'])
def test_a_change_keeps_the_other_lines_and_closes_the_file_to_others(data_dir, value):
    data_dir.mkdir()
    (data_dir / "real").write_bytes(b"\xef\xbb\xbfKEY=old\n# mine\r\nexport GONE=1\nKEY=older\nOTHER='a\nb'")
    (data_dir / "real").chmod(0o644)
    (data_dir / ".env").symlink_to("real")

    change_data_file(data_dir, {"KEY": value, "GONE": None})

    assert Environment.load(data_dir, data_dir).data_file == {"OTHER": "a\nb", "KEY": value}
    assert (data_dir / "real").read_bytes().startswith(b"# mine\r\nOTHER='a\nb'\nKEY=")
    assert (data_dir / "real").stat().st_mode & 0o777 == 0o600
