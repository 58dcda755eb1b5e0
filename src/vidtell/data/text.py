"""Reading a file as text, and that text as JSON."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from vidtell.errors import VidtellError
from vidtell.limits import TOO_DEEP, check_depth
from vidtell.messages import listed

MAX_BYTES = 512 * 2**20
_NOT_UTF8 = "is not UTF-8 text; save it as UTF-8 (in a spreadsheet: Save As, 'CSV UTF-8')"
_JSON_HINT = "it allows no comments, code fences, trailing commas or repeated keys"
_NOT_BLANK = re.compile(r"\S")


def read_text(path: Path) -> str:
    """The file's text, with line feeds for line ends."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise VidtellError(f"{path}: is over the limit of {MAX_BYTES >> 20} MiB; split it")
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise VidtellError(f"{path}: cannot be read: {error.strerror}; check the path") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise VidtellError(f"{path}, line {line}: {_NOT_UTF8}") from None
    if "\0" in text:
        raise VidtellError(f"{path}: {_NOT_UTF8}")
    if "\r" in text:  # one that does not end a line is a break in a caption, kept as "\v"
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n")
        ends_lines = text.count("\r") > text.count("\n") and "\r" in text.partition("\n")[0]
        text = text.replace("\r", "\n" if ends_lines else "\v")
    # Joining files leaves byte-order marks at the start of lines, and DOS's end mark at the end.
    text = text.replace("\n\ufeff", "\n").lstrip("\ufeff").rstrip("\x1a")
    if not _NOT_BLANK.search(text):
        raise VidtellError(f"{path}: the file is empty")
    return text


def json_values(path: Path, text: str) -> list[tuple[str, Any]]:
    """Each top-level value and its place: one for JSON, many for JSON Lines, else none."""
    named = path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    if not named and not re.match(r'\s*(\{\s*["}]|\[\s*([{"\]]|\d+\s*,))', text):
        return []
    # NaN is how data frames write an empty cell.
    decoder = json.JSONDecoder(object_pairs_hook=_keys, parse_constant=lambda _: None, strict=False)
    values, line, start, end = [], 1, 0, 0
    while found := _NOT_BLANK.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except ValueError as error:
            raise VidtellError(f"{path}: is not valid JSON: {error}; {_JSON_HINT}") from None
        except RecursionError:
            raise VidtellError(f"{path}: {TOO_DEEP}") from None
        values.append((f"{path}, line {line}", value))
    check_depth([value for _, value in values] if values[1:] else value, path)
    return values


def _keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(result := dict(pairs)) < len(pairs):
        repeated = [key for key, n in Counter(key for key, _ in pairs).items() if n > 1]
        raise ValueError(f"an object has {listed(repeated)} more than once")
    return result
