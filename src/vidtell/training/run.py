"""The run folder: its record of settings and data, and its lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vidtell.errors import VidtellError
from vidtell.files import claim, require_empty
from vidtell.schema import Document
from vidtell.training.corpus import Corpus
from vidtell.training.recipe import Recipe

_LOCK = ".vidtell-run"
_RECORD = "run.json"
CHECKPOINT = "checkpoint.safetensors"
_NOT_SETTINGS = {"data", "features", "compare"}


class RunRecord(Document):
    recipe: dict[str, Any]
    """With every default filled in, and without the data's paths, which may change."""
    data: str
    """A digest of the captions, the training features and the base model."""
    validation: str | None = None
    """A digest of the validation features. Runs begun by 0.2.0 have none."""
    finished: bool = False

    def save(self, folder: Path) -> None:
        self.write(folder / _RECORD)


@contextmanager
def claim_run(folder: Path) -> Iterator[None]:
    """Hold a folder that is new, empty or already a run's, against other processes."""
    require_empty(folder, unless=(_LOCK, _RECORD))
    with claim(folder, folder / _LOCK / "lock"):
        for leftover in folder.glob(".*.[0-9]*.tmp"):  # of a write that was killed
            leftover.unlink()
        yield


def recorded_decoder(folder: Path) -> str | None:
    """The decoder of the run that the folder holds, if it holds one."""
    if not (folder / _RECORD).is_file():
        return None
    return str(RunRecord.read(folder / _RECORD).recipe.get("model", {}).get("decoder", "lstm"))


def open_record(folder: Path, stated: Recipe, recipe: Recipe, corpus: Corpus) -> RunRecord:
    """The folder's record, written if it is new. A run of anything else is refused.

    `recipe` is the `stated` one with its defaults filled in.
    """
    settings = recipe.model_dump(mode="json", exclude=_NOT_SETTINGS)
    record = RunRecord(recipe=settings, data=corpus.digest, validation=corpus.validation_digest)
    if not (folder / _RECORD).exists():
        record.save(folder)
        return record
    found = RunRecord.read(folder / _RECORD)
    if found.validation is None:  # it keeps the defaults that it began with
        pinned = stated.override(seed=recipe.seed, model={"fusion": recipe.model.fusion})
        settings = pinned.model_dump(mode="json", exclude=_NOT_SETTINGS, exclude_unset=True)
    changes = list(_changes(found.recipe, settings))
    if found.data != record.data or found.validation not in (record.validation, None):
        changes = ["its captions or features were different"]
    if changes:
        raise VidtellError(f"{folder}: holds another run ({'; '.join(changes)}); name a new folder")
    return found


def _changes(old: dict[str, Any], new: dict[str, Any], table: str = "") -> Iterator[str]:
    for key in (key for key in old if key in new):
        if isinstance(old[key], dict) and isinstance(new[key], dict):
            yield from _changes(old[key], new[key], f"{key}.")
        elif old[key] != new[key]:
            yield f"{table}{key} was {old[key]}, not {new[key]}"
