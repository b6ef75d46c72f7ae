from hypothesis import given
from hypothesis import strategies as st

from auto_tool_agent.broker.http.replacing import Replacer


@given(st.lists(st.text("abc", max_size=6).map(str.encode)))
def test_where_the_chunks_end_makes_no_difference(chunks):
    replacer = Replacer.of_words({b"ab": b"1", b"abca": b"ab", b"cc": b""})

    assert b"".join(replacer.in_stream(chunks)) == replacer.in_bytes(b"".join(chunks))


def test_the_longer_word_wins_and_a_replacement_is_not_replaced():
    assert Replacer.of_words({b"ab": b"1", b"abca": b"ab"}).in_text("abca ab") == "ab 1"
