"""Reading features that were made elsewhere: HDF5, `.npz` and `.npy` files, and folders of them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vidtell.data.ids import normalise_id
from vidtell.errors import VidtellError
from vidtell.files import walk
from vidtell.messages import listed

_SUFFIXES = (".npy", ".npz", ".h5", ".hdf5", ".hdf")
_REFUSED = (".pkl", ".pickle", ".pt", ".pth", ".mat")  # these hold features too, so are reported
_OPEN_FILES = 32


@dataclass(frozen=True)
class _Entry:
    """Where one array lies."""

    levels: tuple[str, ...]
    """The names that lead to it, of which one is the clip's."""
    file: Path
    member: str | None = None


class ArrayFiles:
    """One channel's arrays by clip id, each read when it is asked for.

    With a `key`, only the arrays in groups of that name, or named so themselves, are taken.
    """

    def __init__(self, path: Path, key: str | None = None) -> None:
        self.path = path
        self.skipped: dict[str, str] = {}
        """A message for each file, folder or group that gave no array."""
        self._open = lru_cache(_OPEN_FILES)(_open)  # a file closes when it is dropped
        entries = self._folder() if path.is_dir() else self._file(path, path.stem, alone=True)
        if not entries:
            reason = next(iter(self.skipped.values()), "expected .npy, .npz or HDF5 arrays")
            raise VidtellError(f"{path}: no features ({reason})")
        self.clips = _by_id(path, entries, key)
        keyed = {entry.levels[:-1] for entry in entries if entry.levels[-1] == key}
        for entry in entries if keyed else ():  # such as `ID/boxes` with no `ID/feats` beside it
            if entry.levels[:-1] not in keyed and (group := "/".join(entry.levels[:-1])):
                self.skipped[group] = f"{path}: {group!r} has no {key!r}"

    def close(self) -> None:
        self._open.cache_clear()

    def read(self, clip: str) -> NDArray[Any]:
        entry = self.clips[clip]
        with _reading(entry.file):
            if entry.member is None:
                with entry.file.open("rb") as file:
                    return np.lib.format.read_array(file, allow_pickle=False)
            return np.asarray(self._open(entry.file)[entry.member])

    def _folder(self) -> list[_Entry]:
        def skip(error: OSError) -> None:
            self.skipped[error.filename] = f"{error.filename}: {error.strerror}"

        entries = []
        files = (Path(folder, name) for folder, _, names in walk(self.path, skip) for name in names)
        for file in sorted(files):
            if file.suffix.lower() in _SUFFIXES + _REFUSED:
                name = file.relative_to(self.path).with_suffix("").as_posix()
                try:
                    entries += self._file(file, name, alone=False)
                except VidtellError as error:
                    self.skipped[str(file)] = str(error)
        return entries

    def _file(self, file: Path, name: str, alone: bool) -> list[_Entry]:
        with _reading(file):
            file.stat()
            if file.suffix.lower() == ".npy":
                return [_Entry((name,), file)]
            members = _members(self._open(file))
        if not members:
            raise VidtellError(f"{file}: no features")
        above = () if alone else (name,)
        return [_Entry((*above, *member.split("/")), file, member) for member in members]


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise VidtellError(f"{file}: HDF5 needs h5py: pip install 'vidtell[hdf5]'") from error
    except FileNotFoundError as error:
        raise VidtellError(f"{file}: no such file or folder") from error
    except Exception as error:  # zip, zlib, HDF5 and NumPy's header parser each have their own
        cause = str(error).partition("\n")[0]
        raise VidtellError(f"{file}: cannot be read ({cause})") from error


def _open(file: Path) -> Any:
    if file.suffix.lower() == ".npz":
        return np.lib.npyio.NpzFile(file, allow_pickle=False)  # type: ignore[arg-type]
    if file.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"not one of {', '.join(_SUFFIXES)}; pickles are never loaded")
    import h5py

    return h5py.File(file, "r")


def _members(opened: Any) -> list[str]:
    if isinstance(opened, np.lib.npyio.NpzFile):
        return list(opened.files)
    members: list[str] = []
    opened.visit_links(members.append)  # `visit` would miss a second name for the same array
    return [name for name in members if not isinstance(opened.get(name), Mapping)]


def _by_id(path: Path, entries: list[_Entry], key: str | None) -> dict[str, _Entry]:
    """Find the level that names the clips: `train/ID` and `ID/features` are both common."""
    names = [entry.levels for entry in entries]
    if key is not None:
        kept = [entry for entry in entries if key in entry.levels]
        if not kept:
            raise VidtellError(f"{path}: has no {key!r}, only {listed(map('/'.join, names))}")
        entries = kept
        names = [tuple(n for n in entry.levels if n != key) or (path.stem,) for entry in kept]
    while len(names) > 1 and min(map(len, names)) > 1 and len({n[-1] for n in names}) == 1:
        names = [name[:-1] for name in names]
    ids = [normalise_id(name[-1]) for name in names]
    if len(set(ids)) <= len(ids) / 2 and max(map(len, names)) > 1:
        raise VidtellError(
            f"{path}: has several arrays for a clip ({listed(map('/'.join, names))}); "
            "name the one to take with --appearance-key or --motion-key"
        )
    if len(set(ids)) < len(ids):  # the groups are part of the ids, as sub-folders are
        ids = [normalise_id("/".join(name)) for name in names]
    found: dict[str, _Entry] = {}
    for clip, entry in zip(ids, entries, strict=True):
        if (other := found.setdefault(clip, entry)) is not entry:
            both = " and ".join(repr("/".join(e.levels)) for e in (other, entry))
            raise VidtellError(f"{path}: {both} are both the clip {clip!r}; keep one")
    return found
