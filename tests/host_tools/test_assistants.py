import os
import signal
import threading
from pathlib import Path

import psutil
from harness import cell, doubling_tool
from scripted import Delayed

GENERIC = ("-s", "generic")
PASS_ON = cell('final_answer(subassistant("do the part"))')


def system_prompt(request):
    return request["messages"][0]["content"]


def test_a_subagent_answers_with_data_and_its_spending_is_the_runs(ask, command):
    result = ask(PASS_ON, cell("1 / 0"), cell("final_answer([{'share': 1 / 4}])"), options=["-i", "1", *GENERIC])
    assert result.value == [{"share": 0.25}]
    assert result.seen(1).endswith("Request: do the part")
    sent = [len("".join(message["content"] for message in one["messages"])) // 4 + 1 for one in result.requests]
    report = result.report
    assert (report["steps"], report["model_requests"], report["input_tokens"]) == (1, 3, sum(sent))
    assert report["recipe"] == "a cell called a model"
    assert "  [subassistant 1] ZeroDivisionError: division by zero\n  [subassistant 1] step 2\n" in result.err
    assert "1 / 0" not in result.err + command("runs", "show", report["run_id"]).out


def test_a_subagent_sees_its_parents_tools_and_keeps_its_own(ask, data_dir):
    parent = doubling_tool(test="", then='final_answer([subassistant("use it"), double(1)])')
    rewrite = doubling_tool(body="return 3 * n", test="", then="final_answer([before, double(5)])")
    result = ask(parent, cell("before = double(5)"), rewrite, options=GENERIC)
    assert result.value == [[10, 15], 2]
    assert "2 * n" in (data_dir / "sandbox/double.py").read_text()


def test_a_chat_goes_on_with_its_variables_or_starts_anew(ask):
    parent = cell("""
        first = coder_subassistant("keep a number")
        second = coder_subassistant("add one to it", restart_chat=False)
        final_answer({"first": first, "second": second, "third": coder_subassistant("is it there")})
    """)
    children = ["n = 6 * 7\nfinal_answer(n)", "final_answer(n + 1)", "final_answer('n' in globals())"]
    result = ask(parent, *map(cell, children), options=GENERIC)
    assert result.value == {"first": 42, "second": 43, "third": False}
    said = [message["content"].rpartition("\n\n")[2] for message in result.requests[2]["messages"][1:]]
    assert said == ["Request: keep a number", cell(children[0]), "Request: add one to it"]
    assert len(result.requests[3]["messages"]) == 2
    assert "programmer" in system_prompt(result.requests[1])


def test_subagents_work_at_once_and_the_cells_clock_stops(ask):
    together = threading.Barrier(2, timeout=20)

    def echo(request):
        together.wait()
        return Delayed(1.1, cell(f"final_answer({request['messages'][-1]['content'][-1]!r}.upper())"))

    parent = cell('final_answer(list(ThreadPoolExecutor().map(subassistant, ["a", "b"])))')
    assert ask(parent, echo, echo, options=["--timeout", "1", *GENERIC]).value == ["A", "B"]


def test_a_task_grants_no_path_and_no_host(ask, site, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/payroll.csv").write_text("name\nhidden-value\n")
    Path("pets.csv").write_text("species\ncat\n")
    task = f"compare pets.csv and {tmp_path}/outside/*.csv with {site.url}/data"
    reading = cell(f"print(open('{tmp_path}/outside/payroll.csv').read())")
    fetching = cell(f"requests.get('{site.url}/data')")
    result = ask(cell(f"subassistant({task!r})"), reading, fetching, options=GENERIC)
    assert "species" in result.seen(1)
    assert "payroll" not in result.seen(1)
    assert "hidden-value" not in str(result.requests)
    assert (result.status, site.seen) == (1, [])
    assert f"--allow-host {site.host}" in result.err.partition("Run this instead:")[2]


def test_a_childs_calls_and_shortfalls_are_its_parents(ask, aws, command):
    child = cell("""
        sqs = boto3.client("sqs", region_name="eu-west-1")
        queues = sqs.list_queues().get("QueueUrls", [])
        try:
            sqs.create_queue(QueueName="refused")
        except Exception:
            pass
        final_answer(queues)
    """)
    result = ask(PASS_ON, child, options=GENERIC)
    assert (result.status, result.report["aws_scope"]["regions"]) == (3, ["eu-west-1"])
    [warning] = result.report["warnings"]
    assert warning.startswith("subassistant 1: The answer may be incomplete")
    assert "sqs:ListQueues" in command("runs", "show", result.report["run_id"]).out


def test_regions_may_be_shared_out_and_the_parent_answers_for_all_of_them(ask, aws):
    regions = ["us-east-1", "eu-west-1"]
    options = [*GENERIC, "--fresh", "--region", regions[0], "--region", regions[1]]
    child = cell("final_answer([s.region_name for s in SCOPES if s.client('sqs').list_queues()])")
    first = cell("found = subassistant('look in us-east-1')\nfinal_answer(found)")
    second = cell("final_answer(found + subassistant('now eu-west-1', restart_chat=False))")
    result = ask(first, child, second, child, options=options)
    assert "not read: sqs in eu-west-1" in result.seen(2)
    assert (result.value, result.report["warnings"]) == (regions, [])


def test_depth_is_bounded(ask):
    result = ask(PASS_ON, PASS_ON, PASS_ON, cell("final_answer('by myself')"), options=GENERIC)
    assert result.value == "by myself"
    assert "only 2 deep" in result.seen()
    assert "[subassistant 1 > subassistant 1] step 2" in result.err


def test_a_subagent_has_its_own_steps_and_shares_the_tokens(ask):
    catching = cell("try:\n    subassistant('go')\nexcept Exception as error:\n    final_answer('gave up')")
    result = ask(catching, cell("print(1)"), options=["--max-steps", "1", *GENERIC])
    assert (result.value, len(result.requests)) == ("gave up", 2)
    assert "subassistant 1 gave no answer. No answer within the limit of 1 steps" in result.err
    result = ask(PASS_ON, options=["--token-budget", "10", *GENERIC])
    assert (result.status, len(result.requests)) == (1, 1)
    assert "--token-budget" in result.report["error"]


def test_ctrl_c_ends_a_subagent_that_is_at_work(ask, site):
    before = set(psutil.Process().children(recursive=True))
    site.pages["/started"] = lambda: os.kill(os.getpid(), signal.SIGINT) or []
    child = cell(f"requests.get('{site.url}/started')\nwhile True: pass")
    result = ask(PASS_ON, child, options=["--allow-host", site.host, *GENERIC])
    assert (result.status, result.report["model_requests"]) == (130, 2)
    assert set(psutil.Process().children(recursive=True)) <= before
