"""From the paths that a user names to video files, each with an id."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from vidtell.errors import VideoError
from vidtell.files import VIDEO_EXTENSIONS, is_text, walk
from vidtell.messages import counted, listed

# Hidden folders, and the bins, snapshots and thumbnails of Windows, macOS and NAS systems.
_SKIPPED_FOLDERS = re.compile(
    r"\..*|[#@$~_]+(recycle([ ._-]?bin)?|trash|(recently-)?snapshots?|snapsht|sharesnap|eadir|thumb"
    r"|transcode|tmp|macosx|gmt-[\d.-]+)|recycle[rd]|recycle[ ._]bin|trashbox|network trash folder"
    r"|temporary items|system volume information|lost\+found|found\.\d+|backups\.backupdb",
    re.IGNORECASE,
)
_SKIPPED_FILES = (".trashed-", ".pending-")  # Android's deleted and unfinished videos
_ALSO_TEXT = (".ts", ".mts", ".mod", ".264", ".265", ".360", ".avc", ".dif", ".evo", ".nut", ".trp")


@dataclass(frozen=True)
class VideoFile:
    id: str
    path: Path


def find_videos(
    paths: Iterable[Path], note: Callable[[str], None] = lambda text: None
) -> tuple[list[VideoFile], list[VideoError]]:
    """The named files and the videos under the named folders, and the folders that gave none.

    An id is the file's name less its extension, with the sub-folders below a named folder. Files
    that would share an id get as many parent folders, then the extension, as tell them apart.
    `note` is told what was skipped.
    """
    found: dict[tuple[str, ...], tuple[Path, int]] = {}
    failures: list[VideoError] = []
    skipped: list[Path] = []
    for path in paths:
        folder = os.path.isdir(path)  # noqa: PTH112 - unlike Path.is_dir, it never raises
        if not (files := list(_walk(path, failures, skipped)) if folder else [path]):
            failures.append(VideoError(path, "no videos in this folder"))
        absolute = Path(os.path.abspath(path))  # noqa: PTH100 - it keeps links
        root = (absolute.drive.strip(":\\"), *absolute.parts[1:])
        for file in files:
            found.setdefault(root + file.parts[len(path.parts) :], (file, len(root) - (not folder)))
    if skipped:
        what = "bins, snapshots, thumbnails, hidden folders or text"
        note(f"Skipped {counted(len(skipped), 'item')}, as {what}: {listed(map(str, skipped))}")
    ids = _unique_ids({parts: start for parts, (_, start) in found.items()})
    return [VideoFile(ids[parts], file) for parts, (file, _) in found.items()], failures


def _walk(root: Path, failures: list[VideoError], skipped: list[Path]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        failures.append(VideoError(Path(error.filename), str(error.strerror).lower()))

    for folder, subfolders, names in walk(root, unreadable):
        unwanted = list(filter(_SKIPPED_FOLDERS.fullmatch, subfolders))
        skipped += [Path(folder, name) for name in unwanted if not name.endswith(".vidtell")]
        subfolders[:] = sorted(set(subfolders).difference(unwanted))
        for name in names:
            file = Path(folder, name)
            if (suffix := file.suffix.lower()) not in VIDEO_EXTENSIONS:
                continue
            if name.startswith(_SKIPPED_FILES) or (suffix in _ALSO_TEXT and is_text(file)):
                skipped.append(file)
            else:
                yield file


def _unique_ids(starts: dict[tuple[str, ...], int]) -> dict[tuple[str, ...], str]:
    """Each file is given by its absolute path's parts, with the index of the first in its id."""

    def bare(file: tuple[str, ...]) -> str:
        return "/".join([*file[starts[file] : -1], os.path.splitext(file[-1])[0]])  # noqa: PTH122

    ids = {file: bare(file) for file in starts}
    extended: set[tuple[str, ...]] = set()
    while len(set(ids.values())) < len(ids):  # a longer id may in turn be another file's
        namesakes = defaultdict(list)
        for file, name in ids.items():
            namesakes[name].append(file)
        for files in (files for files in namesakes.values() if len(files) > 1):
            above = zip(*(file[: starts[file]] for file in files), strict=False)
            shared = list(takewhile(lambda names: len(set(names)) == 1, above))
            starts |= dict.fromkeys(files, len(shared))
            if len(set(map(bare, files))) < len(files) or extended.intersection(files):
                extended.update(files)
            ids |= {f: "/".join(f[starts[f] :]) if f in extended else bare(f) for f in files}
    return ids
