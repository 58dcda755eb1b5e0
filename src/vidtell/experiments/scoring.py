"""Scoring predictions against captions, for `vidtell score` and `evaluate`. It needs no torch."""

from collections.abc import Callable, Mapping, Sequence

from vidtell.data import CaptionSet, align
from vidtell.errors import VidtellError
from vidtell.metrics import Scorer, paired_test
from vidtell.output.scores import Report


def score_predictions(
    predictions: Mapping[str, str],
    captions: CaptionSet,
    *,
    split: str | None = None,
    ids: Sequence[str] | None = None,
    against: Mapping[str, str] | None = None,
    per_clip: bool = False,
    identified: bool = False,
    note: Callable[[str], None] = lambda message: None,
) -> Report:
    """Score the predictions, and test them `against` another system's.

    Pass all the `captions` that were read, so that a score on part of a split says so.
    `note` is told of slow set-up work, and then of each of the report's notes.
    """
    ours = align(predictions, captions, split, ids)
    try:
        theirs = align(against, captions, ids=list(ours.predictions)) if against else None
    except VidtellError as error:
        raise VidtellError(f"--against: {error}") from error
    scorer = Scorer(ours.references, identified=identified, progress=note)
    scores = scorer.score(ours.predictions)
    notes = [*captions.notes, *ours.notes, *scores.notes]
    comparison = None
    if theirs:
        other = scorer.score(theirs.predictions)
        comparison = other, paired_test(scores, other)
        for line in (*theirs.notes, *other.notes):
            if not any(earlier.startswith(line) for earlier in notes):
                notes.append(f"--against: {line}")
    for line in notes:
        note(line)
    return Report(scores, notes, ours.predictions if per_clip else None, comparison)
