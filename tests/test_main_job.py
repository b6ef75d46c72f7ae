"""Write a tool, lint it, test it, load it and answer with it."""

from pathlib import Path

from harness import SAMPLE_REPLY, cell, doubling_tool


def test_the_sample_reply_costs_one_request_and_a_second_request_reuses_its_tool(ask, aws, data_dir):
    url = aws("sqs").create_queue(QueueName="real")["QueueUrl"]

    first = ask(SAMPLE_REPLY, request="list the queues", options=["-i", "1"])

    assert first.value == [{"url": url}]
    assert first.report["model_requests"] == 1
    assert first.report["tools_written"] == first.report["tools_used"] == ["list_queues"]
    assert first.report["aws_scope"] == {"accounts": ["123456789012"], "regions": ["us-east-1"]}
    assert "from auto_tool_agent.tools import tool" in (data_dir / "sandbox/list_queues.py").read_text()
    assert "from sandbox.list_queues import list_queues" in (data_dir / "sandbox/test_list_queues.py").read_text()
    assert aws("sqs").list_queues()["QueueUrls"] == [url], "the tool's test must not reach the user's account"

    second = ask(cell('final_answer(len(list_queues("us-east-1")))'), request="how many queues?")

    assert second.value == 1
    assert "list_queues(region: str) -> list[dict]  # List the SQS queues of a region." in second.seen()
    assert (second.report["tools_written"], second.report["tools_used"]) == ([], ["list_queues"])


def test_a_tool_whose_test_fails_is_mended_in_the_next_iteration(ask, data_dir):
    def mend(_request):
        assert not (data_dir / "sandbox/double.py").exists()
        return doubling_tool()

    result = ask(doubling_tool("return 3 * n"), mend)

    assert result.value == 42
    assert "test_double failed" in result.seen()
    assert "assert 6 == 4" in result.seen()
    assert "2 * n" in (data_dir / "sandbox/double.py").read_text()


def test_markdown_goes_to_the_file_and_nothing_to_stdout(scripted, command):
    scripted.replies = [cell('final_answer([{"name": "a", "size": 1}])')]

    result = command("-f", "markdown", "-o", "out.md", "list", "the", "things")

    assert (result.status, result.out) == (0, "")
    assert [line.replace(" ", "") for line in Path("out.md").read_text().splitlines()][::2] == ["|name|size|", "|a|1|"]
    assert result.err.splitlines()[-1].startswith("Answered | openai/scripted | ")
    assert "\x1b" not in result.err


def test_100_000_rows_go_through_whole_and_the_model_sees_a_preview(ask):
    result = ask(cell('rows = [{"n": n} for n in range(100_000)]\nprint(rows)'), cell("final_answer(r for r in rows)"))

    assert result.value == [{"n": n} for n in range(100_000)]
    assert "list of 100,000 dicts with keys n" in result.seen()
    assert "99,994 more left out" in result.seen()
    assert "{'n': 99999}" in result.seen()
    assert len(result.seen()) < 400


def test_made_files_are_moved_to_outputs_and_no_folder_is_made_without_them(ask):
    assert ask(cell("final_answer(os.listdir())")).value == []
    assert list(Path().iterdir()) == []

    result = ask(
        cell('f = open(FILES / "a.txt", "w"); f.write("hi")\nfinal_answer(FILES / "a.txt")'), request="make a file"
    )

    made = Path("outputs", result.report["run_id"], "a.txt").resolve()
    assert made.read_text() == "hi"
    assert [result.value] == result.report["files"] == [str(made)]
