import json
import re
from pathlib import Path

from harness import cell
from hypothesis import given
from hypothesis import strategies as st
from scripted import Cut, Failure

from auto_tool_agent.host_tools.summaries import parts_of

GENERIC = ("-s", "generic")


@given(st.text("ab \n"), st.integers(1, 20))
def test_the_parts_are_the_whole_text(text, size):
    parts = list(parts_of(text, size))
    assert "".join(parts) == text
    assert max(map(len, parts)) <= size


def test_a_long_file_is_read_in_parts_and_none_of_it_is_lost(ask):
    Path("log.txt").write_text("".join(f"line-{n} {'x' * 90}\n" for n in range(1200)))

    def note(request):
        lines = re.findall(r"line-\d+", request["messages"][-1]["content"])
        return f"<think>Hmm.</think>{lines[0]} to {lines[-1]}"

    overflow = Failure(400, "This model's maximum context length is 8192 tokens.")
    result = ask(cell("final_answer(summarize_local_file('log.txt'))"), overflow, *[note] * 9, options=GENERIC)
    assert result.value == "line-0 to line-1199"
    assert len(set(re.findall(r"line-\d+ x", str(result.requests[2:])))) == 1200
    assert result.report["model_requests"] == len(result.requests)


def test_a_page_is_read_for_a_topic_and_a_chat_goes_on(ask, site):
    site.pages["/"] = (200, {"Content-Type": "text/html"}, b"<h1>Prices</h1><p>Tea costs 3.</p>")
    code = f"get_relevant_info_from_url('tea', '{site.url}/')\nfinal_answer(summarize('Cake: 4', restart_chat=False))"
    result = ask(cell(code), "Tea is 3.", Cut("Cake is"), options=["--allow-host", site.host, *GENERIC])
    assert "Tea costs 3." in result.seen(1)
    assert result.seen(1).endswith(": tea")
    assert {"role": "assistant", "content": "Tea is 3."} in result.requests[2]["messages"]
    assert (result.status, json.loads(result.out)) == (3, "Cake is")


def test_what_cannot_be_summarized_costs_no_request(ask, tmp_path):
    (tmp_path / "outside.txt").write_text("hidden-value")
    cells = ["summarize('word ' * 99_000)", f"summarize_local_file('{tmp_path}/outside.txt')", "final_answer('none')"]
    result = ask(*map(cell, cells), options=["--token-budget", "50000", *GENERIC])
    assert (result.value, len(result.requests)) == ("none", 3)
    assert "raise --token-budget" in result.seen(1)
    assert "hidden-value" not in str(result.requests)


def test_only_code_is_held_to_the_embedded_models_grammar(ask, scripted, monkeypatch):
    scripted.pages["/v1/models"] = {"data": [{"id": "local", "owned_by": "llamacpp", "meta": {"n_ctx": 4096}}]}
    monkeypatch.delenv("OPENAI_MODEL_NAME")
    result = ask(cell("final_answer(summarize('A long story.'))"), "Short.", options=GENERIC)
    assert result.value == "Short."
    assert ["grammar" in request for request in result.requests] == [True, False]


def test_a_replay_or_a_tool_opens_the_model_when_a_cell_needs_it(ask, scripted, command):
    Path("inbox").write_text("")
    tool = cell('''
        @tool
        def gist(name: str) -> list[str]:
            """Summarize each line of a file."""
            return [summarize(line) for line in open(name)]

        final_answer(gist("inbox"))
    ''')
    assert ask(tool, options=GENERIC).report["recipe"] == "kept"
    Path("inbox").write_text("A long story.")
    replayed = ask("Short.", options=GENERIC)
    assert (replayed.value, replayed.report["replayed"], replayed.report["model_requests"]) == (["Short."], True, 1)
    assert "with no model" not in replayed.err
    refused = ask(options=["--replay-only", *GENERIC])
    assert (refused.status, refused.requests) == (1, [])
    assert "--replay-only never calls one" in refused.err
    scripted.replies[:] = ["Shorter."]
    assert command("tools", "run", "gist", "--name", "inbox", "-f", "json").value == ["Shorter."]
