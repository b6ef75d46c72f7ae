import json
from pathlib import Path

import pytest
from harness import cell

from auto_tool_agent.core.options import Options
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.host_tools import plugins
from auto_tool_agent.host_tools.plugins import Plugins

TAKES_TEXT = {"description": "Say it.", "parameters": {"properties": {"text": {"type": "string"}}}}


@pytest.fixture
def plug(data_dir):
    def add(name, script, description=TAKES_TEXT):
        program = data_dir / "plugins" / name
        program.parent.mkdir(parents=True, exist_ok=True)
        program.with_suffix(".json").write_text(
            description if isinstance(description, str) else json.dumps(description)
        )
        if script:
            program.write_text(f"#!/bin/sh\n{script}\n")
            program.chmod(0o755)
        return program

    return add


def loaded(**options):
    warnings = []
    functions = Plugins(Options(**options)).load((), lambda event: warnings.append(event.text))
    return {function.name: function.call for function in functions}, warnings


def test_it_runs_only_with_a_grant_and_no_jail_can_write_beside_it(ask, command, plug):
    program = plug("say-back", 'touch ran; printf %s "$1"')
    reply, options = cell("final_answer(say_back('$(touch hacked); `id`'))"), ["-s", "generic"]

    refused = ask(reply, options=options)
    assert refused.status == 1 and "--allow-tool say_back" in refused.err.partition("Run this instead")[2]
    assert not Path("ran").exists()

    assert "calling say_back" in command("grants", "add", "do the job", "--allow-tool", "say_back").out
    granted = ask(reply, options=options)
    assert granted.value == {"text": "$(touch hacked); `id`"} and not Path("hacked").exists()
    assert granted.report["recipe"] != "kept"

    assert "may not write" in ask(options=["--allow-write", program.parent]).err


def test_it_gets_no_keys_and_its_time_and_output_are_bounded(plug, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "canary")
    monkeypatch.setattr(plugins, "MOST_BYTES", 10_000)
    plug("variables", "env", {"type": "function", "function": {"name": "variables", "description": "List them."}})
    plug("flood", "head -c 20000 /dev/zero; sleep 100")
    plug("fail", "echo out of paper >&2; exit 4")
    plug("dawdle", "sleep 100")
    calls = loaded()[0] | {"dawdle": loaded(timeout=0.05)[0]["dawdle"]}

    assert "PATH=" in calls["variables"]() and "canary" not in calls["variables"]()
    for name, text, message in [
        ("flood", "", "printed more than"),
        ("dawdle", "", "more than 0.05 seconds"),
        ("fail", "", "status 4. out of paper"),
        ("fail", 5, "cannot take text: 5 is not of type 'string'"),
    ]:
        with pytest.raises(CallFailed, match=message):
            calls[name](text=text)


def test_each_bad_one_is_reported_and_the_others_load(plug, tmp_path):
    plug("good", "echo 007")
    plug("a_broken", "true", "{")
    plug("b_bare", "true", [])
    plug("c_misnamed", "true", {"name": "other", "description": ""})
    plug("d_odd", "true", {"description": "", "parameters": ["text"]})
    plug("e_alone", "")
    (tmp_path / "shared").mkdir()
    link = plug("f_linked", "true")
    link.symlink_to(link.rename(tmp_path / "shared" / "program"))
    plug("read_table", "true")

    calls, warnings = loaded(allow_write=(tmp_path / "shared",))
    assert {name: call() for name, call in calls.items()} == {"good": "007"}
    remedies = ["not JSON", '"description"', '"c_misnamed"', "JSON Schema", "chmod +x", "could change", "is taken"]
    assert [remedy in warning for remedy, warning in zip(remedies, warnings, strict=True)] == [True] * 7
