from datetime import UTC

from hypothesis import given
from hypothesis import strategies as st

from auto_tool_agent.guest import wire

LEAVES = st.one_of(
    st.none(),
    st.integers(),
    st.text(),
    st.binary(),
    st.decimals(allow_nan=False),
    st.datetimes(timezones=st.just(UTC) | st.none()),
)
KEYS = st.text().filter(lambda key: key != "\0")


@given(st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=8))
def test_a_message_is_one_line_and_reads_back_equal(value):
    line = wire.encode({"value": value}, share=None)

    assert line.count(b"\n") == 1
    assert wire.decode(line, open_stream=None) == {"value": value}
