import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from auto_tool_agent.core.grants import Grants, Right
from auto_tool_agent.core.options import Options
from auto_tool_agent.intent.reading import Intent

PUT = Right("aws", "s3:PutObject", "111111111111")


class Person:
    def __init__(self, answer):
        self.answer, self.questions = answer, []

    def __call__(self, question, choices):
        self.questions.append((question, choices))
        return self.answer


def grants_for(person=None, request="upload it", **options):
    return Grants(Options(**options), Intent(request), person)


@pytest.mark.parametrize(("answer", "allowed", "asked"), [("once", True, 2), ("run", True, 1), ("no", False, 1)])
def test_how_long_an_answer_holds(answer, allowed, asked, data_dir):
    person = Person(answer)
    grants = grants_for(person)

    assert [grants.obtain(PUT, "a call"), grants.obtain(PUT, "a call")] == [allowed, allowed]
    assert len(person.questions) == asked
    assert not data_dir.exists()


def test_always_holds_for_that_request_in_that_account():
    assert grants_for(Person("always")).obtain(PUT, "a call")

    assert grants_for(request=" upload\n it ").holds(PUT)
    assert not grants_for(request="upload it all").holds(PUT)
    assert not grants_for().holds(Right("aws", "s3:PutObject", "222222222222"))


def test_the_question_shows_the_call_the_tool_and_the_account_and_cannot_be_forged():
    person = Person("no")

    grants_for(person).obtain(PUT, "s3:PutObject Key=a\n  Account: 0" + "x" * 5000, "upload")

    [(question, choices)] = person.questions
    _, call, tool, account, _ = (line.split() for line in question.split("\n"))
    assert (call[:3], call[-1]) == (["Call:", "s3:PutObject", "Key=a"], "characters)")
    assert (tool, account) == (["Tool:", "upload"], ["Account:", "111111111111"])
    assert choices == ["once", "run", "always", "no"]


def test_always_is_not_offered_in_an_unknown_account():
    person = Person("no")

    grants_for(person).obtain(Right("aws", "s3:PutObject"), "a call")

    assert person.questions[0][1] == ["once", "run", "no"]


def test_threads_that_need_one_right_share_one_question():
    together, person = threading.Barrier(8), Person("run")

    def slowly(*question):
        threading.Event().wait(0.05)
        return person(*question)

    def obtain(_):
        together.wait()
        return grants.obtain(PUT, "a call")

    grants = grants_for(slowly)
    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(obtain, range(8)))
    assert len(person.questions) == 1


def test_with_no_terminal_only_flags_hold():
    grants = grants_for(allow_aws=("s3:PutObject",), allow_package=("Ruamel_YAML",))

    assert grants.obtain(PUT, "a call")
    assert grants.holds(Right("package", "ruamel.yaml"))
    assert not grants.obtain(Right("package", "ruamel"), "a call")
    assert not grants.confirm("Go on?")


def test_a_flag_is_ready_for_a_shell():
    assert Right("host", "[::1]:80", use="read").flag == "--allow-host '[::1]:80'"
