"""The output formats. To add one, define a `Format` in a new module and list it in `FORMATS`."""

import mimetypes
from collections.abc import Iterable
from pathlib import Path

from vidtell.errors import VidtellError
from vidtell.files import check_output, write_output
from vidtell.output import csv, json, subtitles, text
from vidtell.output.rows import Format, Row, VideoRows
from vidtell.progress import SILENT, Reporter

FORMATS: dict[str, Format] = {
    "text": text.TEXT,
    "json": json.JSON,
    "jsonl": json.JSON_LINES,
    "csv": csv.CSV,
    "srt": subtitles.SRT,
    "vtt": subtitles.VTT,
}

# Other programs' formats, besides those that `mimetypes` knows.
_FOREIGN = """ale ass bz2 db dfxp docx edl fcpxml feather gz itt json5 md npy npz numbers ods odt
    otio parquet pkl pptx pt rtf safetensors sami sbv scc smi sql sqlite sqlite3 ssa stl sub toml
    ttml webp xlsm xlsx xmp xz yaml yml zst"""


def format_of(path: Path) -> str | None:
    """The format that a file's extension stands for."""
    suffix = path.suffix.lower()
    return next((name for name, known in FORMATS.items() if suffix in known.extensions), None)


def choose_format(path: Path | None, asked: str | None, default: str = "text") -> str:
    """The format to write. A file whose extension stands for one format never gets another."""
    if asked is not None and asked not in FORMATS:
        raise VidtellError(f"the format is one of {', '.join(FORMATS)}, not {asked!r}")
    if path is None or path.is_dir():
        return asked or default
    own, suffix = format_of(path), path.suffix.lower()
    if own and asked and own != asked:
        raise VidtellError(f"{path}: is a name for {own}, not for --format {asked}; change one")
    media_type = mimetypes.MimeTypes().types_map[True].get(suffix, "text/plain")
    if not own and (media_type != "text/plain" or suffix[1:] in _FOREIGN.split()):
        known = ", ".join(extension for it in FORMATS.values() for extension in it.extensions)
        raise VidtellError(f"{path}: vidtell does not write {suffix} files; use .txt, {known}")
    return own or asked or default


def check_rows_output(path: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> Format:
    """Refuse, before any work is done, a path that `write_rows` cannot or may not write."""
    check_output(path, overwrite, inputs)
    chosen = FORMATS[choose_format(path, None, default="jsonl")]
    if chosen.subtitles:
        raise VidtellError(f"{path}: subtitles hold one video; name a .jsonl, .json or .csv file")
    return chosen


def write_rows(path: Path, rows: Iterable[Row], overwrite: bool, report: Reporter = SILENT) -> None:
    """Write a table in one step, as its extension says or else as JSON Lines."""
    table = check_rows_output(path, overwrite).document(VideoRows(tuple(rows), split=False))
    write_output(path, table.encode(), report.note)
