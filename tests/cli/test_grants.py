import contextlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import cell

from auto_tool_agent.core.grants import Grants, Right
from auto_tool_agent.core.options import Options
from auto_tool_agent.intent.reading import Intent


def test_grants_are_added_listed_and_revoked(command, data_dir):
    assert "no lasting grants" in command("grants", "list").out
    assert not data_dir.exists()

    for _ in range(2):
        command("grants", "add", "post it", "--allow-aws", "sns:Publish", "--account", "1" * 12, "--allow_host", "a.io")
    first, second = command("grants", "list").out.splitlines()
    assert first.endswith('calling sns:Publish in 111111111111, for "post it"')
    assert second.startswith("2 ")

    assert command("grants", "revoke", 1, 9).status == 2
    assert command("grants", "revoke", 2).out == f"Revoked {second}\n"
    grants = Grants(Options(), Intent("post it"), None)
    assert grants.holds(Right("aws", "sns:Publish", "1" * 12))
    assert not grants.holds(Right("host", "a.io", use="read"))

    assert command("grants", "revoke", "--all").out == f"Revoked {first}\n"


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("add job", "nothing to grant"),
        ("add job --allow-aws s3:PutObject", "--account"),
        ("add job --allow-aws put_object", "SERVICE:OPERATION"),
        ("add job --allow-host https://a.io", "no scheme"),
        ("add job --allow-package a==1", "no version"),
        ("add job --allow-host a.io --account 111111111111", "only --allow-aws"),
        ("revoke", "required"),
    ],
)
def test_a_mistake_names_its_remedy_and_grants_nothing(command, data_dir, arguments, advice):
    result = command("grants", *arguments.split())

    assert (result.status, data_dir.exists()) == (2, False)
    assert advice in result.err


def answer_at(keyboard, keys):
    """Types the keys once the choices are on the screen. Gives all that was shown."""
    shown = b""
    with (
        os.fdopen(keyboard, "r+b", buffering=0) as screen,
        contextlib.suppress(OSError),
    ):  # raised when the terminal closes
        while chunk := screen.read(65536):
            shown += chunk
            if b"once / run / always / no" in shown:
                keys = keys[screen.write(keys) :]
    return shown.decode()


def test_always_at_a_real_terminal_holds_for_the_next_run(ask, site, monkeypatch):
    site.pages["/n"] = 42
    reply = cell(f'final_answer(requests.get("{site.url}/n").json())')
    keyboard, terminal = os.openpty()
    with ThreadPoolExecutor() as threads:
        shown = threads.submit(answer_at, keyboard, b"a\n")
        with os.fdopen(terminal) as stdin, os.fdopen(os.dup(terminal), "w") as stderr, monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", stdin)
            patch.setattr(sys, "stderr", stderr)
            assert ask(reply).value == 42

    assert f"Call:    GET {site.url}/n" in shown.result()
    assert ask(reply).value == 42
