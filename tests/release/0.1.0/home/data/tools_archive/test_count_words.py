from pathlib import Path

from sandbox.count_words import count_words


def test_counts():
    Path("a.txt").write_text("a b")
    assert count_words("a.txt") == 2
