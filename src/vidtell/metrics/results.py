"""What scoring returns, and the paired test between two results."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from vidtell.errors import VidtellError
from vidtell.metrics.inputs import refuse_ids
from vidtell.metrics.resampling import Interval, System, bootstrap, interval, randomisation_test

METRICS = ("bleu_1", "bleu_2", "bleu_3", "bleu_4", "meteor", "rouge_l", "cider")


@dataclass(frozen=True)
class Scores:
    """One system's scores, as fractions: papers print them times 100.

    `corpus` has every name in `METRICS`, and `identified` if it was asked for. A metric that could
    not be computed is None there, is absent from the other fields, and has its cause in `notes`.
    """

    corpus: Mapping[str, float | None]
    intervals: Mapping[str, Interval]  # 95%, by bootstrap over clips; none for a single clip
    per_clip: Mapping[str, Mapping[str, float]] = field(repr=False)  # id -> metric -> score
    distinct: float  # the number of different tokenized captions, over the number of clips
    signature: str
    notes: tuple[str, ...]
    statistics: System = field(repr=False, compare=False)

    @property
    def clips(self) -> int:
        return len(self.per_clip)

    def worst_first(self) -> list[str]:
        """The ids, from the lowest CIDEr-D to the highest; ROUGE-L decides ties."""
        scores = self.per_clip
        return sorted(scores, key=lambda x: (scores[x].get("cider", 0), scores[x]["rouge_l"]))


@dataclass(frozen=True)
class Difference:
    """How far the first system is ahead of the second on one metric."""

    value: float
    interval: Interval  # 95%, by paired bootstrap
    p_value: float  # two-sided, by approximate randomisation


def paired_test(first: Scores, second: Scores) -> dict[str, Difference]:
    """Compare two systems that were scored on the same clips against the same references."""
    unpaired = sorted(first.per_clip.keys() ^ second.per_clip.keys(), key=str)
    refuse_ids("a paired test needs the same clips, but only one system has", unpaired)
    if first.signature != second.signature:
        raise VidtellError(
            "a paired test needs the same references and metrics, but the signatures are "
            f"{first.signature} and {second.signature}"
        )
    if first.clips == 1:
        raise VidtellError("a paired test needs more than one clip")
    ours, theirs = bootstrap(first.statistics), bootstrap(second.statistics)
    return {
        name: Difference(
            first.statistics[name].corpus() - second.statistics[name].corpus(),
            interval(ours[name] - theirs[name]),
            p_value,
        )
        for name, p_value in randomisation_test(first.statistics, second.statistics).items()
    }
