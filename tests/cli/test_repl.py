import io
import json
import os
import signal
import subprocess
import sys
import textwrap
import time

from auto_tool_agent.cli.repl import typed_cells

SCRIPT = textwrap.dedent('''
    # a comment
    def total(numbers):
        found = sum(numbers)

        return found
    if total([1]) > 5:
        print("large")
    else:
        print("small")
    rows = [
    1, double(2),
    ]
    """a

    b"""
    1 +* 2
    absent
    final_answer({"total": total(rows)})
    exit()
    print("too late")
''')


def test_a_script_on_a_pipe_runs_with_the_tools_and_goes_on_after_an_error(command, data_dir, monkeypatch):
    (data_dir / "sandbox").mkdir(parents=True)
    (data_dir / "sandbox" / "double.py").write_text('def double(n: int) -> int:\n    """Double."""\n    return 2 * n\n')
    monkeypatch.setattr(sys, "stdin", io.StringIO(SCRIPT))
    result = command("repl", "-f", "json")

    first, second, answer = result.out.split("\n", 2)
    assert (first, second, json.loads(answer)) == ("small", r"'a\n\nb'", {"total": 5})
    assert result.status == 1 and all(text in result.err for text in ("SyntaxError", "NameError", "2 of the cells"))


def test_at_a_terminal_an_empty_line_ends_a_block(monkeypatch):
    monkeypatch.setitem(sys.modules, "readline", None)
    monkeypatch.setattr(sys, "stdin", io.StringIO("for n in [1]:\n    n\n\n    2\n"))
    assert list(typed_cells(True, KeyboardInterrupt)) == ["for n in [1]:\n    n\n", "    2"]


def test_ctrl_c_stops_a_cell_and_not_the_session_which_imports_no_mcp(tmp_path):
    (files := tmp_path / "files").mkdir()
    keyboard, terminal = os.openpty()
    words = [sys.executable, "-X", "importtime", "-m", "auto_tool_agent", "repl", "--allow-write", files]
    with (tmp_path / "err").open("w+") as err:
        repl = subprocess.Popen(
            words,
            stdin=terminal,
            stdout=subprocess.PIPE,
            stderr=err,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job would ignore it
        )

        def interrupt_at(mark):
            while not (files / mark).exists():
                assert repl.poll() is None
                time.sleep(0.01)
            repl.send_signal(signal.SIGINT)

        try:
            lines = f"""
                kept, wait = 42, lambda mark: (Path('{files}', mark).touch(), time.sleep(100))
                wait('first')
                print('still', kept)
                try: wait('second')
                except KeyboardInterrupt: wait('third')

                print('kept' in globals())
                exit
            """
            os.write(keyboard, textwrap.dedent(lines).encode())
            for mark in ("first", "second", "third"):
                interrupt_at(mark)
            out = repl.communicate(timeout=60)[0]
        finally:
            repl.kill()
            os.close(keyboard)
            os.close(terminal)
        err.seek(0)
        said = err.read()

    assert repl.returncode == 0 and "still 42" in out and "False" in out
    assert "KeyboardInterrupt" in said and "all variables are gone" in said
    assert "mcp" not in said.replace(str(tmp_path), "")
