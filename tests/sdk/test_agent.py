import asyncio
import gc
import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import cell
from langchain_core.language_models import FakeListChatModel
from langchain_core.tools import tool
from pydantic import BaseModel
from scripted import Delayed

from auto_tool_agent import Agent, AgentError, GaveUp, Interrupted, UsageError, events
from auto_tool_agent.cli import main

PETS = "name,weight\nrex,30.5\ntom,4.1\n"
ROWS = [{"name": "rex", "weight": 30.5}, {"name": "tom", "weight": 4.1}]


def said(request):
    return "\n".join(str(message["content"]) for message in request["messages"])


def test_a_conversation_goes_on_from_a_replay(scripted, processes, site, tmp_path, capfd):
    Path("pets.csv").write_text(PETS)
    environment, agent = dict(os.environ), Agent(system_prompt="generic", format="csv", output="out.csv", deadline=99)
    scripted.replies.append(cell("rows = read_table('pets.csv')\nfinal_answer(rows)"))
    first = agent.run("list pets.csv")
    assert (first.value, first.recipe, first.model_requests, first.files) == (ROWS, "kept", 1, [])
    assert first.render().split() == PETS.split() == Path("out.csv").read_text().split()
    assert json.loads(first.render("json")) == ROWS
    assert first.run_id in first.render("html")
    with pytest.raises(UsageError, match=r"answer\.xlsx"):
        first.render("xlsx")

    again = agent.run("list pets.csv")
    assert (again.value, again.replayed, again.model_requests, len(processes())) == (ROWS, True, 0, 1)

    scripted.replies.append(cell("(FILES / 'n.txt').write_text(rows[0]['name'])\nfinal_answer(FILES / 'n.txt')"))
    second = agent.run("now save the first name", reset=False)
    assert "Request: list pets.csv" in said(scripted.requests[-1]) and "rows = read" in said(scripted.requests[-1])
    assert second.files == [Path(second.value)] == [Path("outputs", second.run_id, "n.txt").resolve()]
    assert second.files[0].read_text() == "rex" and "later turn" in second.recipe

    (outside := tmp_path / "outside").mkdir()
    (outside / "more.csv").write_text("name\nada\n")
    (outside / ".env").write_text("KEY=canary")
    site.pages["/pet"] = {"name": "bo"}

    def read_the_copy(request):
        folder = said(request).rpartition("Request: add ")[2].split()[0]
        found = f"os.listdir('{folder}'), read_table('{folder}/more.csv'), requests.get('{site.url}/pet').json()"
        return cell(f"final_answer([len(rows), {found}])")

    scripted.replies.append(read_the_copy)
    third = agent.run(f"add {outside} and {site.url}/pet", reset=False)
    assert third.value == [2, ["more.csv"], [{"name": "ada"}], {"name": "bo"}]
    assert (third.model_requests, third.steps, third.files, third.model) == (1, 1, [], "openai/scripted")

    del agent
    gc.collect()
    assert (processes(), dict(os.environ), capfd.readouterr()) == (set(), environment, ("", ""))
    assert main(["runs", "list"]) == 0
    listed = capfd.readouterr().out
    assert all(result.run_id in listed for result in (first, again, second, third))


def test_a_later_turn_may_name_another_region(scripted, processes, aws):
    for region in ("us-east-1", "eu-west-1"):
        aws("sqs", region).create_queue(QueueName=region)
    code = "urls = [url for s in SCOPES for url in s.client('sqs').list_queues()['QueueUrls']]\nfinal_answer(urls)"
    scripted.replies += [cell(code), cell(code), cell("final_answer(len(urls))"), *[cell("final_answer(urls)")] * 2]
    with Agent(system_prompt="generic") as agent:
        results = [agent.run(f"the queues in {region}", reset=False) for region in ("us-east-1", "eu-west-1")]
        counted, stale = agent.run("count them", reset=False), agent.run("and in eu-west-2?", reset=False)
    assert [one.aws_scope["regions"] for one in (*results, counted)] == [["us-east-1"], ["eu-west-1"], ["eu-west-1"]]
    assert stale.status == "incomplete" and "not read: sqs in eu-west-2" in stale.warnings[0]
    assert [[url.rpartition("/")[2] for url in one.value] for one in results] == [["us-east-1"], ["eu-west-1"]]
    assert results[1].status == "answered" and not processes()


