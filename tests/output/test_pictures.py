from pathlib import Path

import pytest

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.output.delivery import markdown_with_pictures

MADE = [Path("/w/files/cost (1).png"), Path("/w/files/data.csv")]
LINK = "../files/cost%20%281%29.png"


@pytest.mark.parametrize(
    ("value", "markdown"),
    [
        ("cost (1).png", f"![cost 1]({LINK})\n"),
        ("See ![it](/w/files/cost%20%281%29.png).", f"See ![it]({LINK}).\n"),
        ("[Rows](data.csv), [a](http://a/b)", f"[Rows](../files/data.csv), [a](http://a/b)\n\n![cost 1]({LINK})\n"),
        ([{"n": 1}], f"| n |\n| --- |\n| 1 |\n\n![cost 1]({LINK})\n"),
    ],
)
def test_each_picture_is_linked_once_from_the_answers_folder(value, markdown):
    assert "".join(markdown_with_pictures(Answer.of(value), MADE, Path("/w/reports"))) == markdown
