"""Kept answers. Where the jail is not the point, a run is handed its answer."""

import errno
import json
import os
import stat
import time
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest
from harness import cell

from auto_tool_agent import Agent
from auto_tool_agent.broker.aws.policy import holds_secrets, judge
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.events import Notice, Warned
from auto_tool_agent.core.options import Options
from auto_tool_agent.history import answers
from auto_tool_agent.history.answers import AnswerStore
from auto_tool_agent.history.runs import History
from auto_tool_agent.history.schema import open_history
from auto_tool_agent.runner.run import start_run
from auto_tool_agent.tools.aws.layout import service_model


def answered(value, *events, recipe="", follows="", **options):
    """Gives the run's id, and what it said."""
    said = []
    with start_run("a request", Options(**options), said.append, follows=follows) as run:
        run.report.status, run.provenance.recipe = "answered", recipe
        for event in events:
            run.emit(event)
        run.deliver(value if isinstance(value, Answer) else Answer.of(value))
    return run.report.run_id, said


def past_answer(data_dir, run_id=None):
    with closing(open_history(data_dir)) as database:
        return History(database).answer(History(database).find(run_id))


def test_an_answer_comes_again_in_any_format_with_when_and_where_it_was_read(ask, command, aws, data_dir):
    aws("sqs").create_queue(QueueName="jobs")
    urls = "boto3.client('sqs').list_queues()['QueueUrls']"
    first = ask(cell(f"import boto3\nfinal_answer([{{'name': url[-4:]}} for url in {urls}])"), request="my queues")

    again = command("runs", "answer", first.report["run_id"][-6:], "-f", "json")

    assert again.value == first.value == [{"name": "jobs"}]
    assert f"Z, from AWS 123456789012 in us-east-1, in the folder {Path.cwd()}, for: my queues" in again.err
    assert command("runs", "answer", "-o", "again.csv").out == ""
    assert Path("again.csv").read_text() == "name\njobs\n"
    past = past_answer(data_dir)
    assert (past.row_count, past.scope["aws"]["account"]) == (1, "123456789012")
    assert past.recipe in command("recipes", "list").out.split()


@pytest.mark.parametrize(
    "answer",
    [
        Answer.of([{"a": Decimal("0.10"), "b": 2**200, "c": {"d": [None, True, "\ud800\n"]}}, "x", 1e-300]),
        Answer.of("a text\nof two lines"),
        Answer.of([], columns=("name", "size")),
        replace(Answer.of([Decimal("1.50")] * 1001), mend=lambda item: {"cost": item}),
    ],
)
def test_it_is_kept_exactly(answer, data_dir):
    run_id, _ = answered(answer)

    kept = AnswerStore(data_dir).read(run_id).answer

    assert (repr(kept.value), kept.columns) == (repr(answer.value), answer.columns)
    assert past_answer(data_dir).row_count == (len(answer.value) if answer.listed else None)


