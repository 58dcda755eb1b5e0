"""From the paths that a user names to video files, each with an id."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from vidtell.errors import VideoError
from vidtell.files import VIDEO_EXTENSIONS


@dataclass(frozen=True)
class VideoFile:
    id: str
    path: Path


def find_videos(paths: Iterable[Path]) -> tuple[list[VideoFile], list[VideoError]]:
    """The named files and the videos under the named folders, and the folders that gave none.

    An id is the file's name less its extension, with the sub-folders below a named folder. Files
    that would share an id get as many parent folders, then the extension, as tell them apart.
    """
    ids: dict[Path, str] = {}
    failures: list[VideoError] = []
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it never raises
            ids.setdefault(path, path.stem)
            continue
        inside = list(_walk(path, failures))
        if not inside:
            failures.append(VideoError(path, "no videos in this folder"))
        for file in inside:
            ids.setdefault(file, file.relative_to(path).with_suffix("").as_posix())

    namesakes: dict[str, dict[Path, Path]] = defaultdict(dict)
    for file, name in ids.items():
        namesakes[name].setdefault(Path(os.path.abspath(file)), file)  # noqa: PTH100 - keeps links
    unique: dict[Path, str] = {}
    for name, files in namesakes.items():
        names = [name] if len(files) == 1 else _tell_apart(list(files))
        unique.update(zip(files.values(), names, strict=True))
    return [VideoFile(unique[file], file) for file in ids if file in unique], failures


def _walk(root: Path, failures: list[VideoError]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        failures.append(VideoError(Path(error.filename), str(error.strerror).lower()))

    seen = set()
    for folder, subfolders, names in os.walk(root, onerror=unreadable, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen:  # a link that leads back into the tree
            subfolders.clear()
            continue
        seen.add(real)
        subfolders.sort()
        for name in sorted(names):
            file = Path(folder, name)
            # macOS keeps a file's attributes in `._NAME` on memory cards and shared drives.
            if file.suffix.lower() in VIDEO_EXTENSIONS and not name.startswith("._"):
                yield file


def _tell_apart(files: list[Path]) -> list[str]:
    root = os.path.commonpath(files)
    relative = [file.relative_to(root) for file in files]
    bare = [file.with_suffix("").as_posix() for file in relative]
    return bare if len(set(bare)) == len(bare) else [file.as_posix() for file in relative]
