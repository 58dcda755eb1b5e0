"""Shot boundary detection, by the colour histograms and layouts of thumbnails."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from vidtell.video.bars import NO_BARS
from vidtell.video.decoding import decode
from vidtell.video.picture import Picture, Renderer
from vidtell.video.timeline import Timeline

_PROBES_A_SECOND = 6
# Pictures are 0 apart if alike, and those of different videos are nearly always over 0.4 apart.
_CUT_THRESHOLD = 0.2
_ABOVE_MOTION = 1.5  # a cut is this many times the usual step around it
_SEARCH_THRESHOLD = 0.3  # between keyframes
_LARGE = 0.7  # of a keyframe's bytes
_BURST = 2.0  # seconds; early keyframes this close together often mark only fast motion
_LONGEST_GAP = 12.0  # seconds
_LAYOUT = 0.25  # its share of a distance; the rest is colour

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_LIGHT_BINS = np.linspace(0, 255, 9, dtype=np.float32)
_COLOUR_BINS = np.linspace(-64, 64, 17, dtype=np.float32)
_FLAT = 5.0  # a picture with less contrast than this has next to no layout

OnShare = Callable[[float], None]
"""Takes the share of the work that is done."""


def find_cuts(path: Path, timeline: Timeline, skim: bool, report: OnShare) -> dict[int, float]:
    """The first frame of each new shot, with its cosine distance from the shot before.

    To `skim` is to compare keyframes first, and decode only where a cut may lie between them.
    """
    count = len(timeline.times)
    if not skim:
        return _search(path, timeline, np.ones(count, bool), False, report)
    # A codec's own threads idle on lone keyframes and short runs, so two halves go at once.
    keyframes = timeline.keyframes
    middle = int(keyframes[abs(keyframes - count // 2).argmin()]) if len(keyframes) else 0
    shares = [0.0, 0.0]
    reporting = threading.Lock()

    def half(side: int, first: int, stop: int) -> dict[int, float]:
        def advance(share: float) -> None:
            with reporting:
                shares[side] = share * (stop - first) / (count + 1)
                report(sum(shares))

        part = timeline.only(slice(first, stop))
        cuts, candidates = _skim(path, part, lambda share: advance(share / 4))
        cuts |= _search(path, part, candidates, True, lambda share: advance((1 + 3 * share) / 4))
        return {first + index: distance for index, distance in cuts.items()}

    with ThreadPoolExecutor(2) as threads:
        before, after = threads.map(half, (0, 1), (0, middle), (middle + 1, count))
    return before | after


def _skim(
    path: Path, timeline: Timeline, report: OnShare
) -> tuple[dict[int, float], NDArray[np.bool_]]:
    """The cuts that the encoder marked, and the frames that may be the last before another."""
    keyframes = timeline.keyframes
    cuts: dict[int, float] = {}
    candidates = np.ones(len(timeline.times), bool)
    if len(keyframes) < 3:
        return cuts, candidates
    # Most encoders put in a keyframe ahead of its turn when they meet a cut.
    early = keyframes[1:][_early(keyframes) & _early(timeline.times[keyframes])]
    _, each_second = np.unique(timeline.times[keyframes] // 1, return_index=True)
    probes = np.union1d(keyframes[each_second], early)
    following = dict(zip(probes[:-1].tolist(), probes[1:].tolist(), strict=True))
    marked = set(early.tolist())

    before, earlier = -1, np.zeros(0, np.float32)
    for index, descriptor in _descriptors(path, timeline, probes, True, report):
        gap = timeline.times[index] - timeline.times[before]
        if following.get(before) == index and gap < _LONGEST_GAP:
            distance = 1 - float(descriptor @ earlier)
            if index in marked and gap > _BURST:
                candidates[_past_large_frames(timeline, before, index) : index] = False
                if distance > _CUT_THRESHOLD and not candidates[index - 1]:
                    cuts[index] = distance
            elif distance < _SEARCH_THRESHOLD:
                candidates[before:index] = False
        before, earlier = index, descriptor
    return cuts, candidates


def _early(moments: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each after the first comes too soon to be on a schedule."""
    gaps = np.diff(moments)
    beside = np.pad(gaps, 1)
    as_usual = np.isclose(gaps, [beside[:-2], beside[2:]], rtol=0.1).any(axis=0)
    early: NDArray[np.bool_] = ~as_usual & (gaps < 0.9 * gaps.max())
    return early


