"""The ways in which JSON files arrange captions."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeGuard

from vidtell.data.columns import Role, id_columns, is_caption, is_header
from vidtell.data.entries import Entry, gather
from vidtell.data.ids import YOUTUBE_ID, parse_id, video_extension
from vidtell.data.tables import Table
from vidtell.data.text import parse_json
from vidtell.data.values import as_text, is_split, split_name
from vidtell.errors import VidtellError
from vidtell.messages import quoted

Record = dict[str, Any]

_WRAPPERS = ("results", "predictions", "captions", "references", "annotations", "data", "videos")
_METADATA = ("info", "meta", "metadata")
_SPANS = ("timestamp", "segment")
_YOUTUBE_URL = re.compile(rf"[?&]v=({YOUTUBE_ID})")


def json_entries(path: Path, text: str, role: Role, notes: list[str]) -> list[Entry]:
    """The entries of a JSON or JSON Lines file."""
    lines, values = zip(*parse_json(path, text), strict=True)
    layouts = _Layouts(path, role, notes)
    if len(values) == 1:
        return layouts.document(values[0])
    return layouts.records(values, lambda row: f"{path}, line {lines[row]}")


def _holds_records(value: object) -> TypeGuard[list[Record]]:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _is_nested(value: object) -> bool:
    return isinstance(value, dict) or _holds_records(value)


@lru_cache
def _without_ids(names: tuple[str, ...]) -> list[str]:
    ids = id_columns(names)
    return [name for index, name in enumerate(names) if index not in ids and name != "id"]


@dataclass(frozen=True)
class _Layouts:
    path: Path
    role: Role
    notes: list[str]

    def document(self, value: object) -> list[Entry]:
        if isinstance(value, list):
            return self.records(value, lambda row: f"{self.path}, item {row + 1}")
        if not isinstance(value, dict):
            raise VidtellError(
                f"{self.path}: holds only {quoted(value)}; give an object of ids and captions"
            )
        for clips, captions in (("videos", "sentences"), ("images", "annotations")):
            if _holds_records(value.get(clips)) and isinstance(value.get(captions), list):
                described = [self._described(record, clips) for record in value[clips]]
                return described + self.document(value[captions])
        if all(is_split(key) and _is_nested(part) for key, part in value.items()):
            return list(self._by_split(value))
        keys = list(value)
        ids = id_columns(keys)
        if ids and not isinstance(value[keys[ids[0]]], list | dict) and is_header(keys):
            return self.records([value], lambda _: str(self.path))
        wrapped = [key for key in _WRAPPERS if _is_nested(value.get(key))]
        nested = [key for key in keys if _is_nested(value[key]) and key not in _METADATA]
        if not wrapped and len(nested) == 1 and _holds_records(items := value[nested[0]]):
            wrapped = nested if is_header(list(items[0])) else []
        if len(wrapped) == 1:
            return self.document(value[wrapped[0]])
        records = [record for key, part in value.items() for record in self._keyed(key, part)]
        return self.records(records, lambda row: f"{self.path}, at {quoted(records[row]['video'])}")

    def records(self, records: Sequence[Any], place: Callable[[int], str]) -> list[Entry]:
        """A list of objects, read as a table whose header is their keys."""
        if not records:
            return []
        for row, record in enumerate(records):
            if not isinstance(record, dict):
                raise VidtellError(
                    f"{place(row)}: {quoted(record)} is not an object; "
                    'give {"video": ..., "caption": ...} for each clip'
                )
        names = list(dict.fromkeys(chain.from_iterable(records)))
        if any(name in names for name in ("timestamps", *_SPANS)):
            timed = [(row, part) for row, r in enumerate(records) for part in _timed(r, place(row))]
            return self.records([part for _, part in timed], lambda row: place(timed[row][0]))
        caption_keys = set(filter(is_caption, names))
        if caption_keys and any(lacking := list(map(caption_keys.isdisjoint, records))):
            raise VidtellError(
                f"{place(lacking.index(True))}: has no {quoted(min(caption_keys))}; "
                "add it, or remove the item"
            )
        columns = [[record.get(name) for record in records] for name in names]
        return gather(Table(names, columns, place), self.role, str(self.path), self.notes)

    def _by_split(self, parts: Record) -> Iterator[Entry]:
        for name, part in parts.items():
            for entry in self.document(part):
                entry.split = entry.split or split_name(name)
                yield entry

    def _keyed(self, key: str, value: object) -> Iterator[Record]:
        """The records under an id: a caption, an object, or a list of either."""
        if not _is_nested(value):
            yield {"video": key, "caption": value}
            return
        for item in value if isinstance(value, list) else [value]:
            fields = item if isinstance(item, dict) else {"caption": item}
            yield {"video": key} | {name: fields[name] for name in _without_ids(tuple(fields))}

    def _described(self, record: object, section: str) -> Entry:
        """An item of MSR-VTT's ``videos`` or COCO's ``images``."""
        place = f"{self.path}, in {section!r}"
        fields = record if isinstance(record, dict) else {"id": record}
        key = "video_id" if section == "videos" and "video_id" in fields else "id"
        file = as_text(fields.get("file_name"))
        address = _YOUTUBE_URL.search(as_text(fields.get("url")))
        return Entry(
            place,
            parse_id(fields.get(key), place),
            split=split_name(as_text(fields.get("split"))),
            file=parse_id(file, place) if video_extension(file) else "",
            source=address[1] if address else "",
        )


def _timed(record: Record, place: str) -> Iterator[Record]:
    """Turn ActivityNet's ``timestamps``, or one ``[start, end]``, into records with times."""
    rest = {key: value for key, value in record.items() if key not in ("timestamps", *_SPANS)}
    if "timestamps" not in record:
        span = next((record[key] for key in _SPANS if isinstance(record.get(key), list)), None)
        yield rest if span is None else rest | _span_fields(span, place)
        return
    spans, key = record["timestamps"], next(filter(is_caption, rest), "sentences")
    captions = rest.get(key)
    if not (isinstance(spans, list) and isinstance(captions, list) and len(spans) == len(captions)):
        raise VidtellError(f"{place}: 'timestamps' and {key!r} must be lists of the same length")
    for span, caption in zip(spans, captions, strict=True):
        yield rest | {key: caption} | _span_fields(span, place)


def _span_fields(span: object, place: str) -> Record:
    if not isinstance(span, list) or len(span) != 2:
        raise VidtellError(f"{place}: {quoted(span)} is not a segment; give [start, end]")
    return {"start": span[0], "end": span[1]}
