"""The run folder: whose it is, and whether it has finished."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from vidtell.errors import VidtellError
from vidtell.files import require_empty
from vidtell.schema import Document
from vidtell.training.recipe import Recipe

_LOCK = ".vidtell-run"
_RECORD = "run.json"
CHECKPOINT = "checkpoint.safetensors"


class RunRecord(Document):
    recipe: dict[str, Any]
    """With every default filled in, and without the data's paths, which may change."""
    data: str
    """The corpus's digest."""
    finished: bool = False

    def save(self, folder: Path) -> None:
        self.write(folder / _RECORD)


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Hold a folder that is new, empty or already a run's, against other processes."""
    require_empty(folder, unless=(_LOCK, _RECORD))
    marker = folder / _LOCK
    marker.mkdir(parents=True, exist_ok=True)
    lock = FileLock(marker / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise VidtellError(f"{folder}: another process is training here") from error
    try:
        for leftover in folder.glob(".*.[0-9]*.tmp"):  # of a write that was killed
            leftover.unlink()
        yield
    finally:
        lock.release()


def begin(folder: Path, recipe: Recipe, data: str) -> RunRecord:
    """The folder's record, written if it is new. A run of anything else is left untouched."""
    settings = recipe.model_dump(mode="json", exclude={"data", "features", "compare"})
    record = RunRecord(recipe=settings, data=data)
    if not (folder / _RECORD).exists():
        record.save(folder)
        return record
    found = RunRecord.read(folder / _RECORD)
    changes = list(_changes(found.recipe, settings))
    if found.data != data:
        changes = ["its captions or features were different"]
    if changes:
        raise VidtellError(f"{folder}: holds another run ({'; '.join(changes)}); name a new folder")
    return found


def _changes(old: dict[str, Any], new: dict[str, Any], table: str = "") -> Iterator[str]:
    for key, value in old.items():
        if isinstance(value, dict):
            yield from _changes(value, new.get(key, {}), f"{key}.")
        elif value != new.get(key):
            yield f"{table}{key} was {value}, not {new.get(key)}"
