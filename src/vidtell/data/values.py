"""Captions, times, splits and languages, as files spell them."""

import ast
import re
import unicodedata
from contextlib import suppress
from typing import Any

from vidtell.errors import VidtellError
from vidtell.messages import quoted

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_LANGUAGES = {
    **{"en": "english", "eng": "english", "ch": "chinese", "zh": "chinese", "de": "german"},
    **{"es": "spanish", "fr": "french", "hi": "hindi", "it": "italian", "ja": "japanese"},
    **{"ko": "korean", "nl": "dutch", "pt": "portuguese", "ru": "russian", "ar": "arabic"},
}
# Line breaks of every kind, other control characters, no-break spaces, halves of surrogate pairs.
_BLANKS = re.compile(r"(?:\x1b\[[\d;]*m|[\x00-\x1f\x7f-\xa0\u2028\u2029\u202f\ud800-\udfff])+")
_CLOCK = re.compile(r"(?:(\d+):)??(?:(\d+):)?(-?(?:\d+[.,]?\d*|\.\d+)(?:[eE][+-]\d\d?)?) ?s?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2},\d{3}")


def parse_captions(values: list[Any], place: str) -> list[str]:
    """The captions in some cells, each on one line. An empty cell gives an empty string."""
    try:
        joined = "".join(values)
        if joined.isascii() and joined.isprintable() and "[" not in joined:
            return list(map(str.strip, values))
    except TypeError:
        pass
    captions = []
    for value in values:
        if isinstance(value, str):
            text = unicodedata.normalize("NFC", _BLANKS.sub(" ", value)).strip()
            if text[-1:] == "]" and (several := _as_list(value)):
                captions += parse_captions(several, place)
            else:
                captions.append(text)
        elif value is None:
            captions.append("")
        elif isinstance(value, list):
            captions += parse_captions(value, place)
        else:
            raise VidtellError(
                f"{place}: {quoted(value)} is not a caption; give text, or a list of texts"
            )
    return captions


def _as_list(text: str) -> list[str]:
    """The captions of a list that a data frame wrote into one cell."""
    if re.match(r"\s*\[\s*['\"]", text):
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            items = ast.literal_eval(text.strip())
            if isinstance(items, list) and all(isinstance(item, str) for item in items):
                return items
    return []


def parse_span(times: list[str], place: str) -> tuple[float, float] | None:
    """A start and an end in seconds, or None if both are blank."""
    return (_seconds(times[0], place), _seconds(times[1], place)) if any(times) else None


def _seconds(text: str, place: str) -> float:
    if _THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise VidtellError(
            f"{place}: the comma in the time {text!r} could mark decimals or thousands; "
            "write seconds with a decimal point and no separators"
        )
    if len(text) > 40 or not (clock := _CLOCK.fullmatch(text)):
        raise VidtellError(
            f"{place}: {quoted(text)} is not a time; give both a start and an end, "
            "as plain seconds (1075.5) or as a clock time (17:55.5)"
        )
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
    return round(hours * 3600 + minutes * 60 + seconds, 3) + 0.0


def as_text(value: object) -> str:
    """A cell as stripped text."""
    return "" if value is None else str(value).strip()


def split_name(name: str) -> str:
    """``train``, ``val`` or ``test`` for their usual spellings; any other name in lower case."""
    name = unicodedata.normalize("NFKC", name).strip().lower()
    return _SPLITS.get(name, name)


def is_split(name: str) -> bool:
    """Whether this is a spelling of one of the three usual splits."""
    return split_name(name) in _SPLITS


def language_name(name: str) -> str:
    """``english`` for ``English``, ``en`` and ``en-GB``."""
    name = name.strip().lower()
    return _LANGUAGES.get(name.replace("_", "-").partition("-")[0], name)
