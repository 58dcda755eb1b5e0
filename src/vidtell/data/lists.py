"""Files of ids alone: lists of clips, and mappings between two ways of naming them."""

from collections.abc import Iterator
from pathlib import Path

from vidtell.data.columns import id_columns
from vidtell.data.ids import parse_id
from vidtell.data.tables import DELIMITERS, cells_of, find_header, read_table
from vidtell.data.text import is_json, numbered_lines, parse_json, read_text
from vidtell.errors import VidtellError
from vidtell.messages import listed, quoted


def read_ids(path: Path) -> list[str]:
    """The ids in a list, each once: one a line, a table with a header, or a JSON array."""
    path = Path(path)
    ids = [parse_id(value, place) for place, value in _listed_values(path, read_text(path))]
    if not ids:
        raise VidtellError(f"{path}: lists no clips; give one id on each line")
    return list(dict.fromkeys(ids))


def _listed_values(path: Path, text: str) -> Iterator[tuple[str, object]]:
    if is_json(path, text):
        for _, value in parse_json(path, text):
            items = value if isinstance(value, list) else [value]
            yield from ((str(path), item) for item in items)
    elif header := find_header(text, lambda names: len(names) > 1 and bool(id_columns(names))):
        table = read_table(path, text, header)
        for row, value in enumerate(table.columns[id_columns(header.names)[0]]):
            yield table.place(row), value
    else:
        rows = [(n, cells_of(line.rstrip(",;"), "\t")) for n, line in numbered_lines(text)]
        rows = [(number, cells) for number, cells in rows if any(cells)]
        # Under a title, `video_id` is still a header, but a plain word such as `clip` is an id.
        headers = (
            index
            for index, (_, cells) in enumerate(rows[:5])
            if id_columns(cells) and not (index and cells[0].isalpha())
        )
        for number, cells in rows[next(headers, -1) + 1 :]:
            if len(cells) > 1:
                raise VidtellError(
                    f"{path}, line {number}: has several columns; give one id on each line, "
                    "or a header with the column 'video'"
                )
            yield f"{path}, line {number}", cells[0]


def read_mapping(path: Path | None) -> dict[str, str]:
    """Each alias in a mapping file with the name that replaces it; nothing without a file.

    A line holds a name and then its alias, as in ``-4wsuPCjDBc_5_15 vid1``.
    """
    if path is None:
        return {}
    mapping: dict[str, str] = {}
    for place, pair in _pairs(Path(path)):
        name, alias = (parse_id(value, place) for value in pair)
        if mapping.setdefault(alias, name) != name:
            raise VidtellError(
                f"{place}: {quoted(alias)} stands for both {quoted(mapping[alias])} and "
                f"{quoted(name)}; remove one of the two"
            )
    if both := [name for name in mapping.values() if mapping.get(name, name) != name]:
        raise VidtellError(
            f"{path}: both columns hold {listed(both)}, for different clips, so an id could "
            "mean either; give the ids of one column a prefix"
        )
    return mapping


def _pairs(path: Path) -> Iterator[tuple[str, tuple[object, ...]]]:
    text = read_text(path)
    if is_json(path, text):
        for _, value in parse_json(path, text):
            if not isinstance(value, dict):
                raise VidtellError(f'{path}: is not a mapping; give {{"name": "alias", ...}}')
            yield from ((str(path), pair) for pair in value.items())
        return
    for number, line in numbered_lines(text):
        rows = (tuple(filter(None, cells_of(line, mark))) for mark in (*DELIMITERS, " "))
        if pair := next((row for row in rows if len(row) == 2), None):
            yield f"{path}, line {number}", pair
        elif line.strip(",; \t"):
            raise VidtellError(
                f"{path}, line {number}: {quoted(line)} is not a pair of ids; "
                "give a clip's name and then its other id on each line"
            )