def test_a_kept_sub_assistant_has_the_time_and_the_hosts_of_a_later_turn(scripted, processes, site, monkeypatch):
    site.pages["/n"] = [1]
    go_on = cell("final_answer(subassistant('go on', restart_chat=False))")
    children = cell("n = 6 * 7\nfinal_answer(n)"), cell(f"final_answer(n + requests.get('{site.url}/n').json()[0])")
    scripted.replies += [go_on, children[0], go_on, children[1]]
    with Agent(system_prompt="generic", deadline=100) as agent:
        assert agent.run("begin").value == 42
        later = SimpleNamespace(monotonic=lambda: time.monotonic() + 99.99)
        monkeypatch.setattr("auto_tool_agent.jail.process.time", later)
        time.sleep(0.6)  # an idle jail's time is looked at twice a second
        monkeypatch.setattr("auto_tool_agent.jail.process.time", time)
        assert agent.run(f"add {site.url}/n", reset=False).value == 43


def test_a_person_is_asked_through_the_callers_function(scripted, processes, site):
    site.pages["/n"], questions = [1], []
    scripted.replies.append(cell(f"final_answer(requests.get('{site.url}/n').json())"))
    with Agent(system_prompt="generic", ask_person=lambda *asked: questions.append(asked) or "run") as agent:
        assert agent.run("fetch it").value == [1]
    [(question, choices)] = questions
    assert site.host in question and "run" in choices


def test_a_stopped_turn_leaves_the_conversation_alive(scripted, processes, tmp_path):
    def stop_now() -> None:
        agent.stop()

    report = tmp_path / "report.json"
    agent = Agent(system_prompt="generic", tools=[stop_now], report=report, timeout=600)
    asked = threading.Event()
    scripted.replies += [cell("n = 6 * 7\nfinal_answer(n)"), lambda _: asked.set() or Delayed(600)]
    seen = list(agent.stream("multiply"))
    assert {events.ModelChosen, events.TextStreamed, events.StepFinished} < set(map(type, seen))
    assert seen[-1].result.value == 42

    for event in agent.stream("think for long", reset=False):
        if isinstance(event, events.StepStarted) and asked.wait(60):
            break
    assert json.loads(report.read_text())["status"] == "interrupted"

    scripted.replies += [cell("final_answer(n + 1)"), cell("stop_now()\nwhile True: time.sleep(1)")]
    assert agent.run("add one", reset=False).value == 43
    with pytest.raises(Interrupted) as raised:
        agent.run("wait for ever", reset=False)
    assert (raised.value.report["status"], raised.value.report["model_requests"]) == ("interrupted", 1)
    agent.close()
    assert not processes()


def test_any_chat_model_answers_in_threads_and_in_an_event_loop(processes):
    both = threading.Barrier(2, timeout=60)

    async def meet() -> int:
        return both.wait()

    async def ask():
        return agent.run("meet the other")

    model = FakeListChatModel(responses=[cell("final_answer(meet() + 1)")])
    with Agent(model=model, system_prompt="generic", tools=[meet]) as agent, ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: asyncio.run(ask()), range(2)))
        assert len(processes()) == 1
    assert sorted(result.value for result in results) == [1, 2] and not processes()
    assert results[0].model.endswith("/FakeListChatModel") and results[0].cost_usd is None


