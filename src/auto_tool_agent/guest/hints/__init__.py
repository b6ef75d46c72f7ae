"""Says in a sentence or two what to write instead of the code that failed."""

from types import TracebackType

from auto_tool_agent.guest.hints import aws, containers, conversions, keys, names, sources
from auto_tool_agent.guest.hints.scene import Scene

_CHARACTERS = 320

# The first that has something to say is heard, so the particular come before the general.
_HINTS = (
    *(aws.unknown_service, aws.unknown_method, aws.unknown_paginator, aws.wrong_parameters),
    *(sources.unknown_in_database, sources.missing_file),
    *(keys.missing_column, keys.missing_key, keys.missing_index),
    *(conversions.mixed_dates, conversions.date_taken_for_text, conversions.not_a_number),
    *(containers.wrong_subscript, containers.not_iterable, containers.wrong_attribute),
    *(names.unknown_name, names.unknown_import, names.wrong_arguments),
)


def hint_for(error: BaseException, written: list[TracebackType]) -> str:
    """`written` holds the traceback's entries that are in written code. Empty if there is nothing to add."""
    scene = Scene(error, written)
    hint = next(filter(None, (find(scene) for find in _HINTS)), "")
    return hint if len(hint) <= _CHARACTERS else f"{hint[:_CHARACTERS].rpartition(' ')[0]} ..."
