"""Weights that are not on the hub: known by their content, and kept in a folder under its hash.

A store or a model therefore records no path, and outlives the moving of the file it began with.
"""

import hashlib
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_data_path

from vidtell.backbones.spec import HASHED, Extracted
from vidtell.errors import VidtellError
from vidtell.files import atomic_path

SETTINGS = ("config.json", "preprocessor_config.json", "processor_config.json")
FORMATS = (
    ("model.safetensors", "model-*.safetensors", "model.safetensors.index.json"),
    ("pytorch_model.bin", "pytorch_model-*.bin", "pytorch_model.bin.index.json"),
)
"""The files of each form that a model's weights take, the preferred first."""


def matching(folder: Path, patterns: Sequence[str]) -> list[str]:
    return sorted(file.name for pattern in patterns for file in folder.glob(pattern))


def model_files(folder: Path) -> tuple[str, ...]:
    """The files that make up a transformers or timm model."""
    tensors = next(filter(None, (matching(folder, form) for form in FORMATS)), None)
    if not tensors or not (folder / "config.json").is_file():
        raise VidtellError(f"{folder}: not a model; it needs config.json and model.safetensors")
    return (*matching(folder, SETTINGS), *tensors)


def content_hash(path: Path, files: Sequence[str] = ()) -> str:
    """The revision of a file, or of these files of a folder."""
    if files:
        listing = "".join(f"{content_hash(path / file)} {file}\n" for file in files)
        return HASHED + hashlib.sha256(listing.encode()).hexdigest()
    try:
        with path.open("rb") as opened:
            return HASHED + hashlib.file_digest(opened, "sha256").hexdigest()
    except OSError as error:
        raise VidtellError(f"{path}: {error.strerror}") from error


def keep(path: Path, files: Sequence[str] = ()) -> str:
    """Copy a file, or these files of a folder, to where `find` looks. Returns the revision."""
    revision = content_hash(path, files)
    home = _home(revision)
    for source, target in [(path / file, home / file) for file in files] or [(path, home)]:
        if target.is_file() and content_hash(target) == content_hash(source):
            continue
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with atomic_path(target) as temporary:
                shutil.copyfile(source, temporary)
        except OSError as error:
            raise VidtellError(f"{target}: cannot be written ({error.strerror})") from error
    return revision


def find(channel: Extracted, url: str | None = None) -> Path:
    """The channel's file or folder, checked against its hash. `url` is where to download it."""
    home = _home(channel.revision)
    if not home.exists():
        if not url:
            raise VidtellError(
                f"the {channel.backbone} weights that these features are made with are not on "
                f"this machine; copy their {'folder' if channel.files else 'file'} to {home}"
            )
        _download(url, home)
    if content_hash(home, channel.files) != channel.revision:
        raise VidtellError(f"{home}: not the weights with that hash; replace or delete it")
    return home


def _home(revision: str) -> Path:
    folder = os.environ.get("VIDTELL_WEIGHTS") or user_data_path("vidtell") / "weights"
    return Path(folder, revision.removeprefix(HASHED))


def _download(url: str, target: Path) -> None:
    from torch.hub import download_url_to_file

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        download_url_to_file(url, str(target), target.name, progress=sys.stderr.isatty())
    except (OSError, RuntimeError) as error:
        raise VidtellError(
            f"weights are not cached and could not be downloaded ({type(error).__name__}); "
            f"with a network, save {url} as {target}"
        ) from error
