"""What a run tells its listeners. The terminal and the history only listen."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Event:
    pass


@dataclass(frozen=True)
class Notice(Event):
    """Something that the user should know, such as a retry or a download."""

    text: str


@dataclass(frozen=True)
class TextStreamed(Event):
    """The next piece of the model's reply."""

    text: str


@dataclass(frozen=True)
class Progress(Event):
    """How far a long task has come, in bytes. It is over when `done` reaches `total`."""

    task: str
    done: int
    total: int


Emit = Callable[[Event], None]
