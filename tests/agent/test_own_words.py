"""Answers that the model wrote itself: apologies, claims, general knowledge and summaries."""

from pathlib import Path

import pytest
from harness import cell

UNREAD = "This answer is the model's own. It was not read from any source."
LOOK, FAIL = cell('print(open("job.log").read())'), cell('print(open("job.log").read()["status"])')


def says(text):
    return cell(f"final_answer({text!r})")


@pytest.fixture(autouse=True)
def files():
    Path("out.json").write_text("last week")
    Path("job.log").write_text("ERROR: worker7 is out of memory\n")


def assert_failed(result):
    assert (result.status, Path("out.json").read_text()) == (1, "last week")
    assert "a message in place of an answer" in result.report["error"]


@pytest.mark.parametrize(
    "replies",
    [
        [says("I could not run the query: it is refused.")],
        ["Sorry, I don't have access to that."],
        [LOOK, says({"status": "Unfortunately I was unable to count them."})],
        [says("No pude ejecutar la consulta.")] * 2,
        [FAIL, *["Die Abfrage wurde leider abgelehnt."] * 2],
        [LOOK, FAIL, *[says("クエリを実行できませんでした")] * 2],
        [FAIL, *[says("unavailable")] * 2],
        [cell('try:\n    {}["n"]\nexcept KeyError as error:\n    final_answer([{"error": str(error)}])')] * 2,
    ],
)
def test_an_apology_exits_1_and_leaves_the_output_alone(ask, replies):
    result = ask(*replies, request="count the workers in job.log", options=["-o", "out.json"])

    assert_failed(result)
    assert len(result.requests) == len(replies)


def test_so_does_a_message_that_stands_in_for_a_refused_call(ask, site):
    site.pages["/orders"] = (403, {}, b"")
    reply = cell(f"""
        try:
            final_answer(json.load(urlopen("{site.url}/orders")))
        except OSError as error:
            final_answer(f"Impossible de lire les commandes : {{error}}")
    """)

    assert_failed(ask(reply, reply, request=f"les commandes de {site.url}/orders", options=["-o", "out.json"]))


@pytest.mark.parametrize(
    "replies",
    [
        [LOOK, says("I could not find any sign of a full disk.")],
        [LOOK, FAIL, says("Der Prozess worker7 hat keinen Speicher mehr.")],
        [FAIL, LOOK, says("Dem Prozess ist der Speicher ausgegangen.")],
        [FAIL, cell('final_answer(open("job.log").read().splitlines())')],
    ],
)
def test_real_data_and_real_summaries_stand(ask, replies):
    result = ask(*replies, request="Was steht in job.log?")

    assert (result.status, len(result.requests), UNREAD in result.report["warnings"]) == (0, len(replies), False)


@pytest.mark.parametrize(
    ("question", "replies"),
    [
        ("What is the retention of prod-orders?", ["It is 30 days."] * 2),
        ("What is the retention of prod-orders?", ["It is 30 days.", says("It is 30 days.")]),
        ("What is the timeout of send_mail?", [says("30 seconds")] * 2),
        ("Wie viele Warteschlangen haben wir?", ["Es sind drei."] * 2),
        ("How long is job.log?", ["It has 9 lines.", "General knowledge: it has 9 lines."]),
    ],
)
def test_a_claim_that_rests_on_nothing_is_sent_back_and_then_exits_3(ask, question, replies):
    result = ask(*replies, request=question, options=["--system-prompt", "generic.md"])

    assert (result.status, len(result.requests), "give_up(reason)" in result.seen()) == (3, 2, True)
    assert "without reading any source" in result.report["warnings"][0]


@pytest.mark.parametrize(
    ("question", "replies"),
    [
        ("What does the S in S3 stand for?", ["Simple Storage Service."]),
        ("What does the S in S3 stand for?", [says("Simple Storage Service.")]),
        ("Wofür steht S3?", ["**General knowledge:** Simple Storage Service."]),
        ("Wofür steht S3?", ["Simple Storage Service.", says("General knowledge: Simple Storage Service.")]),
    ],
)
def test_general_knowledge_is_marked_and_keeps_no_recipe(ask, aws, question, replies):
    result = ask(*replies, request=question)

    assert (result.value, len(result.requests)) == ("Simple Storage Service.", len(replies))
    assert (result.report["warnings"], UNREAD in result.err) == ([UNREAD], True)
    assert result.report["recipe"] == "the model composed the answer"