def _past_large_frames(timeline: Timeline, first: int, stop: int) -> int:
    """The frame from which no cut can hide between two keyframes.

    Soon after one keyframe, an encoder meets a cut with a large frame that is not another.
    """
    large = timeline.sizes[first + 1 : stop] >= _LARGE * timeline.sizes[[first, stop]].min()
    if not large.any():
        return first
    last = timeline.times[first + 1 : stop][large][-1]
    return int(np.searchsorted(timeline.times, last + 4 / _PROBES_A_SECOND))


def _search(
    path: Path, timeline: Timeline, candidates: NDArray[np.bool_], draft: bool, report: OnShare
) -> dict[int, float]:
    """The cuts that follow any of the frames marked in `candidates`."""
    # Of the frames in each instant, the largest is the likeliest to show a change. It is also one
    # that others refer to, which has to be decoded anyway.
    frames = np.flatnonzero(candidates)
    frames = frames[np.argsort(-timeline.sizes[frames], kind="stable")]
    _, largest = np.unique(timeline.times[frames] * _PROBES_A_SECOND // 1, return_index=True)
    ends = np.flatnonzero(np.diff(candidates, prepend=False))
    probes = np.union1d(frames[largest], ends)

    indices, rows = [], []
    recent: deque[NDArray[np.float32]] = deque(maxlen=3)
    for index, descriptor in _descriptors(path, timeline, probes, draft, report):
        if recent:
            indices.append(index)
            distances = [1 - float(descriptor @ other) for other in recent]
            rows.append(distances + [1.0] * (3 - len(distances)))
        recent.appendleft(descriptor)
    if not indices:
        return {}
    step, over_two, over_three = np.array([*rows, [1.0] * 3]).T
    # Both probes after a cut differ from both before it, which is not so for a flash.
    change = np.min([step[:-1], over_two[:-1], over_two[1:], over_three[1:]], axis=0)
    motion = np.median(sliding_window_view(np.pad(step[:-1], 3, "reflect"), 7), axis=1)
    found = (change > np.maximum(_CUT_THRESHOLD, _ABOVE_MOTION * motion)) & candidates[
        np.array(indices) - 1
    ]
    return {indices[i]: float(change[i]) for i in np.flatnonzero(found)}


def _descriptors(
    path: Path, timeline: Timeline, probes: NDArray[np.intp], draft: bool, report: OnShare
) -> Iterator[tuple[int, NDArray[np.float32]]]:
    renderer, bars = Renderer(timeline.info.pixel_aspect), NO_BARS
    for count, (index, frame) in enumerate(decode(path, timeline, probes, draft)):
        bars = renderer.bars(frame, bars)  # a crop that came and went would look like a cut
        yield index, _descriptor(renderer.resize(frame, 32, 32, "area", bars))
        report(count / len(probes))


def _descriptor(thumbnail: Picture) -> NDArray[np.float32]:
    """A unit vector: a soft colour histogram, and an 8 x 8 grid of brightness."""
    rgb = thumbnail.reshape(-1, 3).astype(np.float32)
    luma = rgb @ _LUMA
    light = _soft_bins(luma, _LIGHT_BINS)
    blue, red = (_soft_bins(rgb[:, i] - luma, _COLOUR_BINS) for i in (2, 0))
    counts = (light[:, :, None] * blue[:, None, :]).reshape(len(luma), -1).T @ red
    colours = np.sqrt(counts.ravel() * (1 - _LAYOUT) / len(luma))
    grid = luma.reshape(8, 4, 8, 4).mean(axis=(1, 3))
    layout = np.append((grid - grid.mean()) / 8, np.float64(_FLAT))
    layout *= _LAYOUT**0.5 / np.linalg.norm(layout)
    return np.concatenate([colours, layout], dtype=np.float32)


def _soft_bins(values: NDArray[np.float32], bins: NDArray[np.float32]) -> NDArray[np.float32]:
    """`(values, bins)` weights, which share each value between its two nearest bins."""
    away = abs(values.clip(bins[0], bins[-1])[:, None] - bins) / (bins[1] - bins[0])
    shares: NDArray[np.float32] = np.maximum(1 - away, 0)
    return shares
