from contextlib import closing
from pathlib import Path

from harness import cell

from auto_tool_agent.agent.subagent import Role, Subagent
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.events import ModelChosen, Notice
from auto_tool_agent.core.options import Options
from auto_tool_agent.core.report import Report
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.models.base import Message
from auto_tool_agent.runner.run import Run


def test_a_subagent_may_have_its_own_prompt_model_and_files(scripted, tmp_path):
    shared, own, events, report = Path("shared").resolve(), tmp_path / "own", [], Report()
    own.mkdir()
    shared.mkdir()
    writing = f"""
        (FILES / 'mine.txt').write_text('x')
        try:
            was_written = bool(Path('{shared}', 'theirs.txt').write_text('x'))
        except OSError:
            was_written = False
        final_answer(was_written)
    """
    scripted.replies += ["Fine.", cell(writing), "Good."]

    def work(runtime, model_pool):
        model_pool.complete([Message("user", "Judge.")])
        with closing(Subagent(model_pool, runtime, Role("solver", "Be bold.", "openai/other", files=own))) as child:
            answer = child.answer("write a file")
        assert model_pool.complete([Message("user", "Judge.")], "openai/other").text == "Good."
        return answer

    run = Run(Intent(""), Options(files_dir=shared), Environment(scripted.env), report, events.append)
    assert run.in_runtime(work).value is False
    assert not (shared / "theirs.txt").exists()
    assert ((own / "mine.txt").read_text(), report.files, report.model_requests) == ("x", [], 3)
    assert [request["model"] for request in scripted.requests] == ["scripted", "other", "other"]
    assert scripted.requests[1]["messages"][0]["content"].startswith("Be bold.")
    assert [type(event) for event in events if isinstance(event, ModelChosen | Notice)] == [ModelChosen, Notice]
