"""Recognising files, and writing them without losing anything."""

import codecs
import hashlib
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from threading import get_ident

from vidtell.errors import VidtellError

VIDEO_EXTENSIONS = frozenset(
    f".{name}"
    for name in """264 265 360 3g2 3gp 3gp2 3gpp amv asf av1 avc avi bik dav dif divx dv dvr-ms evo
    f4v flv gif gxf h261 h263 h264 h265 h266 hevc insv ismv ivf m1v m2p m2t m2ts m2v m4v mj2 mjpeg
    mjpg mk3d mkv mod mov mp4 mpe mpeg mpg mpv mts mxf nsv nut obu ogm ogv qt rm rmvb tod trp ts vc1
    vob vro vvc webm wmv wtv xvid y4m""".split()  # noqa: SIM905
)
# The files of a model, a run or a feature store, in a folder that has one of the first two.
_STORED = """model.json store.json vocabulary.json weights.safetensors run.json log.csv
    checkpoint.safetensors features.sqlite features.sqlite-journal features.sqlite-wal"""
_DESCRIPTORS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))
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


def real_path(path: Path) -> Path:
    """The absolute path with links resolved. Unlike `Path.resolve`, it never raises."""
    return Path(os.path.realpath(path))


def walk(
    root: Path, onerror: Callable[[OSError], None]
) -> Iterator[tuple[str, list[str], list[str]]]:
    """`os.walk` in sorted order. It follows links, but never enters a folder twice."""
    seen = set()
    for folder, subfolders, names in os.walk(root, onerror=onerror, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders.sort()
        # macOS keeps a file's attributes in `._NAME` on memory cards and shared drives.
        yield folder, subfolders, sorted(name for name in names if not name.startswith("._"))


def is_text(path: Path) -> bool:
    """Whether a readable file starts like text, in any encoding. An empty one does."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(_BLOCK_BYTES)
            wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            binary = b"\0" in (start.rstrip(b"\0") or start)  # a power cut may pad text with zeros
            return wide or not (binary or start.startswith(b"YUV4MPEG"))
    return False


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device. /dev/stdout is, even when redirected to a file."""
    special = path.absolute().parent in _DESCRIPTORS or (path.exists() and not path.is_file())
    return special and not path.is_dir()


def check_output(path: Path | None, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, an output file that would replace something.

    `overwrite` allows only text and pictures to be replaced: never a video, one of the `inputs`
    under any name, or a file of a model or a feature store, whose folder may be among the inputs.
    """
    if path is None or is_stream(path):
        return
    if path.is_dir():
        raise VidtellError(f"{path}: is a folder; name a file")
    real = real_path(path)
    for source in (*inputs, real.parent):
        for file in _stored_files(source) if os.path.isdir(source) else [source]:  # noqa: PTH112
            if _same_file(real, file):
                whose = "an input" if file == source else f"part of {source}"
                raise VidtellError(f"{path}: is {whose}; name another file")
    if {path.suffix.lower(), real.suffix.lower()} & VIDEO_EXTENSIONS:
        raise VidtellError(f"{path}: is a video's name, and videos are never written; name another")
    if not path.exists() or not path.stat().st_size:
        return
    with path.open("rb") as existing:
        if not is_text(path) and existing.read(4) != b"\x89PNG":
            raise VidtellError(f"{path}: is not text, and may be a video; name another file")
    if not overwrite:
        raise VidtellError(f"{path}: already exists; name another file, or add --overwrite")


def _same_file(real: Path, other: Path) -> bool:
    try:
        return real.samefile(other)
    except OSError:  # one of them does not exist
        return real.name == other.name and real == real_path(other)


def _stored_files(folder: Path) -> list[Path]:
    files = [folder / name for name in _STORED.split()]
    return files if any(map(os.path.exists, files[:2])) else []


def write_output(path: Path, content: bytes, note: Callable[[str], None]) -> None:
    """Write a checked output in one step. Anything else that it held is kept in a named copy."""
    if is_stream(path):
        with path.open("ab") as stream:
            stream.write(content)
        return
    real = real_path(path)
    real.parent.mkdir(parents=True, exist_ok=True)
    if real.exists() and real.read_bytes() not in (b"", content):
        back_up(path, note)
    with atomic_path(real) as temporary:
        temporary.write_bytes(content)
        if real.exists():
            shutil.copymode(real, temporary)


def back_up(path: Path, note: Callable[[str], None]) -> None:
    """Copy `a.csv` to the first free name of `a.backup-1.csv`, `a.backup-2.csv`..., and say so."""
    names = (path.with_stem(f"{path.stem}.backup-{number}") for number in count(1))
    backup = next(name for name in names if not os.path.lexists(name))
    with atomic_path(backup) as temporary:
        shutil.copy2(path, temporary)
    note(f"{path}: what it held is kept as {backup}")


@contextmanager
def claim(target: Path, lock: Path) -> Iterator[None]:
    """Hold a file or folder against other processes, by a `lock` file that is made if need be."""
    from filelock import FileLock, Timeout  # it imports asyncio, which `--help` should not wait for

    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        held = FileLock(lock).acquire(blocking=False)
    except Timeout as error:
        raise VidtellError(f"{target}: another vidtell is writing it") from error
    except OSError as error:
        raise VidtellError(f"{target}: its folder cannot be written ({error.strerror})") from error
    with held:
        yield


def require_empty(folder: Path, unless: tuple[str, ...]) -> None:
    """Refuse a folder that has visible files, unless one of these names marks it as ours."""
    # The marks are looked for second, as another process may be starting the folder just now.
    if any(folder.glob("[!.]*")) and not any((folder / name).exists() for name in unless):
        raise VidtellError(f"{folder}: holds other files; name a new or empty folder")


@contextmanager
def atomic_path(path: Path, temporary: Path | None = None) -> Iterator[Path]:
    """Yield a temporary path to write, which replaces `path` only once it is whole and on disk."""
    temporary = temporary or path.with_name(f".{path.name[:60]}.{os.getpid()}-{get_ident()}.tmp")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
