"""Checks on what callers hand to the metrics."""

from collections.abc import Collection, Mapping, Sequence
from itertools import repeat

from vidtell.errors import VidtellError
from vidtell.messages import listed
from vidtell.metrics.tokenizer import tokenize


def refuse_ids(problem: str, ids: Collection[str]) -> None:
    """Raise an error that names the first few of these clips, if there are any."""
    if ids:
        raise VidtellError(f"{problem}: {listed(ids)}")


def tokenize_references(references: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """Tokenize each clip's references, refusing any that cannot be scored against."""
    if not references:
        raise VidtellError("there are no clips to score")
    bare = [clip for clip, texts in references.items() if texts is None or len(texts) == 0]
    refuse_ids("clips have no references", bare)
    refuse_ids(
        "references must be a list of strings for each clip",
        [
            clip
            for clip, texts in references.items()
            if isinstance(texts, str) or not all(map(isinstance, texts, repeat(str)))
        ],
    )
    return [list(map(tokenize, texts)) for texts in references.values()]


def tokenize_predictions(ids: Sequence[str], captions: Sequence[str]) -> list[str]:
    """Tokenize one caption for each id."""
    refuse_ids(
        "a prediction must be one string",
        [clip for clip, text in zip(ids, captions, strict=True) if not isinstance(text, str)],
    )
    return list(map(tokenize, captions))
