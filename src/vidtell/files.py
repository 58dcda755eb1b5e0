"""File-system facts and habits that every part shares."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from vidtell.errors import VidtellError

VIDEO_EXTENSIONS = frozenset(
    f".{name}"
    for name in """3g2 3gp asf avi divx dv f4v flv gif ivf m2t m2ts m2v m4v mjpeg mkv mod mov mp4
    mpeg mpg mts mxf ogv qt rm rmvb ts vob webm wmv y4m""".split()  # noqa: SIM905
)
_BLOCKS, _BLOCK_BYTES = 16, 1 << 16


class FileState:
    """A file as it is now, for telling later whether it has changed or has only been moved."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size, self.stamp = 0, ""
        """While the stamp is the same, the file need not be read. It is empty if there is none."""
        with suppress(OSError):
            if stat.S_ISREG((found := path.stat()).st_mode):
                self.size = found.st_size
                self.stamp = f"{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}"

    def matches(self, stamp: str, fingerprint: str) -> bool:
        """Whether it holds what a file did that was in this state."""
        return bool(fingerprint) and (stamp == self.stamp != "" or fingerprint == self.fingerprint)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the size and a megabyte of samples, read when it is first asked for.

        It is empty if the file is unreadable, or has been written to in the meantime.
        """
        if not self.stamp:
            return ""
        digest = hashlib.sha256(str(self.size).encode())
        try:
            with self.path.open("rb") as file:
                for block in range(_BLOCKS):
                    file.seek(max(0, self.size - _BLOCK_BYTES) * block // (_BLOCKS - 1))
                    digest.update(file.read(_BLOCK_BYTES))
        except OSError:
            return ""
        return digest.hexdigest() if FileState(self.path).stamp == self.stamp else ""


def require_empty(folder: Path, unless: tuple[str, ...]) -> None:
    """Refuse a folder that has visible files, unless one of these names marks it as ours."""
    # The marks are looked for second, as another process may be starting the folder just now.
    if any(folder.glob("[!.]*")) and not any((folder / name).exists() for name in unless):
        raise VidtellError(f"{folder}: holds other files; name a new or empty folder")


@contextmanager
def atomic_path(path: Path, temporary: Path | None = None) -> Iterator[Path]:
    """Yield a temporary path to write, which replaces `path` only once it is whole and on disk."""
    temporary = temporary or path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
