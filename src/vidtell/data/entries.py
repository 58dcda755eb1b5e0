"""The rows of a table, gathered into what the file says about each clip."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from vidtell.data.columns import Columns, Role, find_columns
from vidtell.data.ids import YOUTUBE_ID, normalise_id, parse_id, segment_id, video_extension
from vidtell.data.tables import Table
from vidtell.data.values import as_text, language_name, parse_captions, parse_span, split_name
from vidtell.errors import VidtellError
from vidtell.messages import listed, quoted

_MSVD_COLUMNS = {"videoid", "start", "end", "description"}
_MSVD_EXTRAS = {"workerid", "annotationtime", "language"}


@dataclass(slots=True)
class Entry:
    """What one part of a file says about one clip. Empty captions are still in it."""

    place: str
    name: str
    captions: list[str] = field(default_factory=list)
    split: str = ""
    language: str = ""
    span: tuple[float, float] | None = None
    file: str = ""  # the video file, where the id is not its name
    source: str = ""


def gather(table: Table, role: Role, place: str, notes: list[str]) -> list[Entry]:
    """One entry for each set of rows that differ only in their captions."""
    columns = find_columns(table.names, role, place)
    if columns.unread:
        notes.append(f"{place}: did not read {listed(columns.unread)}")
    own = _own_id_column(table, columns)
    if own is not None:
        columns = replace(columns, ids=(own,), times=columns.times if role == "reference" else None)
    used = [*columns.ids, columns.split, columns.language, *(columns.times or ())]
    entries = []
    spellings = _Spellings(table, columns.ids)
    for rows in _groups([table.columns[index] for index in used if index is not None]):
        entries += _entries(table, columns, rows, spellings)
    if own is not None:
        _drop_whole_spans(entries)
    elif columns.names >= _MSVD_COLUMNS:
        _name_cut_clips(entries, certain=bool(columns.names & _MSVD_EXTRAS))
    return entries


def _groups(columns: list[Sequence[object]]) -> list[list[int]]:
    """The numbers of the rows that agree in all these columns."""
    groups: dict[object, list[int]] = defaultdict(list)
    try:
        for row, key in enumerate(zip(*columns, strict=True)):
            groups[key].append(row)
    except TypeError:  # JSON with a list for a field: reading that row will name it
        return [[row] for row in range(len(columns[0]))]
    return list(groups.values())


class _Spellings:
    """Reads ids, and refuses two videos that would silently become one clip."""

    def __init__(self, table: Table, ids: Sequence[int]) -> None:
        self._table, self._ids = table, ids
        self._extensions: dict[str, str] = {}
        self._others: dict[tuple[str, int], str] = {}

    def read(self, row: int, place: str) -> str:
        value = self._table.columns[self._ids[0]][row]
        name = parse_id(value, place)
        extension = video_extension(as_text(value))
        if extension and self._extensions.setdefault(name, extension) != extension:
            raise VidtellError(
                f"{place}: {listed((name + self._extensions[name], name + extension))} would "
                "share an id, which is the name less its extension; rename one of them"
            )
        for index in self._ids[1:]:
            other = as_text(self._table.columns[index][row])
            if other and self._others.setdefault((name, index), other) != other:
                first, second = self._table.names[self._ids[0]], self._table.names[index]
                raise VidtellError(
                    f"{place}: {first} {quoted(name)} goes with more than one {second}; "
                    "keep only the column that names each clip"
                )
        return name


def _entries(table: Table, columns: Columns, rows: list[int], ids: _Spellings) -> list[Entry]:
    """The entry of some rows; one for each language if the caption columns have languages."""
    first, place = rows[0], table.place(rows[0])

    def cell(index: int | None) -> str:
        return "" if index is None else as_text(table.columns[index][first])

    if not cell(columns.ids[0]):
        # Rows of white space say nothing. Any other row without an id is an error, below.
        filled = (row for row in rows if any(as_text(column[row]) for column in table.columns))
        if (first := next(filled, -1)) < 0:
            return []
        place = table.place(first)
    name = ids.read(first, place)
    span = parse_span([cell(index) for index in columns.times or ()], place)
    entries = []
    for language, indices in columns.captions.items():
        if len(indices) == 1:
            values = list(map(table.columns[indices[0]].__getitem__, rows))
        else:  # a row need not fill every caption column
            across = ([table.columns[index][row] for index in indices] for row in rows)
            values = [list(filter(as_text, cells)) or None for cells in across]
        captions = parse_captions(values, place)
        split, language = split_name(cell(columns.split)), language or cell(columns.language)
        entries.append(Entry(place, name, captions, split, language_name(language), span))
    return entries


def _own_id_column(table: Table, columns: Columns) -> int | None:
    """The column ``id`` if it is as ``vidtell caption`` writes it, and not just a row number."""
    if columns.row_id is None or "confidence" in columns.names:
        return columns.row_id
    for path, name in zip(
        table.columns[columns.ids[0]], table.columns[columns.row_id], strict=True
    ):
        if not f"/{normalise_id(as_text(path))}".endswith(f"/{normalise_id(as_text(name))}"):
            return None
    return columns.row_id


def _drop_whole_spans(entries: list[Entry]) -> None:
    """In vidtell's own rows the times span the whole video, unless it was cut into scenes."""
    spans = Counter(name for name, _ in {(entry.name, entry.span) for entry in entries})
    for entry in entries:
        if spans[entry.name] == 1:
            entry.span = None


def _name_cut_clips(entries: list[Entry], certain: bool) -> None:
    """In MSVD's corpus the times are part of the name of a clip that is already cut."""
    if certain or all(re.fullmatch(YOUTUBE_ID, entry.name) for entry in entries):
        for entry in entries:
            if entry.span:
                entry.source = entry.name
                entry.name, entry.span = segment_id(entry.name, *entry.span), None
