"""Any caption file as entries in one language, whatever its format."""

from collections import Counter
from pathlib import Path

from vidtell.data.columns import Role, is_header
from vidtell.data.entries import Entry, gather
from vidtell.data.layouts import json_entries
from vidtell.data.tables import Header, Table, find_header, read_table
from vidtell.data.text import is_json, numbered_lines, read_text
from vidtell.data.values import language_name
from vidtell.errors import VidtellError
from vidtell.messages import counted, listed, quoted

_IMPLIED = ["video", "caption"]


def read_entries(path: Path, role: Role, language: str | None, notes: list[str]) -> list[Entry]:
    """The file's entries. What was left out is added to ``notes``."""
    text = read_text(path)
    if is_json(path, text):
        entries = json_entries(path, text, role, notes)
    else:
        header = find_header(text, is_header)
        table = read_table(path, text, header) if header else _without_header(path, text)
        entries = gather(table, role, str(path), notes)
    return _in_language(entries, language, path, notes)


def _without_header(path: Path, text: str) -> Table:
    """Description text: on each line an id, a tab or a space, and a caption."""
    lines = list(numbered_lines(text))
    first = lines[0][1] if lines else ""
    needs_header = path.suffix.lower() == ".csv"
    if not needs_header and 2 * sum("\t" in line for _, line in lines) > len(lines):
        table = read_table(path, text, Header(_IMPLIED, 0, "\t"))
        names, captions = (sum(" " in str(cell) for cell in column) for column in table.columns)
        if names <= captions:  # or else the captions come first
            return table
        needs_header = True
    rows = [line.split(maxsplit=1) for _, line in lines]
    if (
        needs_header
        or all(len(row) < 2 for row in rows)
        or any({*row[0]} & {*",;"} for row in rows)
    ):
        raise VidtellError(
            f"{path}: found no header that names a video and a caption, and the first line is "
            f"{quoted(first)}; start the file with the line 'video,caption'"
        )
    columns = [[row[0] for row in rows], ["".join(row[1:]) for row in rows]]
    return Table(_IMPLIED, columns, lambda row: f"{path}, line {lines[row][0]}")


def _in_language(
    entries: list[Entry], language: str | None, path: Path, notes: list[str]
) -> list[Entry]:
    """Keep the language asked for; by default English, or the only one that the file has."""
    counts: Counter[str] = Counter()
    for entry in entries:
        if entry.language:
            counts[entry.language] += len(entry.captions)
    if not counts or (language is None and len(counts) == 1):
        return entries
    wanted = language_name(language or "english")
    if wanted not in counts:
        raise VidtellError(
            f"{path}: has no captions in {wanted!r}, only in {listed(counts)}; "
            "choose one with --language"
        )
    if others := counts.total() - counts[wanted]:
        notes.append(
            f"{path}: left out {counted(others, 'caption')} in languages other than "
            f"{wanted.title()}"
        )
    return [entry for entry in entries if entry.language in ("", wanted)]
