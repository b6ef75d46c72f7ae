"""Judge an answer by its values, whatever its shape and its columns' names."""

TOLERANCE = 0.01 + 1e-9  # a difference of exactly 0.01 must survive floating point


def is_right(answer, expected):
    """`expected` is one value, or a list of rows, each a tuple or one value."""
    rows = [row if isinstance(row, tuple) else (row,) for row in as_list(expected)]
    return any(len(given) == len(rows) and each_has_its_own(rows, given, holds) for given in readings(answer))


def readings(answer):
    """Yield each list of rows that the answer can fairly be taken for."""
    if not isinstance(answer, dict):
        yield [cells(row) for row in as_list(answer)]
        return
    nested = [value for value in answer.values() if isinstance(value, list | dict)]
    yield [[value for value in answer.values() if value not in nested]]  # one row
    yield [[key, *cells({key: value})] for key, value in answer.items()]  # a row for each key
    yield [[key, *cells(row)] for key, value in answer.items() for row in as_list(value)]  # rows grouped by key
    if len(nested) == 1:
        yield from readings(nested[0])  # rows under a heading


def cells(row):
    """A list within a row stays one cell, so that surplus rows cannot hide there."""
    if not isinstance(row, dict):
        return as_list(row)
    return [cell for value in row.values() for cell in (cells(value) if isinstance(value, dict) else [value])]


def holds(expected_row, given_row):
    return each_has_its_own(expected_row, given_row, same)


def same(expected, given):
    if isinstance(given, bool) or not isinstance(given, str | int | float):
        return False
    if isinstance(expected, str):
        text = str(given)
        is_address = text.startswith(("arn:", "http://", "https://"))
        return text == expected or (is_address and text.endswith((f":{expected}", f"/{expected}")))
    try:
        return abs(float(given) - expected) <= TOLERANCE
    except ValueError:
        return False


def each_has_its_own(wanted, offered, fits):
    """Can every wanted item be paired with a different offered one? An earlier pair gives way if it can."""
    taken = {}

    def place(item, tried):
        for index, candidate in enumerate(offered):
            if index not in tried and fits(item, candidate):
                tried.add(index)
                if index not in taken or place(taken[index], tried):
                    taken[index] = item
                    return True
        return False

    return all(place(item, set()) for item in wanted)


def as_list(value):
    return value if isinstance(value, list) else [value]
