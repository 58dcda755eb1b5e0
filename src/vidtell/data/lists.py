"""Files of ids alone: lists of clips, and mappings between two ways of naming them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vidtell.data.fields import id_columns, is_id
from vidtell.data.ids import parse_id
from vidtell.data.tables import COMMENT, DELIMITERS, find_table, split_line
from vidtell.data.text import json_values, read_text
from vidtell.errors import VidtellError
from vidtell.messages import listed, quoted
from vidtell.options import AnyPath


def read_ids(path: AnyPath) -> list[str]:
    """The ids in a list, each once: one a line, a table with a header, or a JSON array."""
    text = read_text(path := Path(path))
    items: list[tuple[str, object]] = []
    if values := json_values(path, text):
        for place, value in values:
            items += [(place, item) for item in (value if isinstance(value, list) else [value])]
    elif table := find_table(path, text.split("\n"), lambda x: len(x) > 1 and any(map(is_id, x))):
        column = table.columns[id_columns(table.names)[0]]
        items = [(table.place(row), cell) for row, cell in enumerate(column)]
    else:
        for place, (name,) in _lines(path, text, "\t", 1, "one id"):
            # Under a title, `video_id` is still a header, but a plain word such as `clip` is an id.
            if len(items) < 5 and is_id(name) and not (items and name.isalpha()):
                items.clear()
            else:
                items.append((place, name))
    if not items:
        raise VidtellError(f"{path}: lists no clips; give one id on each line")
    return list(dict.fromkeys(parse_id(value, place) for place, value in items))


def read_mapping(path: AnyPath | None) -> dict[str, str]:
    """Each alias with its name, from lines such as `beach vid1`; nothing without a file."""
    if path is None:
        return {}
    values = json_values(path := Path(path), text := read_text(path))
    if not all(isinstance(value, dict) for _, value in values):
        raise VidtellError(f'{path}: is not a mapping; give {{"name": "alias", ...}}')
    pairs = [(place, pair) for place, value in values for pair in value.items()]
    mapping: dict[str, str] = {}
    for place, pair in pairs if values else _lines(path, text, DELIMITERS + " ", 2, "an id pair"):
        name, alias = (parse_id(value, place) for value in pair)
        if (known := mapping.setdefault(alias, name)) != name:
            raise VidtellError(f"{place}: {quoted(alias)} stands for both {listed([known, name])}")
    if both := [name for name in mapping.values() if mapping.get(name, name) != name]:
        raise VidtellError(f"{path}: both columns hold {listed(both)}; give one column a prefix")
    return mapping


def _lines(path: Path, text: str, marks: str, width: int, what: str) -> Iterator[tuple[str, Any]]:
    """Each line's place and cells, split at the first delimiter that gives `width` of them."""
    for number, line in enumerate(text.split("\n"), 1):
        if (line := line.strip(",; \t")).strip('"\v\xa0') and not COMMENT.match(line):
            rows = ([*filter(None, split_line(line, mark))] for mark in marks)
            if not (cells := next((row for row in rows if len(row) == width), None)):
                raise VidtellError(f"{path}, line {number}: {quoted(line)} is not {what}")
            yield f"{path}, line {number}", cells
