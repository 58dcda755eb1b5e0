"""What the names of fields mean, and how files spell captions, times, splits and languages."""

import ast
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from vidtell.errors import VidtellError
from vidtell.messages import quoted

# Patterns for simplified names. Ids are in order of preference.
_CLIP_IDS = ["clip", "clipid", "clipname"]
_VIDEO_IDS = ["video", "videofile(name)?", "videopath", "filename", "file", "filepath", "path"]
_VIDEO_IDS += ["videoid", "videoname", "vid(id)?", "imageid"]
VIDEO_FILE = "cocofilename"  # the video's file, where the id is not its name
LABELS = {"split": ["split", "subset", "partition", "set"], "language": ["language", "lang"]}
LABELS |= {"source": ["source"], "file": [VIDEO_FILE]}
_TIME = "(time|timestamp|timecode)?({})(time|timestamp|timecode)?(s|secs?|seconds)?"
START, END = _TIME.format("start|begin"), _TIME.format("end|stop")
CAPTION = re.compile(
    r"(?:(?P<reference>reference|ref|groundtruth|gt)(?:caption)?"
    r"|(?P<prediction>prediction|predicted|pred|hypothesis|generated)(?:caption)?"
    r"|(?P<caption>caption|cap)(?:text)?|description|desc|sentence|text)s?\d*"
)
# Fields that a user may expect to count, so a note names them if they are not read.
NOTEWORTHY = (
    "(start|begin|end|stop|time|tc).*|.*(start|end|stop)(time|frame|ms|s)?|segment|span"
    "|(from|to|in|out|onset|offset)(time|point|s)?|.*(caption|description)(?!.*(id|count|len)).*"
)
SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLITS |= dict.fromkeys(("val", "valid", "validate", "validation", "dev"), "val")
_LANGUAGES = {
    "en": "english", "eng": "english", "ch": "chinese", "zh": "chinese", "de": "german",
    "es": "spanish", "fr": "french", "hi": "hindi", "it": "italian", "ja": "japanese",
    "ko": "korean", "nl": "dutch", "pt": "portuguese", "ru": "russian", "ar": "arabic",
}  # fmt: skip
# Terminal colours, control characters, line breaks, no-break spaces and lone surrogates.
_BLANKS = re.compile(r"(?:\x1b\[[\d;]*m|[\x00-\x1f\x7f-\xa0\u2028\u2029\u202f\ud800-\udfff])+")
_CLOCK = re.compile(r"(?:(\d+):)??(?:(\d+):)?(-?(?:\d+[.,]?\d*|\.\d+)(?:[eE][+-]\d\d?)?) ?s?")


@lru_cache
def simplified(name: str) -> str:
    """A field's name without its case, spaces and punctuation. `#NAME?` is not `name`."""
    return name if name == "#NAME?" else "".join(filter(str.isalnum, name.lower()))


def matching(names: Sequence[str], *patterns: str | re.Pattern[str]) -> list[int]:
    """The indices of the names that match, in the order of the patterns."""
    return [
        i for p in patterns for i, name in enumerate(names) if re.fullmatch(p, simplified(name))
    ]


def id_columns(names: Sequence[str], *, timed: bool = False) -> list[int]:
    """The columns that name a clip, best first. Times count from the start of the video."""
    groups = [_VIDEO_IDS, _CLIP_IDS] if timed else [_CLIP_IDS + _VIDEO_IDS]
    found = (matching(names, *group) for group in (*groups, ["id"], ["name"], ["key"]))
    return next(filter(None, found), [])


@lru_cache
def is_id(name: str) -> bool:
    """Whether a field of this name can name a clip."""
    return bool(id_columns([name]))


def is_caption(name: str) -> bool:
    """Whether a field of this name holds captions."""
    return CAPTION.fullmatch(simplified(name)) is not None


def is_header(names: Sequence[str]) -> bool:
    """Whether there are names for both a clip and a caption."""
    return any(map(is_caption, names)) and any(map(is_id, names))


def as_text(cell: object) -> str:
    """A cell as stripped text."""
    return "" if cell is None else str(cell).strip()


def parse_captions(cells: list[Any], place: str) -> list[str]:
    """The captions in some cells, each on one line. An empty cell gives an empty string."""
    with suppress(TypeError):  # a fast path for plain text
        if (joined := "".join(cells)).isascii() and joined.isprintable() and "[" not in joined:
            return list(map(str.strip, cells))
    captions = []
    for cell in map(_as_list, cells):
        if isinstance(cell, list):
            captions += parse_captions(cell, place)
        elif isinstance(cell, str | None):
            captions.append(unicodedata.normalize("NFC", _BLANKS.sub(" ", cell or "")).strip())
        else:
            raise VidtellError(f"{place}: {quoted(cell)} is not a caption; give text, or a list")
    return captions


def _as_list(cell: object) -> object:
    """The list that a data frame wrote into one cell, or else the cell."""
    if isinstance(cell, str) and "[" in cell and re.match(r"\s*\[\s*['\"]", cell):
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(cell.strip())
    return cell


def parse_span(start: str, end: str, place: str) -> tuple[float, float] | tuple[None, None]:
    """A start and an end in seconds, to the millisecond, unless both are blank."""
    return (_seconds(start, place), _seconds(end, place)) if start or end else (None, None)


def _seconds(text: str, place: str) -> float:
    clock = _CLOCK.fullmatch(text) if len(text) <= 40 else None
    if not clock or re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):  # decimals, or thousands?
        raise VidtellError(
            f"{place}: {quoted(text)} is not a time; give both a start and an end, as seconds with "
            "a decimal point and no thousands separator (1075.5), or as a clock time (17:55.5)"
        )
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
    return round(hours * 3600 + minutes * 60 + seconds, 3) + 0.0  # never -0.0


@lru_cache
def split_name(name: str) -> str:
    """`train`, `val` or `test` for their usual spellings; any other name in lower case."""
    name = unicodedata.normalize("NFKC", name).strip().lower()
    return SPLITS.get(name, name)


@lru_cache
def language_name(name: str) -> str:
    """`english` for `English`, `en` and `en-GB`."""
    name = name.strip().lower()
    return _LANGUAGES.get(name.replace("_", "-").partition("-")[0], name)