def test_tools_run_on_the_host_and_a_task_grants_nothing(scripted, processes, tmp_path):
    def host_pid(key: str = "canary") -> int:
        """The host's process."""
        return os.getpid()

    @tool("add-up")
    def add(a: int, b: int = 1) -> int:
        """Add two numbers."""
        return a + b

    (private := tmp_path / "private.txt").write_text("canary")
    helper = Agent(name="helper", description="Looks at files.", system_prompt="generic")
    look = f"try:\n    seen = open('{private}').read()\nexcept OSError:\n    seen = 'closed'\nfinal_answer(seen)"
    scripted.replies += [cell(f"final_answer([host_pid(), add_up(2, b=3), helper('look at {private}')])"), cell(look)]
    with Agent(system_prompt="generic", tools=[host_pid, add, helper]) as agent:
        *seen, answered = agent.stream("use them all")
    assert answered.result.value == [os.getpid(), 5, "closed"] and answered.result.recipe != "kept"
    offer = said(scripted.requests[0])
    assert "add_up(a: int, b: int = 1)" in offer and "helper(task: str)" in offer and "canary" not in offer
    assert {event.name for event in seen if isinstance(event, events.FromChild)} == {"helper"} and not processes()


def test_an_answer_is_sent_back_until_it_fits_a_pydantic_model(scripted, processes):
    class Pet(BaseModel):
        name: str
        weight: float

    Path("pets.csv").write_text(PETS)
    as_text = cell("final_answer([{k: str(v) for k, v in row.items()} for row in read_table('pets.csv')])")
    scripted.replies += [as_text, cell("final_answer(read_table('pets.csv'))"), *[as_text] * 3]
    with Agent(system_prompt="generic") as agent:
        assert agent.run("list pets.csv", schema=list[Pet]).value == [Pet(**row) for row in ROWS]
        assert '"weight": {' in said(scripted.requests[0]) and "answer[0]['weight']" in said(scripted.requests[1])
        with pytest.raises(GaveUp, match=r"does not fit the schema.*valid number") as raised:
            agent.run("once more", reset=False, schema=list[Pet])
        assert raised.value.report["status"] == "failed"
        scripted.replies += ["Hello there."] * 3
        with pytest.raises(GaveUp):
            agent.run("hello", reset=False, schema=Pet)
        assert "does not fit the schema" in scripted.requests[-1]["messages"][-1]["content"]


def test_the_command_holds_a_replay_to_its_schema_and_fetches_none(ask, site):
    row = {"properties": {"weight": {"type": "number", "maximum": 50}}, "required": ["weight"]}
    Path("schema.json").write_text(json.dumps({"type": "array", "items": {"$ref": "#/$defs/a"}, "$defs": {"a": row}}))
    Path("pets.csv").write_text(PETS)
    job = {"request": "list pets.csv", "options": ["-s", "generic", "--schema", "schema.json"]}
    assert ask(cell("final_answer(read_table('pets.csv'))"), **job).report["recipe"] == "kept"
    Path("pets.csv").write_text(PETS + "moo,600.5\n")
    with pytest.raises(AgentError, match=r"(?s)replay failed.*answer\[2\]\['weight'\]: 600.5 is greater"):
        Agent(system_prompt="generic", schema="schema.json", replay_only=True).run(job["request"])

    Path("schema.json").write_text(json.dumps({"items": {"$ref": f"{site.url}/row.json"}}))
    refused = ask(**job)
    assert (refused.status, refused.requests, site.seen) == (2, [], []) and "Nothing is fetched" in refused.err


def test_a_run_in_a_repository_ends_with_its_patch(scripted, processes):
    Path("project").mkdir()
    Path("project/a.txt").write_text("old\n")
    scripted.replies.append(cell("Path('a.txt').write_text('new')\nfinal_answer(Path('a.txt').resolve())"))
    agent = Agent(system_prompt="generic", repo="project")
    result = agent.run("change it")
    assert result.value == str(Path("project/a.txt").resolve()) and "+new" in result.files[0].read_text()
    with pytest.raises(UsageError, match="reset=False"):
        agent.run("more", reset=False)
    assert not processes()
