"""Scoring a system with every metric."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from vidtell import __version__
from vidtell.messages import counted, listed
from vidtell.metrics.bleu import bleu, bleu_statistics
from vidtell.metrics.cider import NEEDS_MORE_CLIPS, cider_d
from vidtell.metrics.identified import ENCODER, Identifier, load_encoder
from vidtell.metrics.inputs import refuse_ids, tokenize_predictions, tokenize_references
from vidtell.metrics.meteor.scoring import meteor, meteor_statistics
from vidtell.metrics.meteor.tables import UNAVAILABLE, find_data, load_tables
from vidtell.metrics.ngrams import ORDERS, NgramIndex
from vidtell.metrics.resampling import Statistics, bootstrap, interval
from vidtell.metrics.results import METRICS, Scores
from vidtell.metrics.rouge import rouge_l

# Thai, Lao, Burmese, Khmer, kana or Chinese characters: more in a row than a word would have.
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{16}|[\u3040-\u30ff\u4e00-\u9fff]{6}"


class Scorer:
    """References prepared once, against which any number of systems can be scored.

    `meteor=False` leaves METEOR out. `identified=True` adds the identified rate, which loads torch
    and a sentence encoder. `progress` is told of slow work that is done only once.
    """

    def __init__(
        self,
        references: Mapping[str, Sequence[str]],
        *,
        meteor: bool = True,
        identified: bool = False,
        progress: Callable[[str], None] = lambda message: None,
    ) -> None:
        # A fixed order of clips keeps the resampling the same however a file was sorted.
        ordered = {clip: references[clip] for clip in sorted(references, key=str)}
        self._ids = list(ordered)
        self._references = tokenize_references(ordered)
        several = len(ordered) > 1
        self._notes = [] if several else [NEEDS_MORE_CLIPS]

        data = find_data() if meteor else None
        self._tables = load_tables(data, progress) if data else None
        if meteor and not data:
            self._notes.append(UNAVAILABLE)

        self._names = (*METRICS, "identified") if identified else METRICS
        self._identifier = None
        if identified and several:
            progress(f"Embedding the references of {counted(len(ordered), 'clip')} with {ENCODER}.")
            self._identifier = Identifier(list(ordered.values()), load_encoder())
        elif identified:
            self._notes.append("the identified rate needs more than one clip to choose among")
        self._ngrams = NgramIndex(self._references)
        self.signature = self._signature()

    def score(self, predictions: Mapping[str, str]) -> Scores:
        """Score one raw caption for each of the references' clips."""
        refuse_ids("clips have no prediction", [c for c in self._ids if c not in predictions])
        refuse_ids("clips have no references", sorted(predictions.keys() - self._ids, key=str))
        captions = [predictions[clip] for clip in self._ids]
        tokens = tokenize_predictions(self._ids, captions)
        system = dict(self._statistics(captions, tokens))
        columns = np.column_stack([part.formula(part.rows) for part in system.values()])
        rows = (dict(zip(system, row, strict=True)) for row in columns.tolist())
        samples = bootstrap(system) if len(self._ids) > 1 else {}
        return Scores(
            corpus=dict.fromkeys(self._names) | {n: part.corpus() for n, part in system.items()},
            intervals={name: interval(scores) for name, scores in samples.items()},
            per_clip=dict(zip(self._ids, rows, strict=True)),
            distinct=len(set(tokens)) / len(tokens),
            signature=self.signature,
            notes=(*self._notes, *self._warnings(captions, tokens)),
            statistics=system,
        )

    def _statistics(
        self, captions: list[str], tokens: list[str]
    ) -> Iterator[tuple[str, Statistics]]:
        shared = self._ngrams.compare(tokens, np.arange(len(tokens)))
        counts = bleu_statistics(self._ngrams, shared)
        for order in range(1, ORDERS + 1):
            yield f"bleu_{order}", Statistics(counts, partial(bleu, order=order))
        if self._tables:
            counts = meteor_statistics(tokens, self._references, self._tables)
            yield "meteor", Statistics(counts, meteor)
        yield "rouge_l", Statistics.mean_of(np.array(list(map(rouge_l, tokens, self._references))))
        if len(tokens) > 1:
            yield "cider", Statistics.mean_of(cider_d(self._ngrams, shared))
        if self._identifier:
            yield "identified", Statistics.mean_of(self._identifier.score(captions))

    def _warnings(self, captions: list[str], tokens: list[str]) -> Iterator[str]:
        """Notes on predictions whose tokens make them score unexpectedly low."""
        rows = list(zip(self._ids, captions, tokens, strict=True))
        if wordless := [clip for clip, caption, kept in rows if caption.strip() and not kept]:
            yield f"no words in {counted(len(wordless), 'prediction')}: {listed(wordless)}"
        if unspaced := [c for c, _, x in rows if not x.isascii() and re.search(_UNSPACED, x)]:
            yield (
                f"no spaces between the words of {counted(len(unspaced), 'prediction')} "
                f"({listed(unspaced)}); BLEU, ROUGE-L and CIDEr take each run as one word, so "
                "split predictions and references into words first"
            )

    def _signature(self) -> str:
        """What must be equal for scores to be comparable. It ignores ids and order."""
        text = "\r".join(sorted("\n".join(sorted(clip)) for clip in self._references))
        fields = {
            "vidtell": __version__,
            "rules": "pycocoevalcap-1.2",
            "meteor": "1.5" if self._tables else "none",
            "clips": len(self._ids),
            "refs": sum(map(len, self._references)),
            "hash": hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:8],
        }
        if self._identifier:
            fields["encoder"] = ENCODER.rpartition("/")[2]
        return "|".join(f"{name}:{value}" for name, value in fields.items())


def score(
    predictions: Mapping[str, str],
    references: Mapping[str, Sequence[str]],
    *,
    meteor: bool = True,
    identified: bool = False,
) -> Scores:
    """Score one raw caption for each clip against that clip's raw references."""
    return Scorer(references, meteor=meteor, identified=identified).score(predictions)
