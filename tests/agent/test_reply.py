import pytest
from hypothesis import given
from hypothesis import strategies as st

from auto_tool_agent.agent.reply import read_reply


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("```python\na = 1\n```\nand\n```py\nb = 2\n```", "a = 1\nb = 2"),
        ('```python\ns = "```"\nt = 1\n```', 's = "```"\nt = 1'),
        ('```python\ns = """\n```python\nx\n```\n"""\nt = 1\n```\nDone.', 's = """\n```python\nx\n```\n"""\nt = 1'),
        ("<think>\n```python\ndraft()\n```\n</think>\n```python\nreal()\n```", "real()"),
        ("<think>\n```python\ndraft()\n```\n", ""),
        ("```python\ndraft()\n```\n</think>\n```python\nreal()\n```", "real()"),
        ('```python\ns = "<think>"\n```', 's = "<think>"'),
        ('<savetofile filename="a.md">\n```python\nx\n```\n</savetofile>\n```python\ny\n```', "y"),
        ("````markdown\n```python\nx\n```\n````\n```bash\nls\n```", ""),
        ("1. First:\n   ```Python\n   if a:\n       b()\n   ```", "if a:\n    b()"),
        ("Here: ```python\r\na = 1\r\nb = 2```", "a = 1\nb = 2"),
        ("```python\nunclosed()", "unclosed()"),
    ],
)
def test_finds_the_cell(reply, code):
    assert read_reply(reply).cell == code


def test_reasoning_is_in_neither_the_prose_nor_what_was_said():
    reading = read_reply("<think>secret</think>Paris.<think>never closed")

    assert (reading.prose, reading.said) == ("Paris.", "Paris.")


PIECES = st.sampled_from(["```", "```python", "\n", "<think>", "</think>", "~~~", " ", "x", "'", "#", "````"])


@given(st.lists(PIECES).map("".join))
def test_any_text_survives_inside_a_string(text):
    code = f's = """{text}"""\nfinal_answer(s)'

    assert read_reply(f"Look:\n```python\n{code}\n```\nThat is all.").cell == code


@given(st.lists(PIECES | st.text(max_size=3)).map("".join))
def test_nothing_after_an_unclosed_think_is_run(text):
    assert read_reply("<think>" + text.replace("</think>", "")).cell == ""


FILE_PIECES = ["\r\n", "\r", "\n", "```python\n", "</think>", "<think>", '<savetofile filename="b">x</savetofile>', "é"]


@given(st.lists(st.sampled_from(FILE_PIECES)).map("".join))
def test_any_text_survives_inside_a_file_tag(text):
    reading = read_reply(f'One\r\ntwo\r\n<savetofile filename="a b">\r\n{text}</savetofile>\n```python\ny\n```')

    assert [(file.name, file.content, file.fault) for file in reading.files] == [("a b", text, "")]
    assert (reading.cell, reading.prose) == ("y", "One\ntwo")
    assert '<savetofile filename="a b">' in reading.said


@pytest.mark.parametrize(
    ("reply", "faults"),
    [
        ('<savetofile filename="a">x<savetofile filename="b">y</savetofile>', [True, False]),
        ("<appendtofile>x</appendtofile>", [True]),
        ("I could use <savetofile> here.", []),
        ('<think><savetofile filename="a">x</savetofile></think>', []),
        ('Perhaps <savetofile filename="a">?</think>', []),
        ("```python\ns = '<savetofile filename=\"a\">x</savetofile>'\n```", []),
    ],
)
def test_only_a_whole_tag_outside_reasoning_and_code_is_a_file(reply, faults):
    assert [bool(file.fault) for file in read_reply(reply).files] == faults
