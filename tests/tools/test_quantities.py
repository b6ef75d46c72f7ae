"""Numbers are taken out of text, and a text that leaves a doubt is refused."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auto_tool_agent.tools import number_in, numbers_in

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("13–6 (replay)", [13, 6]),
        ("2-1", [2, 1]),
        ("10 - 15", [10, 15]),
        ("from -3.5 to −1", [-3.5, -1]),
        ("3.8 stars (1,262 reviews)", [3.8, 1262]),
        ("1.234,5 and 2,25", [1234.5, 2.25]),
        ("12 500 km", [12500]),
        ("1,2,3", [1, 2, 3]),
        ("4,120[3]", [4120]),
        ("2.4k, $3m or 1.5 billion", [2400, 3_000_000, 1_500_000_000]),
        ("-$5 and .5", [-5, 0.5]),
        ("approx.12", [12]),
        ("unknown", []),
        (None, []),
    ],
)
def test_the_numbers_of_a_text(text, numbers):
    assert numbers_in(text) == numbers


@pytest.mark.parametrize(
    ("text", "unit", "number"),
    [
        ("750 g", "kg", 0.75),
        ("1.5L", "millilitres", 1500),
        ("1h 20m", "min", 80),
        ("2 hours and 30 minutes", "h", 2.5),
        ("1:02:03", "seconds", 3723),
        ("5'11\"", "in", 71),
        ("5 ft 11 in", "inches", 71),
        ("99 m (325 ft)", "m", 99),
        ("325 ft (99 m)", "m", 99),
        ("2 years", "months", 24),
        ("12 months, renewable", "months", 12),
        ("1 TB SSD", "GB", 1000),
        ("2 GiB", "MiB", 2048),
        ("3.8 stars (1 review)", "reviews", 1),
        ("1.2k reviews", "reviews", 1200),
        ("2 beds, sleeps 4", "sleeps", 4),
        ("500 ml, 4.9% ABV", "%", 4.9),
        ("25m 4-lane", "lanes", 4),
        ("Ages 8+, 500 pcs", "pieces", 500),
        ("2Gi", "MiB", 2048),
        ("5ft 11", "in", 71),
        ("lifts 1,500 kg, 3 m chain", "t", 1.5),
        ("approx. 1,100 sq. ft.", "square feet", 1100),
        ("2,500 m²", "ha", 0.25),
        ("16 GB of RAM, 512 GB SSD", "GB RAM", 16),
        ("6 x 750 ml", "l each", 0.75),
        ("$12/mo", "per year", 144),
        ("£90 annually", "per month", 7.5),
        ("250m", "cores", 0.25),
        ("2", "cores", 2),
        ("£1,438 pcm", None, 1438),
        ("5,901 (est.)", None, 5901),
        ("POA", None, None),
        (None, "kg", None),
        (7, None, 7),
    ],
)
def test_a_number_in_a_unit(text, unit, number):
    assert number_in(text, unit) == number


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("750 g", None),
        ("13-6", None),
        ("10-15 min", "min"),
        ("6 x 330 ml", "ml"),
        ("3:17", "min"),
        ("sleeps 4-6", "sleeps"),
        ("16 GB RAM, 512 GB SSD", "GB"),
        ("2 lb 11", "oz"),
        ("60 m, 9 mm", "metres"),
        ("£5 a week", "per year"),
        ("8 vCPU, 200 GB disk", "GB RAM"),
        ("1 year 3 days", "days"),
        ("1 year 3 days", "months"),
        ("3 months", "days"),
        ("750", "kg"),
        ("2 kg", "m"),
        (750, "kg"),
    ],
)
def test_a_doubt_is_an_error(text, unit):
    with pytest.raises(ValueError, match=str(text)):
        number_in(text, unit)


@seeded
@given(st.lists(st.integers(0, 10**9), max_size=4), st.sampled_from(["–", " and ", "/", " x ", "; "]))
def test_written_numbers_come_back(numbers, between):
    assert numbers_in(between.join(f"{number:,}" for number in numbers)) == numbers


@seeded
@given(st.integers(0, 99), st.integers(0, 59), st.sampled_from(["{}h{}m", "{} hr {} min", "{} hours, {} minutes"]))
def test_the_parts_of_a_time_add_up(hours, minutes, form):
    assert number_in(form.format(hours, minutes), "s") == hours * 3600 + minutes * 60


@seeded
@given(st.text("0123456789.,-: '\"$kmgh[]٣²x", max_size=14), st.sampled_from([None, "m", "kg", "x"]))
def test_any_text_gives_a_number_or_says_why_not(text, unit):
    try:
        number = number_in(text, unit)
    except ValueError as error:
        assert repr(text) in str(error)
    else:
        assert (number is None) == (not numbers_in(text))
