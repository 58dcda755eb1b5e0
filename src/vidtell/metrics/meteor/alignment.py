"""METEOR's beam search for an alignment, run on many sentence pairs at once.

Quirks of METEOR 1.5 are part of every published score, so they are kept and marked.
"""

from typing import NamedTuple

import numpy as np

from vidtell.metrics.arrays import Flags, Ints, expand, run_starts, stable_order, starts_of, sum_by
from vidtell.metrics.meteor.candidates import EXACT, PREDICTION, REFERENCE, Matches, Pairs

BEAM = 40
_NONE = -1


class _States(NamedTuple):
    """Partial alignments, those of one pair together."""

    slot: Ints  # the pair's place among those being aligned
    gain: Ints  # the weighted number of matched words
    chunks: Ints  # the number of closed chunks
    distance: Ints
    chunk_end: Ints  # where the open chunk ends in the prediction, or _NONE
    resume: Ints  # the first reference word after the last match
    used: Ints  # (states, 64-bit words): a bit for each matched prediction word


class _Moves:
    """The choices at a reference word: take a match, or skip the word.

    The arrays have an entry for each match and a last one, number _NONE, for taking none.
    """

    def __init__(self, pairs: Pairs, matches: Matches) -> None:
        starts, lengths = matches.starts, matches.lengths
        # Quirk: halves are rounded down, so an inexact match of single words gains nothing.
        self.gain = np.append(np.where(matches.matcher == EXACT, 2, (lengths // 2).sum(axis=0)), 0)
        self.start = np.append(starts[PREDICTION], _NONE)
        self.end = np.append(starts[PREDICTION] + lengths[PREDICTION], _NONE)
        self.resume = np.append(starts[REFERENCE] + lengths[REFERENCE], 0)
        self.offset = np.append(abs(starts[REFERENCE] - starts[PREDICTION]), 0)
        self.forced = np.append(_unambiguous(pairs, matches), False)
        width = lengths.max(initial=0) + 1
        spans, span = np.unique((starts * width + lengths)[PREDICTION], return_inverse=True)
        owner, word = expand(spans // width, spans % width)
        self.bits = np.zeros((len(spans) + 1, word.max(initial=0) // 64 + 1), np.int64)
        np.bitwise_or.at(self.bits, (owner, word // 64), 1 << word % 64)
        self.span = np.append(span, _NONE)


def _unambiguous(pairs: Pairs, matches: Matches) -> Flags:
    """The matches that share no word with another. Every alignment takes them."""
    alone = np.ones(len(matches.pair), dtype=bool)
    for side in (PREDICTION, REFERENCE):
        match, word = matches.words(pairs, side)
        alone &= sum_by(match, np.bincount(word)[word], len(alone)) == matches.lengths[side]
    return alone


def _prune(states: _States) -> Ints:
    """The rows of each pair's best states, best first: by gain, then chunks, then distance."""
    keys = (states.slot, states.gain.max() - states.gain, states.chunks, states.distance)
    order = stable_order(np.ravel_multi_index(keys, [key.max() + 1 for key in keys]))
    sizes = np.bincount(states.slot)
    return order[np.arange(len(order)) - starts_of(sizes)[states.slot] < BEAM]


def _successors(
    states: _States, position: int, moves: _Moves, here: Ints, slots: Ints
) -> tuple[_States, Ints, Ints]:
    """All successors at a word where the matches `here` start, with their parents and moves."""
    counts = np.bincount(slots, minlength=states.slot[-1] + 1)
    first = starts_of(counts)[states.slot]
    inside = states.resume > position
    options = np.where(inside, 0, counts[states.slot])
    listed = np.append(here, _NONE)
    may_skip = (options == 0) | ~moves.forced[listed[first]]
    parent, row = expand(first, options + may_skip)
    move = np.where(row < (first + options)[parent], listed[row], _NONE)
    free = ~(states.used[parent] & moves.bits[moves.span[move]]).any(axis=1)
    parent, move = parent[free], move[free]

    # Quirk: a successor is charged the offsets of those listed before it, and not its own.
    before = starts_of(moves.offset[move])
    before -= before[run_starts(parent)][parent]
    chunk_end, inside = states.chunk_end[parent], inside[parent]
    closes = (chunk_end != _NONE) & (chunk_end != moves.start[move]) & ~inside
    successors = _States(
        slot=states.slot[parent],
        gain=states.gain[parent] + moves.gain[move],
        chunks=states.chunks[parent] + closes,
        distance=states.distance[parent] + before,
        chunk_end=np.where(inside, chunk_end, moves.end[move]),
        resume=np.maximum(states.resume[parent], moves.resume[move]),
        used=states.used[parent] | moves.bits[moves.span[move]],
    )
    return successors, parent, move


def align_words(pairs: Pairs, candidates: Matches, wanted: Flags) -> tuple[Matches, Ints]:
    """Align the wanted pairs: the matches taken, and the number of chunks of every pair."""
    # Longest references first, so that the pairs still being searched are always the first slots.
    chosen = np.flatnonzero(wanted)
    chosen = chosen[np.argsort(-pairs.lengths[REFERENCE][chosen], kind="stable")]
    lengths = pairs.lengths[REFERENCE][chosen]
    slot_of = np.zeros(len(wanted), np.int64)
    slot_of[chosen] = np.arange(len(chosen))
    rows = np.flatnonzero(wanted[candidates.pair])
    places = candidates.starts[REFERENCE][rows] * len(chosen) + slot_of[candidates.pair[rows]]
    matches = candidates.take(rows[stable_order(places)])
    moves, slots = _Moves(pairs, matches), slot_of[matches.pair]

    zeros = np.zeros_like(chosen)
    unused = np.zeros((len(chosen), moves.bits.shape[1]), np.int64)
    states = _States(slot_of[chosen], zeros, zeros, zeros, zeros + _NONE, zeros, unused)
    chunks = np.zeros(len(wanted), np.int64)
    history = []
    # One step past the last word closes the open chunk.
    for position in range(lengths.max(initial=-1) + 1):
        here = np.arange(*np.searchsorted(matches.starts[REFERENCE], [position, position + 1]))
        states, parent, move = _successors(states, position, moves, here, slots[here])
        kept = _prune(states)
        slot = states.slot[kept]
        active = np.count_nonzero(lengths[slot] > position)
        winners = active + run_starts(slot[active:])
        chunks[chosen[slot[winners]]] = states.chunks[kept[winners]]
        history.append((parent[kept].astype(np.int32), move[kept].astype(np.int32), winners))
        states = _States._make(column[kept[:active]] for column in states)

    taken = np.zeros(len(moves.gain), dtype=bool)
    path: Ints = zeros[:0]
    for parent, move, winners in reversed(history):
        path = np.append(path, winners)
        taken[move[path]] = True
        path = parent[path]
    return matches.take(np.flatnonzero(taken[:_NONE])), chunks
