import inspect

import pytest

from auto_tool_agent import tools
from auto_tool_agent.agent.prompts import tool_list
from auto_tool_agent.forge.checks import name_fault
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.library.built_ins import built_ins, fitting_built_ins, named_built_ins


def shown(request, system_prompt=""):
    return [tool.name for tool in named_built_ins(request, system_prompt) + fitting_built_ins(Intent(request))]


def test_the_text_of_each_built_in_gives_its_parameters_and_summary():
    for name, tool in built_ins().items():
        function = getattr(tools, name)
        assert tool.description == inspect.getdoc(function)
        assert tool.summary and all(parameter in tool.signature for parameter in inspect.signature(function).parameters)


def test_only_a_few_names_are_reserved():
    reserved = {name for name in tools.__all__ if name_fault(name)}

    assert reserved == {"tool", "FILES", "SCOPES", "read_aws", "read_table", "run_code"}


@pytest.mark.parametrize(
    "question",
    [
        "list all s3 buckets",
        "total per team in costs.csv",
        "the five largest files under logs/",
        "count lines by status code in access.log",
        "which lambda functions run python 3.9?",
        "summarize spending per team in costs.csv",
        "compare sales in 2023 and 2024 in sales.xlsx",
        "how many lines does each file in logs/ have",
        "top search terms on the web shop in queries.csv",
        "list the users at https://api.example.com/users",
        "find running ec2 instances with no Name tag",
        "open issues per author from https://api.example.com/issues",
        "clicks per browser in visits.csv",
        "get the size of each directory",
        "list deleted files in audit.log",
        "find functions that run python",
    ],
)
def test_a_plain_question_about_data_shows_none(question):
    assert shown(question, "read_aws(service, operation) gives rows. Summarize nothing.") == []


@pytest.mark.parametrize(
    ("request_", "name"),
    [
        ("replace foo with bar in config.ini", "replace_on_file"),
        ("compare old.txt with new.txt", "compare_files"),
        ("show the directory tree of src", "list_directory_tree"),
        ("count the lines of code in src", "count_lines_of_code"),
        ("search the files under src for TODO", "search_in_files"),
        ("extract the function signatures of app.js", "extract_function_signatures"),
        ("search the web for the tallest tower", "web_search"),
        ("summarize notes.txt", "summarize_local_file"),
        ("what does get_now give?", "get_now"),
    ],
)
def test_a_fitting_built_in_is_among_the_few_shown(request_, name):
    assert name in shown(request_)
    assert len(shown(request_)) <= 3


def test_what_the_system_prompt_names_is_shown_however_little_room_there_is():
    lines = [tool.line for tool in named_built_ins("hello", "Use `summarize` and copy_file.")]

    text = tool_list(lines, ["other()"], room=10)

    assert "summarize(" in text and "copy_file(" in text and "other" not in text and "#" not in text
