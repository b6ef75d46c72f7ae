"""Says in a sentence or two what to write instead of the code that failed."""

from types import TracebackType

from auto_tool_agent.guest.hints import aws, lookups, mismatches
from auto_tool_agent.guest.hints.context import ErrorContext

_CHARACTERS = 320

# The first that gives a hint wins, so the particular come before the general.
_HINTS = (
    *(aws.unknown_service, aws.unknown_method, aws.unknown_paginator, aws.wrong_parameters),
    *(lookups.unknown_in_database, lookups.missing_file, lookups.missing_part_of_pandas),
    *(lookups.missing_column, lookups.missing_key, lookups.missing_index),
    *(mismatches.mixed_dates, mismatches.date_taken_for_text, mismatches.not_a_number),
    *(mismatches.wrong_subscript, mismatches.not_iterable, mismatches.wrong_attribute),
    *(lookups.unknown_name, lookups.unknown_import, lookups.wrong_arguments),
)


def hint_for(error: BaseException, written: list[TracebackType]) -> str:
    """`written` holds the traceback's entries that are in written code. Empty if there is nothing to add."""
    context = ErrorContext(error, written)
    hint = next(filter(None, (find(context) for find in _HINTS)), "")
    return hint if len(hint) <= _CHARACTERS else f"{hint[:_CHARACTERS].rpartition(' ')[0]} ..."
