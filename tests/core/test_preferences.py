import json

import pytest

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.preferences import change_preferences, read_preferences


def test_changes_are_merged_and_none_removes_one(data_dir):
    assert read_preferences(data_dir) == {} and not data_dir.exists()

    change_preferences(data_dir, {"model": "local", "max_cost": 0.5, "confirm": True})
    change_preferences(data_dir, {"model": None, "style": "tools"})

    assert read_preferences(data_dir) == {"max_cost": 0.5, "confirm": True, "style": "tools"}
    assert json.loads((data_dir / "state/preferences.json").read_text())["format"] == 1


@pytest.mark.parametrize(
    "change",
    [
        {"allow_host": ["*"]},
        {"jail": "none"},
        {"OPENAI_API_KEY": "k"},
        {"format": 2},
        {"style": "prose"},
        {"model": " "},
        {"max_steps": True},
        {"max_steps": 1.5},
        {"max_cost": float("nan")},
        {"timeout": 0},
        {"confirm": "no"},
    ],
)
def test_a_right_a_key_or_a_bad_value_is_refused_with_the_rest_of_its_change(data_dir, change):
    change_preferences(data_dir, {"memory": 100})

    with pytest.raises(UsageError, match=next(iter(change))):
        change_preferences(data_dir, {"memory": 200, **change})

    assert read_preferences(data_dir) == {"memory": 100}


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        (b'{"format": 1, "sty', "delete it"),
        (b"\xff[]", "delete it"),
        (b"[]", "names no format"),
        (b'{"format": 1, "jail": "none"}', 'no preference "jail"'),
        (b'{"format": 2, "colour": "red"}', "Upgrade"),
    ],
)
def test_a_damaged_or_newer_file_is_named_and_left_alone(data_dir, content, remedy):
    path = data_dir / "state/preferences.json"
    path.parent.mkdir(parents=True)
    path.write_bytes(content)

    with pytest.raises(UsageError, match=rf"preferences\.json.*{remedy}"):
        change_preferences(data_dir, {"style": "code"})

    assert path.read_bytes() == content
