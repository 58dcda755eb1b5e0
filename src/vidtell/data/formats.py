"""Any caption file as one plain table. Published data sets are known by their own keys."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from vidtell.data import fields
from vidtell.data.fields import as_text, is_caption, is_header, is_id
from vidtell.data.ids import segment_id
from vidtell.data.tables import COMMENT, Table, find_table, read_table
from vidtell.data.text import json_values, read_text
from vidtell.errors import VidtellError
from vidtell.messages import quoted

JsonObject = dict[str, Any]

_WRAPPERS = ("results", "predictions", "captions", "references", "annotations", "data", "videos")


def caption_table(path: Path) -> Table:
    """The file's rows, whatever its format."""
    text = read_text(path)
    if not (values := json_values(path, text)):
        lines = text.split("\n")
        return _msvd(find_table(path, lines, is_header) or _descriptions(path, lines))
    try:
        items = values if len(values) > 1 else _items(values[0][1], str(path))
        rows = [(place, row) for place, item in items for row in _rows(item, place)]
    except (KeyError, TypeError, AttributeError) as error:
        raise VidtellError(f"{path}: a field is missing or has the wrong type: {error}") from None
    names = [*dict.fromkeys(chain.from_iterable(row for _, row in rows))] or ["video", "caption"]
    texts = set(filter(is_caption, names))
    if texts and (place := next((place for place, row in rows if texts.isdisjoint(row)), None)):
        raise VidtellError(f"{place}: has no {quoted(min(texts))}; add it, or remove the item")
    columns = [[row.get(name) for _, row in rows] for name in names]
    return _msvd(Table(names, columns, lambda index: rows[index][0]))


def _descriptions(path: Path, lines: list[str]) -> Table:
    """Text with no header: on each line an id, a tab or a space, and a caption."""
    kept = [
        (n, line) for n, line in enumerate(lines, 1) if line.strip() and not COMMENT.match(line)
    ]
    if 2 * sum("\t" in line for _, line in kept) > len(kept):
        table = read_table(path, lines, ["video", "caption"], 0, "\t")
        ids, captions = (sum(" " in cell for cell in column) for column in table.columns)
        fits = ids <= captions  # or else the captions come first
    else:
        columns = [*zip(*([*line.split(maxsplit=1), ""][:2] for _, line in kept), strict=True)]
        table = Table(["video", "caption"], columns, lambda row: f"{path}, line {kept[row][0]}")
        fits = bool(kept) and any(columns[1]) and {*",;"}.isdisjoint("".join(columns[0]))
    if not fits or path.suffix.lower() == ".csv":
        raise VidtellError(f"{path}: no header names a video and a caption; add one: video,caption")
    return table


def _items(value: Any, origin: str) -> Iterator[tuple[str, Any]]:
    """The objects in a JSON list, or in an object of sections, splits or ids, with their places."""
    if not isinstance(value, dict):
        items = value if isinstance(value, list) else [value]
        yield from ((f"{origin}, item {number}", item) for number, item in enumerate(items, 1))
        return
    nested = [key for key, part in value.items() if _is_nested(part)]
    lists = [key for key in nested if isinstance(value[key], list)]
    content = [key for key in nested if key not in ("info", "meta", "metadata")]
    wrappers = [key for key in nested if key in _WRAPPERS]
    if {"videos", "sentences"} <= {*lists}:
        yield from _joined([*map(_msrvtt, value["videos"])], value["sentences"], "video_id", origin)
    elif {"images", "annotations"} <= {*lists}:
        yield from _joined([*map(_coco, value["images"])], value["annotations"], "image_id", origin)
    elif nested == [*value] and all(key.lower() in fields.SPLITS for key in value):
        for key, part in value.items():
            yield from ((place, {"split": key} | item) for place, item in _items(part, origin))
    elif len(wrappers) == 1 or (
        len(lists) == 1 and content == lists and is_header([*value[lists[0]][0]])
    ):
        yield from _items(value[(wrappers or lists)[0]], origin)
    elif is_header([key for key in value if is_caption(key) or isinstance(value[key], str | int)]):
        yield origin, value
    else:
        for key, part in value.items():
            for item in part if isinstance(part, list) and _is_nested(part) else [part]:
                record = item if isinstance(item, dict) else {"caption": item}
                rest = {name: field for name, field in record.items() if not is_id(name)}
                yield f"{origin}, at {quoted(key)}", {"video": key} | rest


