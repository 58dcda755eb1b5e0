"""Which clips train, and which validate."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from vidtell.data import CaptionSet, Clip, read_ids
from vidtell.errors import VidtellError
from vidtell.training.recipe import Data

_DEFAULT_HOLDOUT = 0.1
_MAX_DEFAULT_HOLDOUT = 500
MIN_VALIDATION = 5
"""CIDEr weighs words by how few clips use them, which takes a few clips."""


class Splits(NamedTuple):
    train: list[Clip]
    validation: list[Clip]


def stated_splits(captions: CaptionSet, data: Data) -> Splits:
    """The splits as the files give them. Clips with no split are for training."""
    listed = captions.select(ids=read_ids(data.validation)).clips if data.validation else {}
    clips = [_with_source(clip, data.source_pattern) for clip in captions.clips.values()]
    train = [c for c in clips if c.split in ("train", None) and c.id not in listed]
    if not train:
        names = ", ".join(sorted({str(clip.split) for clip in clips}))
        raise VidtellError(f"the captions have no training clips, only the splits {names}")
    return Splits(train, [c for c in clips if c.split == "val" or c.id in listed])


def _with_source(clip: Clip, pattern: re.Pattern[str] | None) -> Clip:
    found = pattern.search(clip.video) if pattern else None
    return replace(clip, source=found[min(found.re.groups, 1)]) if found else clip


def hold_out(splits: Splits, with_features: Collection[str], data: Data) -> Splits:
    """Move whole source videos to validation, so that no scene is on both sides.

    Only clips `with_features` can validate.
    """
    validation = [clip for clip in splits.validation if clip.id in with_features]
    candidates = [clip for clip in splits.train if clip.id in with_features]
    if data.holdout is not None:
        wanted = round(data.holdout * len(candidates))
    elif len(validation) < MIN_VALIDATION:
        wanted = min(int(_DEFAULT_HOLDOUT * len(candidates)), _MAX_DEFAULT_HOLDOUT)
    else:
        wanted = 0
    if len(validation) + wanted < MIN_VALIDATION:
        return Splits(splits.train, [])

    def draw(clip: Clip) -> bytes:
        return hashlib.sha256(f"{data.holdout_seed} {clip.source}".encode()).digest()

    sources = {clip.source for clip in sorted(candidates, key=draw)[:wanted]}
    moved = [clip for clip in candidates if clip.source in sources]
    if data.holdout is None and 2 * len(moved) > len(candidates):  # a few videos, cut in many clips
        return Splits(splits.train, [])
    return Splits([c for c in splits.train if c.source not in sources], validation + moved)
