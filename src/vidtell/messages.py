"""Helpers for naming and counting things in messages."""

from collections.abc import Iterable

_SHOWN = 5


def listed(names: Iterable[object]) -> str:
    """The first few names, and how many more there are."""
    every = list(names)
    shown = ", ".join(map(quoted, every[:_SHOWN]))
    return shown if len(every) <= _SHOWN else f"{shown} and {len(every) - _SHOWN:,} more"


def quoted(value: object) -> str:
    """A value from a file, on one line and of readable length."""
    text = repr(value)
    return text if len(text) <= 100 else f"{text[:97]}..."


def counted(number: int, noun: str) -> str:
    """`1 clip`, `1,200 clips`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
