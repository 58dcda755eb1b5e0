"""Which captions teach which style."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from vidtell.options import Style
from vidtell.text.vocabulary import UNKNOWN
from vidtell.training.evidence import Evidence, Sentence
from vidtell.training.rewards import Rewards

_DOUBT = 0.05
_SCORED_AT_ONCE = 200  # clips


class Lesson(NamedTuple):
    clip: str
    style: Style
    sentences: Sequence[Sentence]


def plain_lessons(
    sentences: Mapping[str, Sequence[Sentence]], styles: Sequence[Style]
) -> list[Lesson]:
    """Every caption teaches every style."""
    return [Lesson(clip, style, own) for clip, own in sentences.items() for style in styles]


def styled_lessons(
    sentences: Mapping[str, Sequence[Sentence]], evidence: Evidence, rewards: Rewards
) -> Iterator[Lesson]:
    """Half of a clip's captions for each: those that say most, and those most like the others.

    A caption that is in neither half is seldom worth learning. A lone one is in both.
    """
    clips = list(sentences)
    for first in range(0, len(clips), _SCORED_AT_ONCE):
        some = clips[first : first + _SCORED_AT_ONCE]
        pairs = [(clip, sentence) for clip in some for sentence in sentences[clip]]
        agreement = iter(rewards.cider(*zip(*pairs, strict=True)))
        for clip in some:
            own = sentences[clip]
            details = [evidence.detail(clip, sentence, _DOUBT, own=True) for sentence in own]
            yield Lesson(clip, "detailed", _better_half(own, details))
            yield Lesson(clip, "brief", _better_half(own, [next(agreement) for _ in own]))


def _better_half(sentences: Sequence[Sentence], scores: Sequence[float]) -> list[Sentence]:
    """Those with an unknown word come last, as a caption with one slip often has more."""
    order = sorted(range(len(scores)), key=lambda n: (UNKNOWN in sentences[n], -scores[n]))
    return [sentences[number] for number in order[: -(-len(order) // 2)]]
