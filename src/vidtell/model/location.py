"""Where a model's files are, and what tells them from another's. It needs no torch."""

import hashlib
import os
import re
from pathlib import Path

from vidtell.errors import VidtellError

SHIPPED = Path(__file__).parent / "default"
FILES = ("model.json", "vocabulary.json", "weights.safetensors")


def locate(source: str | os.PathLike[str] | None) -> Path:
    """The folder of a whole model: the shipped one, a local one, or a repository's download."""
    if source is None or source == "default":
        return SHIPPED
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
