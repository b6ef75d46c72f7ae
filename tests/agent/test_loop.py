from pathlib import Path

import pytest
from harness import cell, doubling_tool
from scripted import Cut, Delayed, Failure

from auto_tool_agent.agent.conversation import Conversation, Step
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.models.base import Message


def test_variables_last_and_the_last_expression_is_shown(ask):
    result = ask(cell("a = 20\na + 1"), cell("final_answer(a + 22)"))

    assert result.value == 42
    assert "Output:\n21" in result.seen()


@pytest.mark.parametrize(
    "code",
    [
        "try:\n    final_answer(7)\nexcept Exception:\n    final_answer(8)",
        "try:\n    final_answer(7)\nexcept:\n    pass\nfinal_answer(8)",
        "result = 7",
        "result = 7\nprint(result)",
        "if __name__ == '__main__':\n    final_answer(answer=7)",
        "from smolagents import final_answer\nfinal_answer(math.isqrt(49))",
        'text = """\n```\n"""\nfinal_answer(len(text) + 2)',
    ],
)
def test_ways_to_finish(ask, code):
    assert ask(f"```python\n{code}\n```").value == 7


@pytest.mark.parametrize(
    "code", ["results = 7", "result = 7\nother = 1", "print(7)", "result = [7]\nprint(len(result))"]
)
def test_nothing_else_ends_a_run(ask, code):
    assert ask(cell(code), cell("final_answer(8)")).value == 8


def test_prose_answers_a_question_of_knowledge_without_its_reasoning(ask):
    assert ask("<think>Hm.</think>Paris.", request="What is the capital of France?").value == "Paris."


def test_promises_with_no_code_are_sent_back_and_then_the_run_fails(ask):
    result = ask(*["Let me count them."] * 9, request="how many orders came in?")

    assert (result.status, result.out, len(result.requests)) == (1, "", 3)
    assert "no ```python block" in result.seen()


@pytest.mark.parametrize(
    ("request_", "stands"),
    [
        ("What is an S3 bucket?", True),
        ("Explain the difference between EBS and EFS", True),
        ("hello", True),
        ("What does the S in S3 stand for?", True),
        ("What is the retention of prod-orders?", False),
        ("list all sns topics", False),
        ("what is the biggest volume?", False),
        ("what is the total in a.csv", False),
        ("what are the lambda functions", False),
        ("explain my bill", False),
        ("What is the mean age in the survey?", False),
        ("Explain which S3 buckets are public", False),
        ("What are the open tickets?", False),
    ],
)
def test_which_requests_need_no_data(request_, stands):
    assert Intent(request_).wants_general_knowledge is stands


def test_a_cut_reply_runs_nothing_and_saves_nothing(ask, data_dir):
    result = ask(Cut(doubling_tool() + "\n```python\n@tool\ndef ha"), cell("final_answer(1)"))

    assert result.value == 1
    assert "cut at the token limit" in result.seen()
    assert not (data_dir / "sandbox/double.py").exists()


def test_a_repeated_failing_cell_is_noticed_and_the_old_output_stays(ask):
    Path("out.json").write_text("old")

    result = ask(*[cell("{}['size']")] * 9, options=["-i", "9", "-o", "out.json"])

    assert (result.status, len(result.requests), result.report["status"]) == (1, 3, "failed")
    assert "Write it another way" in result.seen()
    assert "KeyError: 'size'" in result.report["error"]
    assert Path("out.json").read_text() == "old"


@pytest.mark.parametrize(
    ("options", "code", "requests"),
    [
        (["--max_iterations", "2"], "{n} / 0", 2),
        (["--max-steps", "7"], "print({n})", 7),
        (["--token-budget", "10"], "print({n})", 1),
    ],
)
def test_limits_hold(ask, options, code, requests):
    result = ask(*[cell(code.format(n=n)) for n in range(9)], options=options)

    assert (result.status, len(result.requests)) == (1, requests)
    assert options[0] in result.err
    assert result.report["cost_usd"] is None
    assert "cost unknown" in result.err


def test_the_cost_limit_holds(ask, scripted):
    scripted.name = "gpt-4o"

    result = ask(cell("print(1)"), cell("print(2)"), options=["--model", "openai/gpt-4o", "--max-cost", "0.0001"])

    assert (result.status, len(result.requests)) == (1, 1)
    assert result.report["cost_usd"] > 0.0001


@pytest.mark.parametrize("reply", [Delayed(60), cell("time.sleep(60)")])
def test_the_deadline_holds_for_the_model_and_for_a_cell(ask, reply):
    ask(cell("final_answer(0)"), request="import the libraries")

    result = ask(reply, cell("final_answer(1)"), options=["--deadline", "1"])

    assert (result.status, len(result.requests)) == (1, 1)
    assert "--deadline" in result.err


def test_each_retry_after_a_full_context_is_smaller_and_then_it_stops(ask):
    too_long = Failure(
        400, {"error": {"message": "maximum context length exceeded", "code": "context_length_exceeded"}}
    )

    result = ask(*[cell(f"print('{n}' * 2500)") for n in range(4)], *[too_long] * 20)

    sizes = [len(str(request["messages"])) for request in result.requests[4:]]
    assert result.status == 1
    assert 2 < len(sizes) < 10
    assert sizes == sorted(set(sizes), reverse=True)
    assert "too long for the model's context" in result.err


def test_old_steps_are_shortened_before_the_context_overflows():
    conversation = Conversation([Message("system", "system")], "", "the request", context_tokens=3000)
    for n in range(40):
        conversation.add(Step(f"reply {n}", str(n % 10) * 2000), news="")

    messages = conversation.messages()

    assert sum(len(message.text) for message in messages) < 3000 * 3
    assert "the request" in messages[1].text
    assert messages[-1].text == "9" * 2000


def test_an_unmet_form_is_sent_back(ask):
    replies = cell('final_answer([{"Name": "a"}])'), cell('final_answer([{"region": "r", "bucket_name": "a"}])')

    result = ask(*replies, request="list things with columns bucket_name, region", options=["-f", "csv"])

    assert result.out.splitlines() == ["bucket_name,region", "a,r"]
    assert "not accepted" in result.seen()


@pytest.mark.parametrize(("options", "status", "delivered"), [([], 3, True), (["--strict"], 1, False)])
def test_a_form_that_stays_unmet_makes_the_answer_incomplete(ask, options, status, delivered):
    result = ask(*[cell('final_answer([{"x": 1}])')] * 3, request='list as [{"name": "string"}]', options=options)

    assert (result.status, bool(result.out)) == (status, delivered)
    assert "name" in result.report["warnings"][0]
