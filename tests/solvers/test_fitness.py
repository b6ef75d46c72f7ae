import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.solvers.fitness import Score

EVALUATOR = """
import runpy

def evaluate(program_path):
    return {"combined_score": runpy.run_path(program_path)["value"], "hint": "go higher"}
"""


def test_an_evaluator_scores_and_its_output_is_fed_back(fitness):
    measured = fitness(EVALUATOR)
    measured.check()
    assert measured.score("print('hello')\nvalue = 0.1") == Score(0.1, "hello\nhint: go higher", True)
    feedback = measured.score("print('x' * 10**6)\nvalue = 1").feedback
    assert len(feedback) < 1600 and feedback.endswith("go higher")


@pytest.mark.parametrize(
    ("candidate", "said"),
    [
        ("value = float('nan')", "nan"),
        ("value = '9'", "no number"),
        ("value = 1 / 0", "ZeroDivisionError"),
        ("import os\nprint('{\"combined_score\": 9}\\n9')\nos._exit(0)", "before there was a score"),
    ],
)
def test_a_failing_or_lying_candidate_ranks_last(fitness, candidate, said):
    score = fitness(EVALUATOR).score(candidate)
    assert score.value is None and said in score.feedback


def test_a_candidate_that_times_out_ranks_last(fitness):
    score = fitness(EVALUATOR, seconds=0.2).score("import time\ntime.sleep(600)")
    assert score.value is None and "timed out" in score.feedback


@pytest.mark.parametrize("jail", ["auto", "landlock"])
def test_a_candidate_reads_what_the_run_reads_and_changes_nothing(fitness, tmp_path, jail):
    for name in ("data.txt", ".env", "closed.txt", "../outside.txt"):
        Path(name).write_text("A=1")
    measured = fitness(EVALUATOR, jail=jail, allow_write=(Path.cwd(),), closed=(Path("closed.txt").resolve(),))
    candidate = f"""
value = 0
for name in ["data.txt", ".env", "closed.txt", {str(tmp_path / "outside.txt")!r}, "evaluator.py"]:
    try:
        value += open(name, "w").write("x") if name.endswith(".py") else len(open(name).read())
    except OSError:
        pass
"""
    assert measured.score(candidate).value == len("A=1")
    Path("evaluator.py").write_text("def evaluate(path): return {'combined_score': 99}")
    assert measured.score("value = 2").value == 2


@pytest.mark.parametrize(
    ("candidate", "value"),
    [("echo 7; echo Score: -2.5e1", -25), ("echo 3 passed in 0.5s", 1), ("echo 9; exit 1", None), ("echo nan", None)],
)
def test_a_command_gives_a_number_or_passes_or_fails(fitness, candidate, value):
    assert fitness(test='sh "{candidate}"', ext=".sh").score(candidate).value == value


@pytest.mark.parametrize(
    ("scorer", "said"),
    [
        ({"evaluator": "import no_such_module"}, "no_such_module"),
        ({"evaluator": "def score(path): pass"}, "no function evaluate"),
        ({"test": "cat {candidate} | no-such-program"}, "no program no-such-program"),
        ({"test": "python missing.py {candidate}"}, "missing.py cannot be read"),
        ({"test": "python -m missing {candidate}"}, "no module missing"),
        ({"test": "true"}, "never names"),
    ],
)
def test_a_scorer_that_cannot_start_is_found(fitness, scorer, said):
    with pytest.raises(UsageError, match=said):
        fitness(**scorer).check()


def test_a_command_may_run_what_it_has_made(fitness):
    measured = fitness(test="A=1 cp {candidate} $TMPDIR/made 2>&1 && cd $TMPDIR && ./made", ext=".sh")
    measured.check()
    assert measured.score("#!/bin/sh\necho 4").value == 4


def test_with_no_measure_code_must_compile_and_prose_passes(fitness):
    code = fitness()
    code.check()
    assert code.score("raise SystemExit(1)") == Score(0, "", False)
    assert code.score("def f(:").value is None
    assert fitness(ext=".md").score("def f(:") == Score(0, "", False)


def test_a_job_can_travel_and_holds_no_key(fitness, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "canary-key")
    sent = []

    class Pickling(ThreadPoolExecutor):
        def submit(self, *job):
            sent.append(pickle.dumps(job))
            return super().submit(*pickle.loads(sent[-1]))

    with Pickling() as executor:
        candidate = "import os\nvalue = 'OPENAI_API_KEY' in os.environ"
        assert fitness(EVALUATOR, executor=executor).score(candidate).value == 0
    assert b"canary-key" not in sent[0]
