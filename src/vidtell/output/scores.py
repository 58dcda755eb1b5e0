"""Scores as a table for people and as JSON for programs, in points."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from vidtell.messages import counted
from vidtell.metrics import Difference, Scores
from vidtell.metrics.resampling import Interval
from vidtell.terminal import printable

LABELS = {
    "bleu_1": "BLEU-1",
    "bleu_2": "BLEU-2",
    "bleu_3": "BLEU-3",
    "bleu_4": "BLEU-4",
    "meteor": "METEOR",
    "rouge_l": "ROUGE-L",
    "cider": "CIDEr-D",
    "identified": "Identified",
}
_POINTS = 100
_LOWER_BLEUS = ("bleu_1", "bleu_2", "bleu_3")  # left out of the table of clips, to keep it narrow


@dataclass(frozen=True)
class Report:
    """A system's scores, with whatever else was asked for."""

    scores: Scores
    notes: Sequence[str] = ()
    captions: Mapping[str, str] | None = None  # given, each clip is listed with its caption
    against: tuple[Scores, Mapping[str, Difference]] | None = None

    def json(self) -> str:
        """One object, unrounded."""
        result = _summary(self.scores) | {"notes": list(self.notes)}
        if self.against:
            other, differences = self.against
            result["against"] = _summary(other)
            result["differences"] = {
                name: {
                    "difference": _POINTS * gap.value,
                    "interval": [_POINTS * end for end in gap.interval],
                    "p_value": gap.p_value,
                }
                for name, gap in differences.items()
            }
        if self.captions is not None:
            result["per_clip"] = [
                {"id": clip, "caption": self.captions[clip]} | _points(self.scores.per_clip[clip])
                for clip in self.scores.worst_first()
            ]
        return json.dumps(result, indent=2, allow_nan=False)

    def text(self) -> str:
        """The clips if asked for, then the corpus's scores and their signature."""
        footer = f"{counted(self.scores.clips, 'clip')}. Signature: {self.scores.signature}"
        parts = [_table(list(self._corpus_rows()), "<>>>>>>"), footer]
        if self.captions is not None:
            rows = list(self._clip_rows(self.captions))
            parts.insert(0, _table(rows, ">" * (len(rows[0]) - 2) + "<<"))
        return "\n\n".join(parts)

    def _corpus_rows(self) -> Iterator[list[str]]:
        other, differences = self.against or (None, {})
        paired = ["Against", "Difference", "95% interval", "p"] if other else []
        yield ["", "Score", "95% interval", *paired]
        for name, value in self.scores.corpus.items():
            row = [LABELS[name], _figure(value), _range(self.scores.intervals.get(name))]
            if other and (gap := differences.get(name)):
                row += [_figure(other.corpus[name]), _figure(gap.value, "+")]
                row += [_range(gap.interval, "+"), f"{gap.p_value:.4f}"]
            yield row
        theirs = ["", _figure(other.distinct)] if other else []
        yield ["Distinct", _figure(self.scores.distinct), *theirs]

    def _clip_rows(self, captions: Mapping[str, str]) -> Iterator[list[str]]:
        names = [name for name in self.scores.statistics if name not in _LOWER_BLEUS][::-1]
        yield [*(LABELS[name] for name in names), "Clip", "Caption"]
        for clip in self.scores.worst_first():
            figures = [_figure(self.scores.per_clip[clip][name]) for name in names]
            yield [*figures, printable(clip), printable(captions[clip])]


def _points(scores: Mapping[str, float | None]) -> dict[str, Any]:
    return {name: None if value is None else _POINTS * value for name, value in scores.items()}


def _summary(scores: Scores) -> dict[str, Any]:
    return _points(scores.corpus) | {
        "distinct": _POINTS * scores.distinct,
        "clips": scores.clips,
        "signature": scores.signature,
        "intervals": {
            name: [_POINTS * end for end in ends] for name, ends in scores.intervals.items()
        },
    }


def _figure(value: float | None, sign: str = "") -> str:
    return "unavailable" if value is None else f"{_POINTS * value:{sign}.1f}"


def _range(ends: Interval | None, sign: str = "") -> str:
    return " to ".join(_figure(end, sign) for end in ends or ())


def _table(rows: list[list[str]], sides: str) -> str:
    """Pad cells to their column's width, on the side given. Rows may stop short."""
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    return "\n".join("  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in rows)
