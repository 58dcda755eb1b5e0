"""Limits that refuse oversized input before any slow or recursive work on it."""

from collections.abc import Iterable
from typing import Any

from vidtell.errors import VidtellError

MAX_WORDS, MAX_CHARACTERS = 1_000, 10_000
MAX_DEPTH = 32
TOO_DEEP = f"is nested over the limit of {MAX_DEPTH} levels"


def check_lengths(captions: Iterable[str], place: str) -> None:
    """Refuse an overlong caption: METEOR's work grows with the square of the length."""
    for text in captions:
        if len(text) > MAX_WORDS and (len(text) > MAX_CHARACTERS or len(text.split()) > MAX_WORDS):
            limit = f"{MAX_WORDS:,} words or {MAX_CHARACTERS:,} characters"
            raise VidtellError(f"{place}: a caption is over the limit of {limit}; shorten it")


def check_depth(value: object, place: object) -> None:
    """Refuse parsed JSON or TOML whose lists and objects are nested too deeply."""
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        inside = (part.values() if isinstance(part, dict) else part for part in level)
        level = [item for items in inside for item in items if type(item) in (list, dict)]
    if level:
        raise VidtellError(f"{place}: {TOO_DEEP}")
