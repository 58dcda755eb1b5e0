"""Captions as text, JSON Lines or CSV, written a row at a time."""

import csv
import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self, TextIO

from vidtell.errors import VidtellError
from vidtell.options import OutputFormat
from vidtell.output.terminal import printable
from vidtell.results import Caption

_BY_EXTENSION: dict[str, OutputFormat] = {".jsonl": "jsonl", ".json": "jsonl", ".csv": "csv"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Row(NamedTuple):
    video: str
    id: str
    start: float
    end: float
    caption: str
    confidence: float

    @classmethod
    def of(cls, video: str, name: str, caption: Caption) -> Self:
        start, end = round(caption.start, 3), round(caption.end, 3)
        return cls(video, name, start, end, caption.text, round(caption.confidence, 4))


def clock(seconds: float) -> str:
    """A time as `01:02:03.456`."""
    minutes, thousandths = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{thousandths / 1000:06.3f}"


def to_csv(rows: Iterable[Row]) -> str:
    """A whole CSV file, with the byte-order mark that tells a spreadsheet it is UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows([Row._fields, *([_cell(v, False) for v in row] for row in rows)])
    return "\ufeff" + text.getvalue()


def format_of(path: Path | None, default: OutputFormat) -> OutputFormat:
    """The format that a file's extension asks for."""
    return _BY_EXTENSION.get(path.suffix.lower(), default) if path else default


def check_output(path: Path | None, overwrite: bool) -> None:
    """Refuse, before any work is done, to lose a file's contents."""
    if path and path.is_file() and path.stat().st_size and not overwrite:
        raise VidtellError(f"{path}: already exists; name another file, or add --overwrite")


@contextmanager
def row_writer(
    path: Path | None, kind: OutputFormat, named: bool = True
) -> Iterator[Callable[[Row], None]]:
    """Yield a function that writes a row to the file, or standard output, and flushes it.

    The file is opened at the first row, so a call that gives none replaces nothing. Text lines
    begin with the video's path if `named`.
    """
    file: TextIO | None = None

    def write(row: Row) -> None:
        nonlocal file
        first = file is None
        if path and first:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Spreadsheets take a file without the byte-order mark for a local code page.
            encoding = "utf-8-sig" if kind == "csv" else "utf-8"
            file = path.open("w", encoding=encoding, newline="")
        elif not path or file is None:
            file = sys.stdout  # afresh each time: a progress bar puts its own in place
        if kind == "csv":
            table = csv.writer(file)
            if first:
                table.writerow(Row._fields)
            table.writerow(_cell(value, file.isatty()) for value in row)
        elif kind == "jsonl":
            file.write(_json_line(row) + "\n")
        else:
            label = f"{printable(row.video)}\t" if named else ""
            file.write(f"{label}{printable(row.caption)}\n")
        file.flush()

    try:
        yield write
    finally:
        if path and file:
            file.close()


def _json_line(row: Row) -> str:
    """Letters as they are, unless the row has characters that a terminal or a line reader obeys."""
    line = json.dumps(row._asdict(), ensure_ascii=False)
    return line if printable(line) == line else json.dumps(row._asdict())


def _cell(value: str | float, terminal: bool) -> str | float:
    if not isinstance(value, str):
        return value
    text = f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    # A file's name need not be valid text.
    return printable(text) if terminal else text.encode(errors="backslashreplace").decode()
