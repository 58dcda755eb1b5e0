"""Training examples: which of a clip's captions teach which style."""

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from vidtell.options import Style
from vidtell.training.rewards import Rewards
from vidtell.training.word_statistics import Sentence

_UNSUPPORTED_PENALTY = 0.05
_CLIPS_SCORED_AT_ONCE = 200


class Example(NamedTuple):
    clip: str
    style: Style
    sentences: Sequence[Sentence]


def split_by_style(
    sentences: Mapping[str, Sequence[Sentence]], rewards: Rewards, banned: Set[int]
) -> Iterator[Example]:
    """The most informative half of each clip's captions, and the half with the highest CIDEr.

    A caption in neither half is seldom worth learning, and a lone one is in both. Those with an
    unknown or banned token rank last, as a caption with one typo often has more.
    """

    def top_half(own: Sequence[Sentence], scores: Sequence[float]) -> list[Sentence]:
        unknown = [not banned.isdisjoint(sentence) for sentence in own]
        order = sorted(range(len(own)), key=lambda index: (unknown[index], -scores[index]))
        return [own[index] for index in order[: -(-len(order) // 2)]]

    clips, informativeness = list(sentences), rewards.statistics.informativeness
    for first in range(0, len(clips), _CLIPS_SCORED_AT_ONCE):
        chunk = clips[first : first + _CLIPS_SCORED_AT_ONCE]
        pairs = [(clip, sentence) for clip in chunk for sentence in sentences[clip]]
        ciders = iter(rewards.cider(*zip(*pairs, strict=True)))
        for clip in chunk:
            own = sentences[clip]
            details = [informativeness(clip, s, _UNSUPPORTED_PENALTY, leave_out=True) for s in own]
            yield Example(clip, "detailed", top_half(own, details))
            yield Example(clip, "brief", top_half(own, [next(ciders) for _ in own]))
