"""The rows of a plain table, gathered into clips."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from vidtell.data import fields
from vidtell.data.clips import Clip
from vidtell.data.fields import as_text, matching
from vidtell.data.ids import normalise_id, parse_id, segment_id, video_extension
from vidtell.data.tables import Table
from vidtell.errors import VidtellError
from vidtell.limits import check_lengths
from vidtell.messages import listed, quoted

Role = Literal["reference", "prediction"]
Key = dict[str, str]  # all that a row says but its captions, by field

_OUTPUT_FIELDS = ["video", "id", "start", "end", "caption", "confidence"]


def gather(
    table: Table, role: Role, aliases: Mapping[str, str], origin: str, notes: list[str]
) -> Iterator[tuple[str, Clip]]:
    """A language and a clip for each set of rows that differ only in their captions."""
    names, texts = table.names, _caption_columns(table.names, role, origin)
    starts, ends = matching(names, fields.START), matching(names, fields.END)
    if len(starts) != len(ends) or len(starts) > 1:
        found = listed(names[index] for index in starts + ends)
        raise VidtellError(f"{origin}: the times are in {found}; give one 'start' and one 'end'")
    ids = fields.id_columns(names, timed=bool(starts))
    own = _own_id_column(table, ids[0], role)
    is_output = bool(own) or names[:6] == _OUTPUT_FIELDS
    used = {field: matching(names, *known) for field, known in fields.LABELS.items()}
    used |= {"video": own or ids} | ({} if own else {f"also {i}": [i] for i in ids[1:]})
    if not (is_output and role == "prediction"):
        used |= {"start": starts, "end": ends}
    groups = _grouped(table, {field: found[0] for field, found in used.items() if found})

    unread = {*matching(names, fields.CAPTION, fields.NOTEWORTHY)} - {*texts, *starts, *ends}
    # A `source` that varies within one video describes its captions, not where it was cut from.
    cut_from = {(key["video"], key["source"]) for key, _ in groups if key["source"]}
    if len(sources := dict(cut_from)) < len(cut_from):
        sources, unread = {}, unread | {*used["source"]}
    if unread:
        notes.append(f"{origin}: did not read {listed(names[index] for index in sorted(unread))}")

    scenes = Counter(span[0] for span in {(k["video"], k["start"], k["end"]) for k, _ in groups})
    meanings: dict[tuple[str, str], str] = {}
    for key, rows in groups:
        place = table.place(rows[0])
        video = _checked_id(key, meanings, place)
        cells = [table.columns[index][row] for row in rows for index in texts]
        if len(texts) > 1:  # a row need not fill every caption column
            cells = [*filter(as_text, cells)] or [""]
        captions = fields.parse_captions(cells, place)
        check_lengths(captions, f"{place}, {video!r}")
        name = video = aliases.get(video, video)
        start, end = fields.parse_span(key["start"], key["end"], place)
        # vidtell's only row for a video may span all of it, so it keeps the video's id.
        if is_output and start == 0 and scenes[key["video"]] == 1:
            start, end = (start, end) if end else (None, None)  # a still picture has no length
        elif start is not None and end is not None:
            name = segment_id(video, start, end)
        if video_extension(key["file"]):
            video = aliases.get(file := parse_id(key["file"], place), file)
        split, source = fields.split_name(key["split"]), sources.get(key["video"], video)
        clip = Clip(name, video, tuple(captions), split or None, start, end, normalise_id(source))
        yield key["language"], clip


def _grouped(table: Table, used: Mapping[str, int]) -> list[tuple[Key, list[int]]]:
    """The rows that agree in these columns, with their values. Any other field is blank."""
    groups = defaultdict(list)
    for row, cells in enumerate(zip(*(table.columns[i] for i in used.values()), strict=True)):
        try:
            groups[cells].append(row)
        except TypeError:
            raise VidtellError(f"{table.place(row)}: only a caption may be a list") from None
    keys = (defaultdict(str, zip(used, map(as_text, cells), strict=True)) for cells in groups)
    return list(zip(keys, groups.values(), strict=True))


def _checked_id(key: Key, meanings: dict[tuple[str, str], str], place: str) -> str:
    """A row's id, unless it would make one clip of two videos, such as `a.mp4` and `a.avi`."""
    name, extension = parse_id(key["video"], place), video_extension(key["video"])
    others = {field: value for field, value in key.items() if field.startswith("also")}
    for field, value in (others | {"file": extension and name + extension}).items():
        if value and (known := meanings.setdefault((name, field), value)) != value:
            raise VidtellError(
                f"{place}: the id {quoted(name)} stands for more than one video, "
                f"{listed([known, value])}; give each its own name, apart from the extension"
            )
    return name


def _caption_columns(names: Sequence[str], role: Role, origin: str) -> list[int]:
    """All columns of one family, such as `caption_1` and `caption_2`."""
    families = defaultdict(list)
    for index, name in enumerate(names):
        if match := fields.CAPTION.fullmatch(fields.simplified(name)):
            families[match.lastgroup or match[0].rstrip("0123456789")].append(index)
    chosen = [*families] if len(families) == 1 else [f for f in (role, "caption") if f in families]
    if not chosen or not fields.id_columns(names):
        raise VidtellError(
            f"{origin}: the fields are {listed(names)}; name the one for the clip 'video' and "
            "the one for its text 'caption' (or several 'caption_1', 'caption_2', ...)"
        )
    return families[chosen[0]]


def _own_id_column(table: Table, video: int, role: Role) -> list[int]:
    """The column `id`, if it is as vidtell writes it beside `video`, and not a row number."""
    found = [index for index in matching(table.names, "id") if index != video][:1]
    if not found or (role == "prediction" and table.names[:6] == _OUTPUT_FIELDS):
        return found  # the ids that `evaluate` writes need not be the names of files
    paths, ids = ((f"/{normalise_id(str(x))}" for x in table.columns[i]) for i in (video, *found))
    return found if all(map(str.endswith, paths, ids)) else []
