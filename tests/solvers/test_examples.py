import math
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from harness import cell
from missing_programs import require

EXAMPLES = Path(__file__).parents[2] / "examples"

TASK_MANAGER = """```pascal
program Tasks;
{$mode objfpc}{$H+}
uses SysUtils;
var
  names: array[1..99] of string;
  marks: array[1..99] of char;
  line: string;
  count: integer = 0;
  n: integer;
begin
  while not eof do begin
    readln(line);
    n := StrToIntDef(Copy(line, 6, 9), 0);
    case Copy(line, 1, 4) of
      'add ': begin Inc(count); names[count] := Copy(line, 5, 999); marks[count] := ' ' end;
      'done': if (n >= 1) and (n <= count) then marks[n] := 'x' else writeln('no such task');
      'list': for n := 1 to count do writeln(n, '. [', marks[n], '] ', names[n]);
    end;
  end;
end.
```"""

GRID_AND_ONE = cell("""
    def pack():
        grid = [(i % 5 / 5 + 0.1, i // 5 / 5 + 0.1, 0.1 - 1e-9) for i in range(25)]
        return [*grid, (0.2, 0.2, 0.04)]
""")


@pytest.fixture
def example(scripted, command):
    """Runs the script's own command, in a copy of its folder and in this process."""

    def run(name, *replies, options=("--candidates", "1")):
        shutil.copytree(EXAMPLES / name, ".", dirs_exist_ok=True)
        scripted.replies += replies
        words = shlex.split(Path("run.sh").read_text().partition("exec auto_tool_agent")[2].replace("\\\n", ""))
        place = words.index("$@")
        result = command(*words[:place], *options, *words[place + 1 :], requests=scripted.requests)
        assert result.status == 0, result.err
        return result

    return run


def test_the_essay_is_the_merge_if_the_judge_cannot_tell(example):
    drafts = iter(["# One", "# Two", "# Both"])

    def reply(request):
        return "A" if "Solution A" in request["messages"][-1]["content"] else next(drafts)

    assert example("essay", *[reply] * 7, options=["--candidates", "2"]).out.strip() == "# Both"


def test_the_task_manager_is_mended_with_the_compilers_output(example):
    require("fpc")
    result = example("task_manager", TASK_MANAGER.replace("uses SysUtils;", ""), TASK_MANAGER)
    assert "StrToIntDef" in result.seen() and "measured: 1." in result.err


def test_the_readme_is_written_from_the_code(example):
    readme = "# Shop\n\n```python\ntotal(['apple'])\n```\n"
    saving = f'<savetofile filename="solution1.md">\n{readme}</savetofile>'
    result = example("readme", cell("print(source_code_to_string('shop'))"), saving)
    assert "Every third one is free" in result.seen() and result.out == readme


def test_the_circles_grow(example):
    result = example("circles", GRID_AND_ONE, options=["--candidates", "1", "--generations", "1"])
    assert "(initial): 2.166666" in result.err and "measured: 2.539999" in result.err


@pytest.mark.parametrize(
    ("packing", "fault"), [("[[size] for size in sizes]", None), ("[sizes]", "capacity"), ("[sizes[:1]]", "one bin")]
)
def test_the_bins_evaluator_takes_only_true_packings(packing, fault):
    evaluate, initial = runpy.run_path(str(EXAMPLES / "bins/evaluator.py"))["evaluate"], EXAMPLES / "bins/initial.py"
    Path("other.py").write_text(initial.read_text().replace("return bins", f"return {packing}"))
    if fault:
        with pytest.raises(ValueError, match=fault):
            evaluate("other.py")
    else:
        assert 0 < evaluate("other.py")["combined_score"] < evaluate(initial)["combined_score"] < 1


@pytest.mark.parametrize(
    "last", [[], [[0.2, 0.2, 0.0414213573]], [[0.2, 0.2, -1]], [[0.2, 0.2, math.nan]], [[0, 0, 0.01]]]
)
def test_the_circles_evaluator_is_strict(last):
    sum_of_radii = runpy.run_path(str(EXAMPLES / "circles/evaluator.py"))["sum_of_radii"]
    grid = [[i % 5 / 5 + 0.1, i // 5 / 5 + 0.1, 0.1 - 1e-9] for i in range(25)]
    assert sum_of_radii([*grid, [0.2, 0.2, 0.0414213572]]) > 2.54
    with pytest.raises(ValueError):
        sum_of_radii(grid + last)
