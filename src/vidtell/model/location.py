"""Where a model's files are, and what tells them from another's. It needs no torch."""

import hashlib
import os
import re
from functools import cache
from pathlib import Path

from vidtell.errors import VidtellError

SHIPPED = {name: Path(__file__).parent / name for name in ("default", "fast")}
FILES = ("model.json", "vocabulary.json", "weights.safetensors")
_RELEASED = ("6fc73c2342211e3ab0a91599a6d227fd5350ebc7ba86a27527ec0529b3fc8a23",)  # 0.2.0's model


def locate(source: str | os.PathLike[str] | None) -> Path:
    """The folder of a whole model: a shipped one, a local one, or a repository's download."""
    if source is None or source == "default":
        return SHIPPED["default"]
    if source == "fast" and not Path(source, FILES[0]).exists():  # a run may have that name
        return SHIPPED["fast"]
    folder = Path(source).expanduser()
    if not folder.is_dir():
        # `runs/typo` beside a folder `runs` is a mistake, and no business of the hub's.
        repository = isinstance(source, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+", source)
        if not repository or folder.parent.is_dir():
            raise VidtellError(f"{os.fspath(source)}: no such model folder")
        from vidtell.hub import fetch

        (folder,) = fetch([(str(source), "main")], FILES)
    for name in FILES:
        if not (folder / name).is_file():
            raise VidtellError(f"{folder}: not a model, or not trained yet: it has no {name}")
    return folder


def model_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for name in FILES:
        with (folder / name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def succeeds(digest: str, earlier: str) -> bool:
    """Whether a shipped model takes over from a released one, and so goes on with its outputs."""
    return earlier in _RELEASED and digest in _shipped_digests()


@cache  # a folder of subtitles asks once for each file
def _shipped_digests() -> frozenset[str]:
    return frozenset(map(model_digest, SHIPPED.values()))
