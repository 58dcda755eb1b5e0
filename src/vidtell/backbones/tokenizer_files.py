"""Backbones' tokenizers, kept where a warm start needs no hub client, which is slow to import."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from vidtell.backbones.spec import HASHED, Channel, Extracted
from vidtell.errors import VidtellError
from vidtell.files import atomic_path
from vidtell.hub import fetch, fetch_each

TOKENIZER = "tokenizer.json"


def tokenizer_file(channel: Extracted, others: Iterable[Channel] = ()) -> Path:
    """It may be a model's first download, so a failure names all that `others` will need too."""
    copy = user_cache_path("vidtell") / "tokenizers" / f"{channel.revision}.json"
    if copy.is_file():
        return copy
    try:
        (folder,) = fetch([(channel.backbone, channel.revision)], (TOKENIZER,))
    except VidtellError:
        hosted = [c for c in others if isinstance(c, Extracted) and HASHED not in c.revision]
        fetch_each((c.backbone, c.revision, (*c.files, TOKENIZER)) for c in hosted)
        raise
    with suppress(OSError):
        copy.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(copy) as temporary:
            shutil.copyfile(folder / TOKENIZER, temporary)
    return folder / TOKENIZER
