"""CSV that a spreadsheet opens as it is, with no cell taken for a formula."""

import csv
import io

from vidtell.output.rows import Format, Row, VideoRows

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _render(video: VideoRows, named: bool) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in video.rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    return text.encode(errors="backslashreplace").decode()  # a file's name need not be valid text


# Without a byte-order mark, spreadsheets assume a local code page.
CSV = Format(_render, "text/csv", (".csv",), ",".join(Row._fields) + "\r\n", byte_order_mark=True)
