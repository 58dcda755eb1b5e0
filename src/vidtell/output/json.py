"""One JSON array of rows, and JSON Lines."""

import json

from vidtell.output.rows import Format, Row
from vidtell.terminal import printable


def _object(row: Row) -> str:
    """Letters as they are, unless the row has characters that a terminal or a line reader obeys."""
    line = json.dumps(row._asdict(), ensure_ascii=False)
    return line if printable(line) == line else json.dumps(row._asdict())


JSON = Format(
    lambda video, _: ",\n".join(map(_object, video.rows)),
    "application/json",
    (".json",),
    header="[\n",
    separator=",\n",
    footer="\n]\n",
)
JSON_LINES = Format(
    lambda video, _: "".join(f"{_object(row)}\n" for row in video.rows),
    "application/x-ndjson",
    (".jsonl", ".ndjson"),
)
