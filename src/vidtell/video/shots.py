"""Finding where one shot gives way to the next, from thumbnails."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from vidtell.video.decoding import decode
from vidtell.video.picture import Framing, Picture, render
from vidtell.video.timeline import Timeline

_THUMBNAIL = Framing(32, interpolation="area")
_LOOKS_A_SECOND = 6
# Pictures are 0 apart if alike, and those of different videos are nearly always over 0.4 apart.
_CUT = 0.2
_ABOVE_MOTION = 1.5  # a cut is this many times the usual step around it
_WORTH_A_SEARCH = 0.3  # between keyframes
_LARGE = 0.7  # of a keyframe's bytes
_FLURRY = 2.0  # seconds; early keyframes this close together often mark only fast motion
_LONGEST_UNSEEN = 12.0  # seconds
_LAYOUT = 0.25  # its share of a distance; the rest is colour

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_LIGHT_BINS = np.linspace(0, 255, 9, dtype=np.float32)
_COLOUR_BINS = np.linspace(-64, 64, 17, dtype=np.float32)
_FLAT = 5.0  # a picture with less contrast than this has next to no layout

Report = Callable[[float], None]
"""Takes the share of the work that is done."""


def find_cuts(path: Path, timeline: Timeline, skim: bool, report: Report) -> dict[int, float]:
    """The first frame of each new shot, with how far it is from the shot before.

    To `skim` is to compare keyframes first, and decode only between those that leave doubt.
    """
    count = len(timeline.times)
    if not skim:
        return _search(path, timeline, np.ones(count, bool), False, report)
    # A decoder's own threads idle on lone keyframes and short runs, so two halves go at once.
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
        cuts, doubted = _skim(path, part, lambda share: advance(share / 4))
        cuts |= _search(path, part, doubted, True, lambda share: advance((1 + 3 * share) / 4))
        return {first + place: distance for place, distance in cuts.items()}

    with ThreadPoolExecutor(2) as threads:
        before, after = threads.map(half, (0, 1), (0, middle), (middle + 1, count))
    return before | after


def _skim(
    path: Path, timeline: Timeline, report: Report
) -> tuple[dict[int, float], NDArray[np.bool_]]:
    """The cuts that the encoder marked, and the frames that may be the last before another."""
    keyframes = timeline.keyframes
    cuts: dict[int, float] = {}
    doubted = np.ones(len(timeline.times), bool)
    if len(keyframes) < 3:
        return cuts, doubted
    # Most encoders put in a keyframe ahead of its turn when they meet a cut.
    early = keyframes[1:][_early(keyframes) & _early(timeline.times[keyframes])]
    _, each_second = np.unique(timeline.times[keyframes] // 1, return_index=True)
    looks = np.union1d(keyframes[each_second], early)
    following = dict(zip(looks[:-1].tolist(), looks[1:].tolist(), strict=True))
    marked = set(early.tolist())

    before, earlier = -1, np.zeros(0, np.float32)
    for place, signature in _signatures(path, timeline, looks, True, report):
        unseen = timeline.times[place] - timeline.times[before]
        if following.get(before) == place and unseen < _LONGEST_UNSEEN:
            distance = 1 - float(signature @ earlier)
            if place in marked and unseen > _FLURRY:
                doubted[_past_large_frames(timeline, before, place) : place] = False
                if distance > _CUT and not doubted[place - 1]:
                    cuts[place] = distance
            elif distance < _WORTH_A_SEARCH:
                doubted[before:place] = False
        before, earlier = place, signature
    return cuts, doubted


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
    return int(np.searchsorted(timeline.times, last + 4 / _LOOKS_A_SECOND))


def _search(
    path: Path, timeline: Timeline, doubted: NDArray[np.bool_], draft: bool, report: Report
) -> dict[int, float]:
    """The cuts that follow any of the `doubted` frames."""
    # Of the frames in each instant, the largest is the likeliest to show a change. It is also one
    # that others refer to, which has to be decoded anyway.
    frames = np.flatnonzero(doubted)
    frames = frames[np.argsort(-timeline.sizes[frames], kind="stable")]
    _, largest = np.unique(timeline.times[frames] * _LOOKS_A_SECOND // 1, return_index=True)
    ends = np.flatnonzero(np.diff(doubted, prepend=False))
    looks = np.union1d(frames[largest], ends)

    places, rows = [], []
    recent: deque[NDArray[np.float32]] = deque(maxlen=3)
    for place, signature in _signatures(path, timeline, looks, draft, report):
        if recent:
            places.append(place)
            distances = [1 - float(signature @ other) for other in recent]
            rows.append(distances + [1.0] * (3 - len(distances)))
        recent.appendleft(signature)
    if not places:
        return {}
    step, over_two, over_three = np.array([*rows, [1.0] * 3]).T
    # Both looks after a cut differ from both before it, which is not so for a flash.
    change = np.min([step[:-1], over_two[:-1], over_two[1:], over_three[1:]], axis=0)
    motion = np.median(sliding_window_view(np.pad(step[:-1], 3, "reflect"), 7), axis=1)
    found = (change > np.maximum(_CUT, _ABOVE_MOTION * motion)) & doubted[np.array(places) - 1]
    return {places[i]: float(change[i]) for i in np.flatnonzero(found)}


def _signatures(
    path: Path, timeline: Timeline, looks: NDArray[np.intp], draft: bool, report: Report
) -> Iterator[tuple[int, NDArray[np.float32]]]:
    scaler = VideoReformatter()
    for count, (place, frame, _) in enumerate(decode(path, timeline, looks, draft)):
        yield place, _signature(render(frame, _THUMBNAIL, scaler))
        report(count / len(looks))


def _signature(thumbnail: Picture) -> NDArray[np.float32]:
    """A unit vector of the picture's colours and of its layout in light and dark."""
    rgb = thumbnail.reshape(-1, 3).astype(np.float32)
    luma = rgb @ _LUMA
    light = _shares(luma, _LIGHT_BINS)
    blue, red = (_shares(rgb[:, i] - luma, _COLOUR_BINS) for i in (2, 0))
    counts = (light[:, :, None] * blue[:, None, :]).reshape(len(luma), -1).T @ red
    colours = np.sqrt(counts.ravel() * (1 - _LAYOUT) / len(luma))
    grid = luma.reshape(8, 4, 8, 4).mean(axis=(1, 3))
    layout = np.append((grid - grid.mean()) / 8, _FLAT)
    layout *= _LAYOUT**0.5 / np.linalg.norm(layout)
    return np.concatenate([colours, layout], dtype=np.float32)


def _shares(values: NDArray[np.float32], bins: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each value shared between its two nearest bins, so that a slight change counts slightly."""
    away = abs(values.clip(bins[0], bins[-1])[:, None] - bins) / (bins[1] - bins[0])
    shares: NDArray[np.float32] = np.maximum(1 - away, 0)
    return shares
