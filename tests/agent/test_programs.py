"""A program as the answer, and a program inside a tool."""

import subprocess
from pathlib import Path

import pytest
from harness import cell
from missing_programs import require

from auto_tool_agent.agent.strategies.examples import all_examples
from auto_tool_agent.agent.strategies.small import SmallStrategy
from auto_tool_agent.intent.reading import Intent

TASKS = r"""#include <cstdio>
int main() {
    for (int choice; std::scanf("%d", &choice) == 1 && choice;) std::printf("task %d\n", choice);
}
"""


def test_a_two_file_program_is_mended_from_its_diagnostic_and_left_for_the_user(ask, tmp_path):
    require("g++")
    first = cell("""
        files = {
            "main.cpp": '#include <cstdio>\\nint area(int);\\nint main() { std::printf("%d", area(7)); }',
            "lib/area.cpp": "int area(int side) {\\n    return side * sid;\\n}",
        }
        result = run_code("c++", files)
        print(result)
    """)
    second = cell("""
        name = result["diagnostics"][0]["file"]
        files[name] = files[name].replace("sid;", "side;")
        final_answer(run_code("c++", files).check()["stdout"])
    """)

    result = ask(first, second, options=["--files-dir", tmp_path / "made"])

    assert result.value == "49"
    assert "'file': 'lib/area.cpp', 'line': 2" in result.seen()
    assert sorted(path.name for path in (tmp_path / "made").rglob("*")) == ["area.cpp", "lib", "main.cpp"]
    assert "side * side;" in (tmp_path / "made/lib/area.cpp").read_text()


def test_a_source_file_gets_a_program_that_compiles_and_nothing_else(scripted, command):
    require("g++")
    broken = TASKS.replace("int choice", "choice")
    scripted.replies[:] = [
        f"Here it is:\n```cpp\n{TASKS}```\n```sh\ng++ tasks.cpp\n```",
        cell(f"final_answer({broken!r})"),
        cell(f"source = {TASKS!r}\nrun_code('cpp', source, '1 0').check()\nfinal_answer(f'```cpp\\n{{source}}```')"),
    ]

    result = command("-s", "coder.md", "-o", "tasks.cpp", "In C++, code a task manager", requests=scripted.requests)

    assert (result.status, Path("tasks.cpp").read_text()) == (0, TASKS)
    assert 'run_code("cpp", source' in result.seen(1)
    assert "main.cpp:3" in result.seen(2) and "in: for (choice;" in result.seen(2)
    assert "after seeing" not in result.err
    assert subprocess.run(["g++", "-fsyntax-only", "tasks.cpp"], check=False).returncode == 0


def test_a_fence_is_sent_back_only_if_it_offers_a_program(ask):
    reply = "Like this:\n```bash\nls -a\n```"

    assert ask(reply, request="How do I see hidden names in bash?").value == reply
    assert 'run_code("bash"' in ask(reply, cell("final_answer('ls -a')"), request="Write a bash script").seen()


def test_a_tool_that_wraps_a_program_is_tested_kept_and_replayed(ask, data_dir):
    require("gcc")

    def reply(count):
        return cell(f'''
            SOURCE = r"""
            #include <stdint.h>
            #include <stdio.h>
            int main(void) {{
                int64_t n, sum = 0; char line[256]; {count}
                while (fgets(line, 256, stdin) && sscanf(line, "%ld", &n)) sum += n, count++;
                printf("The file holds %d numbers, and their sum, as added up by a program in C, is %ld", count, sum);
            }}
            """
        ''').removesuffix("```")

    trial = reply("int count = zero;") + "run_code('c', SOURCE).check()\n```"
    tool = reply("int count = 0;") + cell('''
        @tool
        def add_up(path: str) -> str:
            """Add up the numbers of a file."""
            return run_code("c", {"sum.c": SOURCE}, Path(path).read_text()).check()["stdout"]

        def test_adds():
            Path("a").write_text("1\\n2\\n")
            assert add_up("a").endswith(" 3")

        final_answer(add_up("numbers.txt"))
    ''').removeprefix("```python")
    Path("numbers.txt").write_text("20\n22\n")

    first = ask(trial, tool, request="add up numbers.txt")
    Path("numbers.txt").write_text("5\n")
    again = ask(request="add up numbers.txt")

    assert first.value.endswith(" 42") and "tests: 1 passed" in first.err
    assert (first.report["recipe"], first.report["files"]) == ("kept", [])
    assert again.value.endswith(" 5") and again.report["replayed"]
    assert "from auto_tool_agent.tools import run_code, tool" in (data_dir / "sandbox/add_up.py").read_text()


@pytest.mark.parametrize(
    ("request_", "is_program"),
    [
        ("In C++, code a task manager", True),
        ("Write a quicksort in Go", True),
        ("please create a small Pascal program that counts", True),
        ("write a tool in C that adds up numbers.txt", False),
        ("make a list of every app in Amplify", False),
        ("which Lambda functions are written in Python?", False),
    ],
)
def test_a_request_for_a_program_is_told_from_one_for_data(request_, is_program):
    assert Intent(request_).wants_a_program is is_program


def test_the_embedded_model_is_shown_a_program_in_the_language_asked_for():
    examples = [example for example in all_examples() if example.source == "program"]

    shown = [SmallStrategy().opening("", Intent(example.request), [])[-1].text for example in examples]

    assert shown == [example.reply(tested=False) for example in examples]
    assert len(set(shown)) == 10
    assert "run_code" in SmallStrategy().opening("Use run_code.", Intent("fizzbuzz"), [])[-1].text
