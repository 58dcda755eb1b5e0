"""Checks on what callers hand to the metrics."""

from collections.abc import Collection, Mapping, Sequence

from vidtell.errors import VidtellError
from vidtell.limits import check_lengths
from vidtell.messages import listed, quoted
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
    problem = "references must be a list of strings for each clip"
    return [_tokenized(clip, texts, problem) for clip, texts in references.items()]


def tokenize_predictions(ids: Sequence[str], captions: Sequence[str]) -> list[str]:
    """Tokenize one caption for each id."""
    pairs = zip(ids, captions, strict=True)
    return [_tokenized(clip, [text], "a prediction must be one string")[0] for clip, text in pairs]


def _tokenized(clip: str, texts: Sequence[str], problem: str) -> list[str]:
    if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
        refuse_ids(problem, [clip])
    check_lengths(texts, quoted(clip))
    return list(map(tokenize, texts))