def _is_nested(value: object) -> bool:
    return isinstance(value[0] if isinstance(value, list) and value else value, dict)


def _joined(
    clips: list[JsonObject], texts: Any, key: str, origin: str
) -> Iterator[tuple[str, JsonObject]]:
    """Each clip with its captions, which the file lists apart from it."""
    records: list[JsonObject] = [clip | {"caption": []} for clip in clips]
    by_id = {record[key]: record for record in records}
    for text in texts:
        if (name := text[key]) not in by_id:
            records.append(by_id.setdefault(name, {key: name, "caption": []}))
        by_id[name]["caption"].append(text["caption"])
    return ((f"{origin}, at {quoted(record[key])}", record) for record in records)


def _rows(item: Any, place: str) -> list[JsonObject]:
    """The rows that one object stands for."""
    if not isinstance(item, dict):
        raise VidtellError(f"{place}: {quoted(item)} is not an object with a video and a caption")
    if "timestamps" in item:
        return _activitynet(item, place)
    if isinstance(span := item.get("timestamp", item.get("segment")), list):
        rest = {key: item[key] for key in item if key not in ("timestamp", "segment")}
        return [rest | dict(zip(("start", "end"), span, strict=False))]
    if "videoID" in item and ("enCap" in item or "chCap" in item):
        return _vatex(item)
    if "start time" in item and item.keys() >= {"video_id", "url", "category"}:
        return [_msrvtt(item) | {key: item[key] for key in filter(is_caption, item)}]
    return [item]


def _activitynet(video: JsonObject, place: str) -> list[JsonObject]:
    """A row for each of a video's `timestamps` and `sentences`."""
    spans, key = video.pop("timestamps"), next(filter(is_caption, video), "sentences")
    try:
        pairs = zip(spans, video[key], strict=True)
        return [video | {key: text, "start": start, "end": end} for (start, end), text in pairs]
    except ValueError:
        raise VidtellError(f"{place}: 'timestamps' needs a [start, end] for each caption") from None


def _vatex(clip: JsonObject) -> list[JsonObject]:
    """A row for each language. `videoID` joins the source video, a start and an end."""
    name = clip["videoID"]
    row = {"video": name, "split": clip.get("split"), "source": name.rsplit("_", 2)[0]}
    return [row | {"lang": k[:2], "caption": clip[k]} for k in ("enCap", "chCap") if k in clip]


def _msrvtt(video: JsonObject) -> JsonObject:
    """`url` names the source video. The times are left out, as the clip is already cut."""
    source = as_text(video.get("url")).rpartition("v=")[2]
    return {"video_id": video["video_id"], "split": video.get("split"), "source": source}


def _coco(image: JsonObject) -> JsonObject:
    """`file_name` may name a video."""
    record = {"image_id": image["id"], "split": image.get("split")}
    return record | {fields.VIDEO_FILE: image.get("file_name")}


def _msvd(table: Table) -> Table:
    """Join MSVD's times into the names of its clips, which are already cut. Leave other tables."""
    columns = dict(zip(map(fields.simplified, table.names), table.columns, strict=True))
    extras = columns.keys() & {"workerid", "annotationtime", "language"}
    # A trimmed copy counts only if it keeps MSVD's spelling: `video_id` could be anyone's.
    known = len(extras) == 3 or (extras and "videoid" in map(str.lower, table.names))
    if not (known and columns.keys() >= {"videoid", "start", "end", "description"}):
        return table
    columns["source"] = columns.pop("videoid")  # its own `Source` only rates a caption
    cells = (columns["source"], columns.pop("start"), columns.pop("end"))
    keys, names = [*zip(*(map(as_text, column) for column in cells), strict=True)], {}
    for (video, *times), row in {key: row for row, key in enumerate(keys)}.items():
        start, end = fields.parse_span(times[0], times[1], table.place(row))
        names[video, *times] = segment_id(video, start or 0, end) if video and end else video
    columns["video"] = [names[key] for key in keys]
    return Table([*columns], [*columns.values()], table.place)
