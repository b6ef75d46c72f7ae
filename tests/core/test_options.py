import re
from pathlib import Path

import pytest

from auto_tool_agent import Agent, UsageError, fast_solver
from auto_tool_agent.cli.ask import build_parser
from auto_tool_agent.core.options import OPTION_TYPES, Options
from auto_tool_agent.core.preferences import change_preferences

WRONG = [("max_steps", 2.5), ("max_steps", 0), ("memory", -1), ("max_cost", float("inf")), ("style", "prose")]


@pytest.mark.parametrize(("name", "value"), WRONG)
def test_every_way_in_refuses_the_same_values(name, value, command, data_dir):
    with pytest.raises(UsageError, match=name) as from_python:
        Agent(**{name: value})
    for refuse in (lambda: fast_solver("a task", **{name: value}), lambda: change_preferences(data_dir, {name: value})):
        with pytest.raises(UsageError, match=re.escape(str(from_python.value))):
            refuse()
    assert command(f"--{name}={value}", "a request").status == 2


def test_values_that_python_took_before_are_still_taken():
    options = Options.of({"max_steps": 10.0, "fresh": 1, "model": "", "region": "all", "allow_read": {Path("~/a")}})

    assert (options.max_steps, options.fresh, options.model, options.region) == (10, True, None, ("all",))
    assert type(options.max_steps) is int and options.allow_read == (Path.home() / "a",)


def test_each_option_has_a_flag():
    assert OPTION_TYPES.keys() - vars(build_parser().parse_args([])).keys() == {"working_dir"}
