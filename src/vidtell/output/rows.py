"""Captions as text, JSON Lines or CSV."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from vidtell.files import check_output as check_output
from vidtell.options import RowFormat
from vidtell.results import Caption
from vidtell.terminal import printable

_BY_EXTENSION: dict[str, RowFormat] = {".jsonl": "jsonl", ".json": "jsonl", ".csv": "csv"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_BYTE_ORDER_MARK = "\ufeff"  # spreadsheets take a CSV file without it for a local code page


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


def heading(kind: str) -> str:
    """What comes before the first row."""
    return ",".join(Row._fields) + "\r\n" if kind == "csv" else ""


def file_heading(kind: str) -> str:
    return _BYTE_ORDER_MARK * (kind == "csv") + heading(kind)


def to_lines(
    rows: Iterable[Row],
    kind: RowFormat,
    *,
    named: bool = True,
    timed: bool = False,
    terminal: bool = False,
) -> str:
    """Text lines begin with the video's path if `named`, and then its times if `timed`."""
    if kind == "jsonl":
        return "".join(f"{_json_line(row)}\n" for row in rows)
    if kind == "text":
        return "".join(f"{_text_line(row, named, timed)}\n" for row in rows)
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value, terminal) for value in row] for row in rows)
    return text.getvalue()


def to_csv(rows: Iterable[Row]) -> str:
    """A whole CSV file."""
    return file_heading("csv") + to_lines(rows, "csv")


def format_of(path: Path | None, default: RowFormat) -> RowFormat:
    """The format that a file's extension asks for."""
    return _BY_EXTENSION.get(path.suffix.lower(), default) if path else default


@contextmanager
def row_writer(path: Path, kind: RowFormat) -> Iterator[Callable[[Row], None]]:
    """Yield a function that takes rows, and write them at the end, if there are any."""
    rows: list[Row] = []
    yield rows.append
    if rows:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(file_heading(kind) + to_lines(rows, kind), encoding="utf-8", newline="")


def _text_line(row: Row, named: bool, timed: bool) -> str:
    times = f"{clock(row.start)}-{clock(row.end)}"
    return "\t".join(map(printable, [row.video] * named + [times] * timed + [row.caption]))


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
