"""Delimited text as a table, or a message about the row that does not fit."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vidtell.data.columns import id_columns, is_caption
from vidtell.data.ids import video_extension
from vidtell.data.text import is_comment
from vidtell.errors import VidtellError

DELIMITERS = ("\t", ",", ";", "|")

_TITLE_LINES = 30
_FORMULA_GUARD = re.compile(r"'(?<![\w.]')[=+\-@\t\v\n]")


@dataclass(frozen=True)
class Table:
    """Named columns of equal length, and where each row came from."""

    names: Sequence[str]
    columns: Sequence[Sequence[object]]
    place: Callable[[int], str]


@dataclass(frozen=True)
class Header:
    """The names of the columns, the line they are on (0 if they are implied), the delimiter."""

    names: list[str]
    line: int
    delimiter: str


def cells_of(line: str, delimiter: str) -> list[str]:
    """The cells of one line, stripped."""
    with suppress(csv.Error):
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        return [unguarded(cell).strip() for cell in row]
    return [line]


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that keeps a spreadsheet from taking it for a formula."""
    return cell[1:] if _FORMULA_GUARD.match(cell) else cell


def find_header(text: str, accept: Callable[[list[str]], bool]) -> Header | None:
    """The first acceptable row near the top of the text, whatever its delimiter."""
    for number, line in enumerate(text[:100_000].split("\n")[:_TITLE_LINES], 1):
        rows = [(cells_of(line, delimiter), delimiter) for delimiter in DELIMITERS]
        for names, delimiter in sorted(rows, key=lambda row: -len(row[0])):
            if accept(names):
                return Header(names, number, delimiter)
    return None


def read_table(path: Path, text: str, header: Header) -> Table:
    """The rows under a header."""
    *above, body = text.split("\n", header.line) if text.count("\n") >= header.line else [""]
    for number, line in enumerate(above[:-1], 1):
        adjoins = number == header.line - 1 and len(line.split()) > 2
        if _is_row(line, header) and (adjoins or _names_a_video(line, header)):
            raise VidtellError(
                f"{path}, line {number}: a row of data is above the header on line "
                f"{header.line}; move the header to the top"
            )
    try:
        cells, lines = _read_rows(path, body, header, quoted=True)
    except _QuoteError:
        if header.delimiter != "\t":
            raise
        # Programs write tab-separated text without quoting; then a quote is just a character.
        cells, lines = _read_rows(path, body, header, quoted=False)
    if _FORMULA_GUARD.search(body):
        cells = [unguarded(cell) if cell[:1] == "'" else cell for cell in cells]
    width = len(header.names)
    columns = [cells[index::width] for index in range(width)]
    # Data frames put their index in an unnamed first column. Any later one caught an overflow.
    first_named = next(index for index, name in enumerate(header.names) if name)
    for name, column in zip(header.names[first_named:], columns[first_named:], strict=True):
        for row, cell in enumerate(() if name else column):
            if cell.strip():
                raise _misfit(path, lines[row], "a cell is in a column with no name", header)
    return Table(header.names, columns, lambda row: f"{path}, line {lines[row]}")


class _QuoteError(VidtellError):
    def __init__(self, path: Path, line: int) -> None:
        super().__init__(
            f"{path}, line {line}: a double quote opens a cell and does not close it at the "
            'cell\'s end; put the whole cell in quotes, and write each quote inside it twice ("")'
        )


def _read_rows(path: Path, body: str, header: Header, quoted: bool) -> tuple[list[str], list[int]]:
    """All cells, row after row, and the line on which each row starts."""
    reader = csv.reader(
        io.StringIO(body, newline="\n"),
        delimiter=header.delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    names, width = header.names, len(header.names)
    cells: list[str] = []
    lines: list[int] = []
    longer: list[int] = []
    offset = last = header.line
    try:
        for row in reader:
            line, last = last + 1, offset + reader.line_num
            if last > line:
                spanned = header.delimiter.join(row).split("\n")
                if sum(_is_row(part, header) for part in spanned) > 1:
                    raise _QuoteError(path, line)
            if len(row) != width:
                if not "".join(row).strip() or is_comment(row[0]):
                    continue
                if len(row) > width:
                    longer.append(line)
                row = _fitted(row, header, path, line)
            if row != names and any(row):
                cells += row
                lines.append(line)
    except csv.Error:
        raise _QuoteError(path, last + 1) from None
    # One more empty cell is harmless on every row, or after a caption. Otherwise an unquoted
    # delimiter has pushed part of a caption into an empty column.
    if 0 < len(longer) < len(lines) and any(map(is_caption, names[:-1])):
        raise _misfit(path, longer[0], f"there are more cells than the {width} columns", header)
    return cells, lines


def _fitted(row: list[str], header: Header, path: Path, line: int) -> list[str]:
    """A row at the header's width, if only empty cells or further captions make the difference."""
    names = header.names
    absent = [name for name in names[len(row) :] if name]
    only_further = any(map(is_caption, names[: len(row)])) and all(map(is_caption, absent))
    if "".join(row[len(names) :]).strip() or (absent and not only_further):
        raise _misfit(path, line, f"expected {len(names)} cells but found {len(row)}", header)
    return (row + [""] * len(names))[: len(names)]


def _misfit(path: Path, line: int, problem: str, header: Header) -> VidtellError:
    return VidtellError(
        f"{path}, line {line}: {problem}; separate cells with {header.delimiter!r}, and put a "
        f"caption that holds {header.delimiter!r} or a line break in double quotes"
    )


def _id_cell(line: str, header: Header) -> str:
    return line.split(header.delimiter)[id_columns(header.names)[0]].strip(' "')


def _names_a_video(line: str, header: Header) -> bool:
    """Whether the line's id is no ordinary word or phrase."""
    name = _id_cell(line, header)
    return bool(video_extension(name) or re.fullmatch(r"\S*[\d_]\S*", name))


def _is_row(line: str, header: Header) -> bool:
    """Whether a line looks like a row of its own, not like a title or a caption's second line."""
    cells = line.split(header.delimiter)
    if len(cells) < len(header.names) or sum(bool(cell.strip()) for cell in cells) < 2:
        return False
    # Prose has a space after its commas.
    is_short = len(_id_cell(line, header).split()) <= 4
    return _names_a_video(line, header) or (is_short and not cells[1].startswith(" "))
