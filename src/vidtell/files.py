"""File-system facts and habits that every part shares."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vidtell.errors import VidtellError

VIDEO_EXTENSIONS = frozenset(
    f".{name}"
    for name in """3g2 3gp asf avi divx dv f4v flv gif ivf m2t m2ts m2v m4v mjpeg mkv mod mov mp4
    mpeg mpg mts mxf ogv qt rm rmvb ts vob webm wmv y4m""".split()  # noqa: SIM905
)


def require_empty(folder: Path, unless: tuple[str, ...]) -> None:
    """Refuse a folder that has visible files, unless one of these names marks it as ours."""
    # The marks are looked for second, as another process may be starting the folder just now.
    if any(folder.glob("[!.]*")) and not any((folder / name).exists() for name in unless):
        raise VidtellError(f"{folder}: holds other files; name a new or empty folder")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, which replaces `path` only once it is whole and on disk."""
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
