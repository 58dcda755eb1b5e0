"""What the names in a header, or the keys of JSON records, mean."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from vidtell.data.ids import SPREADSHEET_ERRORS
from vidtell.errors import VidtellError
from vidtell.messages import listed

Role = Literal["reference", "prediction"]

# Names are compared in lower case, with letters and digits only. Ids are in order of preference.
_CLIP_IDS = ("clip", "clipid", "clipname")
_VIDEO_IDS = (
    *("video", "videofile", "videofilename", "videopath", "filename", "file", "filepath", "path"),
    *("videoid", "videoname", "vid", "vidid", "imageid"),
)
_VAGUE_IDS = ("id", "name", "key")
_SPLITS = ("split", "subset", "partition", "set")
_LANGUAGES = ("language", "lang")
_START = re.compile(r"(start|begin)(time)?(s|secs?|seconds)?")
_END = re.compile(r"(end|stop)(time)?(s|secs?|seconds)?")
_CAPTION = re.compile(
    r"(?P<before>en|ch|zh)?"
    r"(?:(?P<reference>reference|ref|groundtruth|gt)(?:caption)?"
    r"|(?P<prediction>prediction|predicted|pred|hypothesis|generated)(?:caption)?"
    r"|(?P<caption>caption|cap)(?:text)?|description|desc|sentence|text)"
    r"s?(?P<after>en|english|ch|zh|chinese)?(?P<number>\d*)"
)
_LOOKS_MEANINGFUL = re.compile(r"^(start|end)|(caption|description)(?!.*(id|count|len|length)$)")


@dataclass(frozen=True)
class Columns:
    """Where each field is in a row."""

    ids: tuple[int, ...]  # the first names the clip, and the others must agree with it
    captions: dict[str | None, list[int]]  # by the language that the column's name gives
    row_id: int | None  # a column `id` beside a column that names the video
    split: int | None
    language: int | None
    times: tuple[int, int] | None
    names: frozenset[str]
    unread: tuple[str, ...]  # columns that a user may expect to count


def simplified(name: str) -> str:
    """A column's name without its case, spaces and punctuation. ``#NAME?`` is not ``name``."""
    return name if name in SPREADSHEET_ERRORS else "".join(filter(str.isalnum, name.lower()))


def id_columns(names: Sequence[str], *, timed: bool = False) -> tuple[int, ...]:
    """The columns that name a clip, best first. Times count from the start of the video."""
    simple = [simplified(name) for name in names]
    groups = (_VIDEO_IDS, _CLIP_IDS) if timed else (_CLIP_IDS + _VIDEO_IDS,)
    for group in (*groups, *((name,) for name in _VAGUE_IDS)):
        if found := tuple(i for known in group for i, name in enumerate(simple) if name == known):
            return found
    return ()


@lru_cache
def is_caption(name: str) -> bool:
    """Whether a column of this name holds captions."""
    return _CAPTION.fullmatch(simplified(name)) is not None


def is_header(names: Sequence[str]) -> bool:
    """Whether there are names for both a clip and a caption."""
    return bool(id_columns(names)) and any(map(is_caption, names))


def find_columns(names: Sequence[str], role: Role, place: str) -> Columns:
    """Assign the columns, or say which is missing or ambiguous."""
    if not is_header(names):
        raise VidtellError(
            f"{place}: the fields are {listed(names) or 'missing'}; "
            "name the one for the clip 'video' and the one for its text 'caption'"
        )
    simple = [simplified(name) for name in names]

    def first(known: Sequence[str]) -> int | None:
        return next((simple.index(name) for name in known if name in simple), None)

    starts, ends = (
        [i for i, name in enumerate(simple) if pattern.fullmatch(name)]
        for pattern in (_START, _END)
    )
    if len(starts) != len(ends) or len(starts) > 1:
        raise VidtellError(
            f"{place}: the times are in {listed(names[i] for i in starts + ends)}; "
            "give one 'start' and one 'end', in seconds, or neither"
        )
    # MSR-VTT's times say where in a YouTube video its clips, which are already cut, came from.
    timed = bool(starts) and not {"starttime", "url", "category"} <= set(simple)
    ids = id_columns(names, timed=timed)
    captions = _caption_columns(names, role, place)
    read = {*starts, *ends, *(i for group in captions.values() for i in group)}
    return Columns(
        ids=ids,
        captions=captions,
        row_id=None if simple[ids[0]] == "id" else first(["id"]),
        split=first(_SPLITS),
        language=first(_LANGUAGES),
        times=(starts[0], ends[0]) if timed else None,
        names=frozenset(simple),
        unread=tuple(
            name
            for i, name in enumerate(names)
            if i not in read and (is_caption(name) or _LOOKS_MEANINGFUL.search(simple[i]))
        ),
    )


def _caption_columns(names: Sequence[str], role: Role, place: str) -> dict[str | None, list[int]]:
    """All columns of one family, such as ``caption_1`` and ``caption_2``."""
    families: dict[str, dict[str | None, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, name in enumerate(names):
        if match := _CAPTION.fullmatch(simplified(name)):
            named = (kind for kind in ("reference", "prediction", "caption") if match[kind])
            family = next(named, match[0].rstrip("0123456789"))
            families[family][match["before"] or match["after"]].append(index)
    if len(families) == 1:
        return dict(*families.values())
    for family in (role, "caption"):
        if family in families:
            return dict(families[family])
    raise VidtellError(
        f"{place}: any of {listed(filter(is_caption, names))} could hold the captions; "
        "name the right one 'caption' (or several 'caption_1', 'caption_2', ...)"
    )
