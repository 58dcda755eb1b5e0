"""A file as text with one kind of line end, and that text as JSON."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from vidtell.errors import VidtellError
from vidtell.messages import listed

MAX_BYTES = 512 * 2**20

_SAVE_AS_UTF8 = (
    "is not UTF-8 text; save it as UTF-8 (in a spreadsheet: Save As, 'CSV UTF-8'; "
    "workbooks, archives and pickles are not read)"
)
_BLANK = re.compile(r"\s*")


def read_text(path: Path) -> str:
    """The file's text. Lines end in a line feed; a carriage return inside one is a vertical tab."""
    try:
        with path.open("rb") as file:
            # A pipe has no size, so the read is bounded too.
            data = None if path.stat().st_size > MAX_BYTES else file.read(MAX_BYTES + 1)
    except OSError as error:
        raise VidtellError(f"{path}: cannot be read: {error.strerror}; check the path") from None
    if data is None or len(data) > MAX_BYTES:
        raise VidtellError(f"{path}: is over the limit of {MAX_BYTES >> 20} MiB; split the file")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise VidtellError(f"{path}, line {line}: {_SAVE_AS_UTF8}") from None
    if "\0" in text:
        raise VidtellError(f"{path}: {_SAVE_AS_UTF8}")
    if "\r" in text:
        text = _without_carriage_returns(text)
    # Joining files leaves byte-order marks at the start of lines, and DOS's end mark at the end.
    text = text.replace("\n\ufeff", "\n").lstrip("\ufeff").rstrip("\x1a")
    if not text or text.isspace():
        raise VidtellError(f"{path}: the file is empty")
    return text


def _without_carriage_returns(text: str) -> str:
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n")
    ends_lines = text.count("\r") > text.count("\n") and "\r" in text.partition("\n")[0]
    return text.replace("\r", "\n" if ends_lines else "\v")


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are neither blank nor comments, stripped, each with its number."""
    for number, line in enumerate(text.split("\n"), 1):
        if (line := line.strip()) and not is_comment(line):
            yield number, line


def is_comment(line: str) -> bool:
    """Whether a line is a remark, a code fence or Excel's hint. ``#1`` and ``#NAME?`` are not."""
    return line.startswith(("# ", "##", "```", "sep=")) or line == "#"


def is_json(path: Path, text: str) -> bool:
    """Whether a file is to be parsed as JSON or JSON Lines."""
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return True
    return re.match(r'\s*(\{\s*["}]|\[\s*([{"\]]|\d+\s*,))', text) is not None


def parse_json(path: Path, text: str) -> list[tuple[int, object]]:
    """Each top-level value with its first line: one for JSON, many for JSON Lines."""
    text = text.replace("\v", " ")
    # NaN is how data frames write an empty cell.
    decoder = json.JSONDecoder(
        object_pairs_hook=_without_doubles, parse_constant=lambda _: None, strict=False
    )
    values: list[tuple[int, object]] = []
    line, start, end = 1, 0, 0
    while (blank := _BLANK.match(text, end)) and blank.end() < len(text):
        line += text.count("\n", start, blank.end())
        start = blank.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise VidtellError(
                f"{path}, line {error.lineno}: not valid JSON at column {error.colno} "
                f"({error.msg}); look for a comment, a comma too many or too few, "
                "a wrong kind of quote, or a cut-off end"
            ) from None
        except (ValueError, RecursionError) as error:
            place = f"{path}, line {line}" if values else path
            raise VidtellError(f"{place}: cannot be read as JSON: {error}") from None
        values.append((line, value))
    return values


def _without_doubles(pairs: list[tuple[str, object]]) -> dict[str, object]:
    result = dict(pairs)
    if len(result) < len(pairs):
        doubled = [key for key, n in Counter(key for key, _ in pairs).items() if n > 1]
        raise ValueError(f"an object has {listed(doubled)} more than once; give each key once")
    return result