def test_it_is_compressed_and_private_and_the_first_says_so(data_dir):
    (_, said), (_, said_next) = answered([{"name": "the same"}] * 5000, recipe="r"), answered(1)

    made = [path for part in ("answers", "baselines") for path in (data_dir / "state").glob(f"{part}/**/*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in made} == {0o600, 0o700}
    assert max(path.stat().st_size for path in made if path.is_file()) < 2000
    assert [type(event) for event in said] == [Notice] and said_next == []
    assert all(text in said[0].text for text in ["30 days", "1,000 MB", "AUTO_TOOL_AGENT_KEEP_ANSWERS=0"])


def test_an_incomplete_answer_says_so_again_and_a_strict_run_keeps_none(command):
    answered([1], Warned("eu-west-1 was denied.", incomplete=True))
    again = command("runs", "answer", "-f", "json")
    with pytest.raises(AgentError):
        answered([1], Warned("Denied.", incomplete=True), strict=True)

    assert (again.status, json.loads(again.out)) == (3, [1])
    assert "Warning: eu-west-1 was denied.\nWarning: It was incomplete." in again.err
    assert "has no kept answer: its status is failed" in command("runs", "answer").err


@pytest.mark.parametrize("case", ["a dry run", "said to keep none", "the limit is", "No space left"])
def test_a_run_whose_answer_is_not_kept_still_answers_and_the_reason_is_given(case, command, data_dir, monkeypatch):
    def fill_the_disk(_):
        yield b"1\n"
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    if case == "said to keep none":
        data_dir.mkdir()
        (data_dir / ".env").write_text("AUTO_TOOL_AGENT_KEEP_ANSWERS=0\n")
    if case == "the limit is":
        monkeypatch.setattr(answers, "LARGEST_ANSWER", 3)
    if case == "No space left":
        monkeypatch.setattr(Answer, "in_pieces", fill_the_disk)

    _, said = answered([1, 2], recipe="r", dry_run=case == "a dry run", output=Path("out.json"))
    again = command("runs", "answer")

    assert Path("out.json").exists() or case == "a dry run"
    assert (again.status, again.out, case in again.err) == (1, "", True)
    assert [case in event.text for event in said] == [True] * (case in ("the limit is", "No space left"))
    assert list((data_dir / "state").glob("*/**/[!.]*")) == []


def test_a_damaged_answer_gives_no_row(command, data_dir):
    answered(list(range(1000)))
    [file] = (data_dir / "state" / "answers").glob("*.gz")
    file.write_bytes(file.read_bytes()[:-20])

    again = command("runs", "answer")

    assert (again.status, again.out, "is damaged" in again.err) == (1, "", True)


def test_old_answers_and_those_beyond_the_size_go_by_themselves_but_no_baseline(command, data_dir, monkeypatch):
    store = AnswerStore(data_dir)

    def age(name, days):
        os.utime(next(store.folder.glob(f"{name}*")), (time.time() - days * 86_400,) * 2)

    old, middle, recent = (answered([1, 2], recipe="r")[0] for _ in range(3))
    (store.folder / "killed.partial").touch()
    for name, days in {old: 31, "killed": 31, middle: 29, recent: 1}.items():
        age(name, days)
    newer, _ = answered(1)
    assert len(store.run_ids()) == 5  # not yet due
    age(".pruned", 0.1)
    newest, _ = answered(1)
    assert store.run_ids() == {middle, recent, newer, newest}

    age(".pruned", 0.1)
    monkeypatch.setattr(answers, "MOST_BYTES", sum(file.stat().st_size for file in store.folder.iterdir()) - 1)
    store.prune_if_due()

    assert store.run_ids() == {recent, newer, newest}
    assert "it has been pruned" in command("runs", "answer", old).err
    assert past_answer(data_dir, old).row_count == 2
    assert store.recipes_with_baselines() == {"r"}


def test_pruning_runs_deletes_their_answers_and_the_baselines_of_recipes_that_are_gone(command, data_dir):
    _, (last, _) = answered(1, recipe="forgotten"), answered(2)

    assert command("runs", "prune", "--keep", 1).out == "Deleted 1 run.\n"

    assert (AnswerStore(data_dir).run_ids(), AnswerStore(data_dir).recipes_with_baselines()) == ({last}, set())


def test_none_is_kept_of_a_run_that_was_shown_a_secret_nor_of_what_follows_it(aws, scripted, command, data_dir):
    aws("secretsmanager").create_secret(Name="db", SecretString="hunter2")
    read = "boto3.client('secretsmanager').get_secret_value(SecretId='db')['SecretString']"
    scripted.replies[:] = [
        cell("import boto3\nfinal_answer(len(boto3.client('secretsmanager').list_secrets()['SecretList']))"),
        cell(f"secret = {read}\nfinal_answer(secret)"),
        cell("final_answer(secret.upper())"),
    ]

    with closing(Agent(allow_aws="secretsmanager:GetSecretValue")) as agent:
        results = [agent.run(words, reset=False) for words in ("count the secrets", "show db", "now in capitals")]
    _, said = answered("hunter2", follows=results[-1].run_id)

    assert [result.value for result in results] == [1, "hunter2", "HUNTER2"]
    assert AnswerStore(data_dir).run_ids() == {results[0].run_id}
    assert said == [Notice("This answer is not kept: the run was shown secrets, by secretsmanager:GetSecretValue.")]
    assert "shown secrets" in command("runs", "answer", results[1].run_id).err


def test_nor_of_one_whose_assistant_was_shown_a_secret(fake_aws, scripted, data_dir):
    fake_aws.serve("secretsmanager", "GetSecretValue", lambda *_: {"SecretString": "hunter2"})
    scripted.replies[:] = [
        cell("final_answer(vault('show db'))"),
        cell(
            "import boto3\nfinal_answer(boto3.client('secretsmanager').get_secret_value(SecretId='db')['SecretString'])"
        ),
    ]
    vault = Agent(name="vault", description="Reads secrets.", allow_aws="secretsmanager:GetSecretValue")

    with closing(Agent(tools=[vault])) as agent:
        assert agent.run("ask the vault").value == "hunter2"

    assert AnswerStore(data_dir).run_ids() == set()


@pytest.mark.parametrize(
    ("name", "params", "response", "is_secret"),
    [
        ("ssm:GetParameter", {"WithDecryption": True}, {"Parameter": {"Value": "x"}}, True),
        ("kms:Decrypt", {}, {"Plaintext": b"x"}, True),
        ("iam:CreateAccessKey", {}, {"AccessKey": {"SecretAccessKey": "x"}}, True),
        ("lambda:ListFunctions", {}, {"Functions": [{"Environment": {"Variables": {"A": "x"}}}]}, True),
        ("lambda:ListFunctions", {}, {"Functions": [{"FunctionName": "f"}]}, False),
        ("sqs:CreateQueue", {}, {"QueueUrl": "x"}, False),
        ("athena:StartQueryExecution", {"QueryString": "select 1"}, {"QueryExecutionId": "x"}, False),
    ],
)
def test_which_granted_replies_hold_secrets(name, params, response, is_secret):
    service, _, operation = name.partition(":")
    model = service_model(service).operation_model(operation)

    assert holds_secrets(model, judge(model, params), response) is is_secret
