"""Delimited text as a table, or a message about the row that does not fit."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vidtell.data.fields import is_caption
from vidtell.data.ids import video_extension
from vidtell.errors import VidtellError

DELIMITERS = "\t,;|"
COMMENT = re.compile(r"\s*(#(#| |$)|```|sep=)")  # "#1" and "#NAME?" are not comments
_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@\t\v\n])")


class Table(NamedTuple):
    """Named columns of equal length, and the place in the file of each row."""

    names: list[str]
    columns: Sequence[Sequence[Any]]
    place: Callable[[int], str]


def split_line(line: str, delimiter: str) -> list[str]:
    """The cells of one line, stripped."""
    row = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True))
    return [_FORMULA_GUARD.sub("", cell).strip() for cell in row]


def find_table(path: Path, lines: list[str], accept: Callable[[list[str]], bool]) -> Table | None:
    """The table under the first acceptable header in the first 30 lines, if there is one."""
    for start, line in enumerate(lines[:30], 1):
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            if accept(names := split_line(line, delimiter)):
                return read_table(path, lines, names, start, delimiter)
    return None


def read_table(path: Path, lines: list[str], names: list[str], start: int, delimiter: str) -> Table:
    """The rows after line number `start`. Any lines above that header must be a title."""
    names = names[: max(index for index, name in enumerate(names, 1) if name)]
    width = len(names)
    for number, line in enumerate(lines[: max(start - 1, 0)], 1):
        adjoins = number == start - 1 and len(line.split()) > 2
        if _is_row(line, width, delimiter) and (adjoins or _has_video(line.split(delimiter))):
            raise VidtellError(f"{path}, line {number}: a row is above the header; move it below")

    def misfit(number: int, found: int) -> VidtellError:
        return VidtellError(
            f"{path}, line {number}: expected {width} cells but found {found}; separate cells with "
            f"{delimiter!r}, and put a caption that holds one, or a line break, in double quotes"
        )

    cells, numbers, longer = [], [], []
    for number, row in _records(path, lines, start, width, delimiter):
        if not "".join(row).strip():
            continue
        if len(row) != width:
            if COMMENT.match(row[0]):
                continue
            # Only empty cells may be extra, and only further captions may be missing.
            short = len(row) < width and not all(map(is_caption, names[len(row) - 1 :]))
            if short or "".join(row[width:]).strip():
                raise misfit(number, len(row))
            if len(row) > width:
                longer.append((number, len(row)))
            row = (row + [""] * width)[:width]
        if row != names:
            cells += row
            numbers.append(number)
    # If only some rows are longer, part of a caption may have spilt into an empty column.
    if 0 < len(longer) < len(numbers) and any(map(is_caption, names[:-1])):
        raise misfit(*longer[0])
    cells = [_FORMULA_GUARD.sub("", cell) if "'" in cell else cell for cell in cells]
    columns = [cells[index::width] for index in range(width)]
    return Table(names, columns, lambda row: f"{path}, line {numbers[row]}")


def _records(
    path: Path, lines: list[str], start: int, width: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """Each row with the number of its first line. A stray quote must not swallow rows."""
    body = (line + "\n" for line in lines[start:])
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    first = start
    while first < len(lines):
        try:
            row = next(reader)
        except csv.Error:
            row = None
        last = start + reader.line_num
        if last > first + 1:
            typed = f'{delimiter} "' in lines[first]  # no program puts a space before the quote
            if sum(_is_row(line, width, delimiter, typed) for line in lines[first:last]) > 1:
                row = None
        if row is not None:
            yield first + 1, row
        elif delimiter == "\t":  # programs write TSV without quoting, so the quote is just text
            yield from enumerate((line.split("\t") for line in lines[first:last]), first + 1)
        else:
            raise VidtellError(
                f"{path}, line {first + 1}: a double quote does not close at the end of its cell, "
                f"or a cell is over the limit of {csv.field_size_limit():,} characters; put the "
                'whole cell in quotes, and write each quote inside it twice ("")'
            )
        first = last


def _is_row(line: str, width: int, delimiter: str, typed: bool = False) -> bool:
    """Whether a line looks like a row. Prose has a space after its commas, but so do typed rows."""
    cells = line.split(delimiter)
    if len(cells) < width or sum(bool(cell.strip()) for cell in cells) < 2:
        return False
    return typed or not cells[1].startswith(" ") or _has_video(cells)


def _has_video(cells: list[str]) -> bool:
    """Whether a cell names a video file, or the first is one word with a digit or underscore."""
    named = any(video_extension(cell.strip(' "')) for cell in cells)
    return named or bool(re.fullmatch(r"[^\s\d_]*[\d_]\S*", cells[0]))
