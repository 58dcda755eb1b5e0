"""What an id is, and when two ids name the same video."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping

from vidtell.errors import VidtellError
from vidtell.files import VIDEO_EXTENSIONS
from vidtell.messages import listed, quoted

SPREADSHEET_ERRORS = frozenset(
    {"#NAME?", "#REF!", "#VALUE!", "#N/A", "#NUM!", "#DIV/0!", "#ERROR!", "#NOM?", "#¿NOMBRE?"}
)
_WHOLE_NUMBER = re.compile(r"(\d+)\.0+")
_ROUNDED_NUMBER = re.compile(r"\d+([.,]\d+)?[eE]\+\d+")


def video_extension(name: str) -> str:
    """The video extension that ends a name, in lower case, or an empty string."""
    stem, dot, extension = name.rpartition(".")
    extension = dot + extension.lower()
    return extension if stem and extension in VIDEO_EXTENSIONS else ""


def normalise_id(name: str) -> str:
    """One spelling for an id: composed accents, forward slashes, no video extension."""
    name = unicodedata.normalize("NFC", name).replace("\\", "/").strip()
    if "." not in name:
        return name
    while name.startswith("./"):
        name = name[2:]
    while extension := video_extension(name):
        name = name[: -len(extension)].rstrip()
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(name)) else name


def parse_id(value: object, place: str) -> str:
    """The id that a cell or a JSON value holds."""
    if isinstance(value, (bool, list, dict)):
        raise VidtellError(f"{place}: {quoted(value)} is not an id; give text or a whole number")
    name = "" if value is None else normalise_id(str(value).strip("\ufeff\u200b"))
    if not name:
        raise VidtellError(f"{place}: the id is empty; name the video in every row")
    if name.startswith((*SPREADSHEET_ERRORS, "=-")) or _ROUNDED_NUMBER.fullmatch(name):
        raise VidtellError(
            f"{place}: the id is {name!r}: a spreadsheet took it for a formula, or rounded it as a "
            "number; import the original file again with that column as text"
        )
    return name


def segment_id(video: str, start: float, end: float) -> str:
    """The id of a timed part of a video, to the millisecond: `beach_0_4.14`."""
    times = (f"{time:.3f}".rstrip("0").rstrip(".") for time in (start, end))
    return "_".join((video, *times))


def match_ids(
    wanted: Iterable[str], available: Iterable[str], mapping: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Pair the videos that captions name with the ids of video files or stored features.

    Wanted ids with no partner are left out; if none has one, that is an error. `mapping` is
    the result of `read_mapping`, or a caption set's `mapping`.
    """
    wanted, available = list(wanted), list(available)
    pairs = pair_ids(wanted, available, mapping or {})
    if wanted and not pairs:
        raise no_common_id("the captions", wanted, "the videos or features", available)
    return pairs


def no_common_id(one: str, ids: Iterable[str], other: str, others: Iterable[str]) -> VidtellError:
    """The error for two collections that share nothing, with an id from each."""
    first, second = (quoted(next(iter(side), None)) for side in (ids, others))
    return VidtellError(
        f"no id in common: {one} have ids like {first}, but {other} have ids like {second}; if "
        "these are the same clips, give a file that pairs their ids with --mapping"
    )


def pair_ids(
    wanted: Iterable[str], available: Iterable[str], mapping: Mapping[str, str]
) -> dict[str, str]:
    """Like `match_ids`, but returns nothing, without an error, if no id matches."""

    def canonical(name: str) -> str:
        name = normalise_id(str(name))
        return mapping.get(name, name)

    spellings: dict[str, list[str]] = defaultdict(list)
    for name in dict.fromkeys(available):
        spellings[canonical(name)].append(name)
    keys = {name: canonical(name) for name in wanted}
    found = {key: key for key in keys.values() if key in spellings}
    if rest := [key for key in dict.fromkeys(keys.values()) if key not in found]:
        near = _pair_across_folders(rest, spellings, taken=set(found))
        found.update(near)
    pairs = {}
    for name, key in keys.items():
        if key in found:
            options = spellings[found[key]]
            pairs[name] = name if name in options else _only(name, options)
    return pairs


def _pair_across_folders(
    wanted: list[str], available: Iterable[str], taken: set[str]
) -> dict[str, str]:
    """Pair ids of which one has folders, or a number's leading zeros, that the other lacks."""
    whole: dict[str, list[str]] = defaultdict(list)
    inside: dict[str, list[str]] = defaultdict(list)
    for name in available:
        full, *shorter = _suffixes(name)
        whole[full].append(name)
        for suffix in shorter:
            inside[suffix].append(name)
    wanted_by: dict[str, list[str]] = defaultdict(list)
    for name in wanted:
        suffixes = _suffixes(name)
        longest = next((whole[suffix] for suffix in suffixes if suffix in whole), [])
        options = longest + inside.get(suffixes[0], [])
        if options and (partner := _only(name, options)) not in taken:
            wanted_by[partner].append(name)
    return {_only(partner, names): partner for partner, names in wanted_by.items()}


def _suffixes(name: str) -> list[str]:
    """Path suffixes without leading zeros: `a/b/007` gives `a/b/7`, `b/7` and `7`."""
    parts = name.split("/")
    if parts[-1].isdecimal():
        parts[-1] = parts[-1].lstrip("0") or "0"
    return ["/".join(parts[depth:]) for depth in range(len(parts))]


def _only(name: str, options: list[str]) -> str:
    if len(options) > 1:
        raise VidtellError(
            f"the id {quoted(name)} is ambiguous: it could be any of {listed(options)}; "
            "write ids in full, with their folders, or rename one of these"
        )
    return options[0]
