"""Deciding which predictions are scored against which references."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from vidtell.data.clips import CaptionSet
from vidtell.data.ids import no_common_id, pair_ids
from vidtell.errors import VidtellError
from vidtell.messages import counted, listed


class Alignment(NamedTuple):
    """Predictions and references with the same keys, in the references' order."""

    predictions: dict[str, str]
    references: dict[str, tuple[str, ...]]
    notes: tuple[str, ...]


def align(
    predictions: Mapping[str, str],
    captions: CaptionSet,
    split: str | None = None,
    ids: Sequence[str] | None = None,
) -> Alignment:
    """Pair predictions with references.

    Part of a split may be scored, and a note then says so. Every clip in `ids`, or in
    references that have no splits, needs a prediction. The notes do not repeat `captions.notes`.
    """
    chosen = captions.select(split, ids).clips
    predicted = _by_clip(predictions, captions)
    scored = [name for name in chosen if name in predicted]
    missing = [name for name in chosen if name not in predicted]
    counts = Counter(chosen[name].split for name in scored)
    if ids is not None or not scored:
        required = missing
    else:
        required = [name for name in missing if chosen[name].split is None and None in counts]
    if required:
        raise VidtellError(
            f"no prediction for {counted(len(required), 'clip')}: {listed(required)}; add them, "
            "or to score a subset give --clips a list of only the clips that have predictions"
        )

    notes = []
    if outside := [name for name in predicted if name not in chosen]:
        notes.append(
            f"left out {counted(len(outside), 'prediction')} outside the chosen clips: "
            f"{listed(outside)}"
        )
    sizes = Counter(clip.split for clip in captions.clips.values())
    for part, count in counts.items():
        kind = f"{part} clip" if part else "clip"
        note = f"scored {count:,} of {counted(sizes[part], kind)}"
        if absent := [name for name in missing if chosen[name].split == part]:
            note += f"; no prediction for {listed(absent)}"
        if part or count < sizes[part]:
            notes.append(note)
    if len(counts) > 1:
        main = counts.most_common(1)[0][0]
        others = listed(name for name in scored if chosen[name].split != main)
        notes.append(f"the score mixes splits ({others} are in another); choose one with --split")
    if empty := [name for name in scored if not predicted[name].strip()]:
        notes.append(f"scored {counted(len(empty), 'empty prediction')}: {listed(empty)}")
    return Alignment(
        {name: predicted[name] for name in scored},
        {name: chosen[name].captions for name in scored},
        tuple(notes),
    )


def _by_clip(predictions: Mapping[str, str], captions: CaptionSet) -> dict[str, str]:
    """The predictions under their clips' ids. Each must have a clip of its own."""
    pairs = pair_ids(predictions, captions.clips, captions.mapping)
    if len(pairs) < len(predictions):
        # COCO's annotations have ids, and may also name files. Predictions use one or the other.
        files = {clip.video: name for name, clip in captions.clips.items() if clip.start is None}
        by_file = pair_ids(predictions, files, captions.mapping)
        if len(by_file) > len(pairs):
            pairs = {name: files[video] for name, video in by_file.items()}
    if not pairs:
        raise no_common_id("the predictions", predictions, "the references", captions.clips)
    if extra := [name for name in predictions if name not in pairs]:
        raise VidtellError(
            f"no references for {counted(len(extra), 'prediction')}: {listed(extra)}; "
            "remove them, or add the file that has their references"
        )
    by_clip: dict[str, list[str]] = defaultdict(list)
    for name, clip in pairs.items():
        by_clip[clip].append(name)
    if repeated := [name for names in by_clip.values() if len(names) > 1 for name in names]:
        raise VidtellError(f"more than one prediction for a clip: {listed(repeated)}; keep one")
    return {clip: predictions[name] for name, clip in pairs.items()}
