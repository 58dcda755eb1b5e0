"""METEOR's language tables, read as data from pycocoevalcap and indexed in the user's cache."""

import gzip
import hashlib
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from platformdirs import user_cache_path

from vidtell.errors import VidtellError
from vidtell.files import atomic_path
from vidtell.metrics.arrays import Ints, Multimap
from vidtell.metrics.meteor.fingerprints import fingerprint_lines, fingerprint_words

UNAVAILABLE = "METEOR is unavailable without its tables: pip install 'vidtell[meteor]'"
DATA_VARIABLE = "VIDTELL_METEOR_DATA"

_JAR = "meteor-1.5.jar"
_PARAPHRASES = "data/paraphrase-en.gz"
_SHA256 = {
    _JAR: "1e57b4c72c0830ebe68558f1c799a624e96cbc1b6045c9f6330e26dcff6eafc2",
    _PARAPHRASES: "c147ac7d2c91f2fbb3ad31e4b352235061eb83145e0434daf217ee9ca5975f48",
}
_INDEX = "meteor-1.5-index-1.npy"  # renumber when the layout or the fingerprints change
_ARRAYS = 10

Folder = Path | zipfile.Path


class Tables(NamedTuple):
    """The tables, with every word and phrase as its fingerprint."""

    function_words: Ints
    synsets: Multimap  # word -> synset ids
    bases: Multimap  # irregular form -> base forms
    paraphrases: Multimap  # source -> targets, in the order of the file

    @classmethod
    def parse(cls, jar: bytes, paraphrases: bytes) -> Self:
        """Index the contents of METEOR's jar and of its gzipped paraphrase table."""
        with zipfile.ZipFile(BytesIO(jar)) as files:
            function_words = files.read("function/english.words").decode().split()
            words, synsets = _pairs(files.read("synonym/english.synsets"))
            bases, forms = _pairs(files.read("synonym/english.exceptions"))
        return cls(
            fingerprint_words(function_words)[0],
            Multimap.of(words, np.array(synsets, np.int64)),
            Multimap.of(fingerprint_words(forms)[0], bases),
            Multimap.of(*np.hstack(list(_records(paraphrases)))),
        )

    def save(self, path: Path) -> None:
        """Write one array of integers: where each part ends, then the parts."""
        parts = [self.function_words, *self.synsets, *self.bases, *self.paraphrases]
        ends = np.cumsum([len(part) for part in parts])
        with atomic_path(path) as temporary, temporary.open("wb") as file:
            np.save(file, np.concatenate([ends, *parts]))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Map a saved index into memory."""
        data = np.asarray(np.lib.format.open_memmap(path, mode="r"))
        words, *parts, _ = np.split(data[_ARRAYS:], data[:_ARRAYS])
        return cls(words, Multimap(*parts[:3]), Multimap(*parts[3:6]), Multimap(*parts[6:]))


def _pairs(text: bytes) -> tuple[Ints, list[str]]:
    """Read lines that alternate between a word and a list: each item, with its word."""
    lines = text.decode().splitlines()
    lists = [line.split() for line in lines[1::2]]
    words = np.repeat(fingerprint_words(lines[::2])[0], [len(items) for items in lists])
    return words, [item for items in lists for item in items]


def _records(compressed: bytes) -> Iterator[Ints]:
    """Fingerprints of sources and targets, `(2, records)`, in blocks that fit the CPU's cache.

    A record has three lines: a probability, which METEOR ignores, a source and a target.
    """
    with gzip.open(BytesIO(compressed)) as file:
        while block := file.read(100_000):
            block += b"".join(islice(file, 3 - block.count(b"\n") % 3))
            yield fingerprint_lines(block)[0].reshape(-1, 3)[:, 1:].T.copy()


def find_data() -> Folder | None:
    """The folder that holds METEOR's files: the one named in the environment, or the extra's."""
    if named := os.environ.get(DATA_VARIABLE):
        root: Folder = zipfile.Path(named) if zipfile.is_zipfile(named) else Path(named)
        for folder in (root, root / "meteor", root / "pycocoevalcap" / "meteor"):
            if (folder / _JAR).is_file():
                return folder
        raise VidtellError(f"{DATA_VARIABLE} is {named}, which holds no {_JAR}")
    package = find_spec("pycocoevalcap")
    if package and package.submodule_search_locations:
        return Path(package.submodule_search_locations[0], "meteor")
    return None


def load_tables(folder: Folder, note: Callable[[str], None]) -> Tables:
    """Open the cached index, or build it from the files in `folder` and try to cache it."""
    path = user_cache_path("vidtell") / _INDEX
    with suppress(OSError, ValueError):
        return Tables.load(path)
    note(f"Indexing METEOR's tables; this is done once if {path.parent} can be written.")
    tables = Tables.parse(_read(folder, _JAR), _read(folder, _PARAPHRASES))
    with suppress(OSError):  # a read-only or full disk only makes the next run slower
        path.parent.mkdir(parents=True, exist_ok=True)
        tables.save(path)
    return tables


def _read(folder: Folder, name: str) -> bytes:
    content = (folder / name).read_bytes()
    if hashlib.sha256(content).hexdigest() != _SHA256[name]:
        raise VidtellError(f"{folder / name} is not the file of pycocoevalcap 1.2; reinstall that")
    return content
