"""Candidate matches between spans of a prediction and spans of its references."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from vidtell.metrics.arrays import Flags, Ints, Multimap, Sentences, distinct, expand, starts_of
from vidtell.metrics.meteor.fingerprints import find_fingerprints, fingerprint_words
from vidtell.metrics.meteor.matchers import link_words
from vidtell.metrics.meteor.tables import Tables

EXACT, STEM, SYNONYM, PARAPHRASE = range(4)
PREDICTION, REFERENCE = SIDES = range(2)
LONGEST_PHRASE = 7


class Pairs(NamedTuple):
    """Each reference with its clip's prediction. Arrays of two rows have one for each side."""

    clip: Ints  # (pairs,)
    lengths: Ints  # (2, pairs)
    offsets: Ints  # (2, pairs): where the sentence begins in `function`
    function: Flags  # (words of all the pairs' sentences,): whether each is a function word


class Matches(NamedTuple):
    """Spans that match. Of those that start at one reference word, the earlier wins a tie."""

    pair: Ints  # (matches,)
    matcher: Ints  # (matches,)
    starts: Ints  # (2, matches)
    lengths: Ints  # (2, matches)

    def take(self, rows: Ints) -> Self:
        return type(self)(
            self.pair[rows], self.matcher[rows], self.starts[:, rows], self.lengths[:, rows]
        )

    def words(self, pairs: Pairs, side: int) -> tuple[Ints, Ints]:
        """Each word that a match covers on one side: the match, and the place in `function`."""
        return expand(pairs.offsets[side][self.pair] + self.starts[side], self.lengths[side])


class _Spans(NamedTuple):
    """Spans of the batch's words, in order of their start, then of their length."""

    at: Ints
    length: Ints
    phrase: Ints


class _Batch:
    """The words of some predictions, followed by those of their references."""

    def __init__(
        self, predictions: Sequence[list[str]], references: Sequence[Sequence[list[str]]]
    ) -> None:
        self.text = Sentences.of(chain(predictions, *references))
        self.clips = len(predictions)
        self.boundary = int(self.text.lengths[: self.clips].sum())
        self.fingerprints, self.shifts = fingerprint_words(self.text.vocabulary)
        clips = np.arange(self.clips)
        self.clip_of = np.append(clips, np.repeat(clips, [len(texts) for texts in references]))
        self.sentence, self.remaining = self.text.layout()
        self.position = self.text.lengths[self.sentence] - self.remaining

    def pairs(self, tables: Tables) -> Pairs:
        clip = self.clip_of[self.clips :]
        sentences = np.stack([clip, np.arange(self.clips, len(self.clip_of))])
        lengths = self.text.lengths[sentences]
        _, at = expand(starts_of(self.text.lengths)[sentences].ravel(), lengths.ravel())
        function = np.isin(self.fingerprints, tables.function_words)[self.text.words[at]]
        return Pairs(clip, lengths, starts_of(lengths.ravel()).reshape(2, -1), function)

    def word_matches(self, tables: Tables) -> Iterator[Ints]:
        words = self.text.words
        spans = _SpanMatcher(self, _Spans(np.arange(len(words)), np.ones_like(words), words))
        predicted = int(words[: self.boundary].max(initial=-1)) + 1
        by_matcher = link_words(list(self.text.vocabulary), self.fingerprints, predicted, tables)
        for matcher, links in enumerate(by_matcher):
            yield spans.matches(links, matcher)[0]

    def paraphrase_matches(self, tables: Tables) -> Iterator[Ints]:
        grid = self._phrases()
        predicted = distinct(grid[: self.boundary].ravel())
        phrases = distinct(grid[self.boundary :].ravel())
        # The table is read both ways: from a reference's phrase, and from a prediction's.
        from_reference = _entries(tables, phrases, predicted)[::-1]
        from_prediction = _entries(tables, predicted, phrases)

        linked = distinct(np.concatenate([*from_reference, *from_prediction]))
        cell, phrase = find_fingerprints(linked, grid.ravel())
        at, extra = np.divmod(cell, LONGEST_PHRASE)
        spans = _SpanMatcher(self, _Spans(at, extra + 1, phrase))
        matches, link = spans.matches(np.searchsorted(linked, from_reference), PARAPHRASE)
        yield matches[:, np.lexsort((link, matches[-1]))]  # by source length, then file order
        yield spans.matches(np.searchsorted(linked, from_prediction), PARAPHRASE)[0]

    def _phrases(self) -> Ints:
        """(words, lengths): the fingerprint of the phrase that starts there, or 0 past the end."""
        fingerprints, shifts = self.fingerprints[self.text.words], self.shifts[self.text.words]
        grid = np.tile(fingerprints, (LONGEST_PHRASE, 1))
        for row in range(1, LONGEST_PHRASE):
            grid[row, :-1] += shifts[:-1] * grid[row - 1, 1:]
        grid *= np.arange(LONGEST_PHRASE)[:, None] < self.remaining
        return np.ascontiguousarray(grid.T)


def _entries(tables: Tables, sources: Ints, targets: Ints) -> Ints:
    """The table's entries with one of these sources and one of these targets, as two rows."""
    source, target = tables.paraphrases.lookup(sources)
    found, _ = find_fingerprints(targets, target)
    return np.stack([sources[source[found]], target[found]])


class _SpanMatcher:
    """Finds linked phrases, one in a prediction and the other in a reference of its clip."""

    def __init__(self, batch: _Batch, spans: _Spans) -> None:
        self._batch, self._spans = batch, spans
        self._clip = batch.clip_of[batch.sentence[spans.at]]
        self._boundary = int(np.searchsorted(spans.at, batch.boundary))
        self._references = Multimap.of((spans.phrase * batch.clips + self._clip)[self._boundary :])

    def matches(self, links: Ints, matcher: int) -> tuple[Ints, Ints]:
        """The fields of `Matches`, `(6, matches)`, by span and then link; and each match's link."""
        batch, spans = self._batch, self._spans
        span, link = Multimap.of(links[PREDICTION]).lookup(spans.phrase[: self._boundary])
        wanted = links[REFERENCE][link] * batch.clips + self._clip[span]
        row, other = self._references.lookup(wanted)
        both = np.stack([span[row], other + self._boundary])
        at = spans.at[both]
        pair = batch.sentence[at[REFERENCE]] - batch.clips
        rows = [pair, np.full_like(pair, matcher), *batch.position[at], *spans.length[both]]
        return np.stack(rows), link[row]


def find_candidates(
    predictions: Sequence[list[str]], references: Sequence[Sequence[list[str]]], tables: Tables
) -> tuple[Pairs, Matches]:
    """Pair each prediction with each of its references, and list all that could be aligned."""
    batch = _Batch(predictions, references)
    pairs = batch.pairs(tables)
    rows = np.hstack([*batch.word_matches(tables), *batch.paraphrase_matches(tables)])
    matches = Matches(rows[0], rows[1], rows[2:4], rows[4:6])
    # Between identical sentences, only exact matches count.
    exact = matches.matcher == EXACT
    in_place = matches.pair[exact & (matches.starts[PREDICTION] == matches.starts[REFERENCE])]
    identical = (pairs.lengths == np.bincount(in_place, minlength=len(pairs.clip))).all(axis=0)
    return pairs, matches.take(np.flatnonzero(exact | ~identical[matches.pair]))
