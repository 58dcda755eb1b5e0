"""Dividing a video into scenes that are each worth one caption, and picking their frames."""

import bisect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from vidtell.video.decoding import timelines
from vidtell.video.frames import Order, Sample, Span, View, fulfil, is_long, sample
from vidtell.video.shots import find_cuts
from vidtell.video.timeline import Timeline, scan

LONG_VIDEO = 120.0
"""Seconds. A longer video is split unless it is told otherwise, and sparingly sampled."""

# The shortest scene, in seconds, that a cut over each distance may make. Shots that look much
# alike would mostly get one caption.
_SHORTEST = {0.6: 1.0, 0.4: 2.0, 0.0: 6.0}
_LONGEST = 30.0
_QUARTER = 15.0  # in a long video, a scene has a quarter of a clip's frames for each such stretch
_SKIMMED = 640 * 360  # pixels; smaller frames are quick to search one by one
_SEARCH = 0.3  # the share of the work that is the search for cuts


@dataclass(frozen=True)
class Progress:
    """How much of the work on a split video is done, as seconds of its length."""

    done: float
    duration: float


Send = Callable[[Sample | Progress], object]


def sample_video(path: Path, send: Send, views: Mapping[str, View], scenes: bool | None) -> None:
    """Send one sample of the whole video, or else its progress and a sample of each scene."""
    scanned = None if scenes is False else scan(path)
    if scanned and (scenes or scanned.duration > LONG_VIDEO):
        _sample_scenes(path, send, views, scanned)
    else:
        send(next(sample(path, views)))


def _sample_scenes(path: Path, send: Send, views: Mapping[str, View], scanned: Timeline) -> None:
    told = -1.0

    def searched(share: float) -> None:
        nonlocal told
        if share >= told + 0.01:
            told = share
            send(Progress(_SEARCH * share * scanned.duration, scanned.duration))

    searched(0)
    skim = scanned.pixels > _SKIMMED and is_long(scanned.duration, scanned.pixels)
    spans = divide(scanned, find_cuts(path, scanned, skim, searched))
    orders = [_order(span, views, sparing=scanned.duration > LONG_VIDEO) for span in spans]
    done = 0
    for timeline in timelines(path, scanned):
        for picked in fulfil(path, timeline, orders[done:]):
            done += 1
            send(picked)
            searched_part = _SEARCH * (scanned.duration - picked.end)
            send(Progress(picked.end + searched_part, scanned.duration))
        if done == len(orders) or orders[done].span[0] >= timeline.duration:
            return


def divide(timeline: Timeline, cuts: Mapping[int, float]) -> list[Span]:
    """Scenes that tile the video. Of cuts that are too close together, the clearest stands."""
    edges = [0.0, timeline.duration]
    for place in sorted(cuts, key=lambda place: -cuts[place]):
        time = float(timeline.times[place])
        slot = bisect.bisect(edges, time, hi=len(edges) - 1)
        shortest = min(seconds for over, seconds in _SHORTEST.items() if cuts[place] > over)
        if min(time - edges[slot - 1], edges[slot] - time) > shortest - 1e-6:
            edges.insert(slot, time)
    for start, end in list(pairwise(edges)):
        parts = min(math.ceil((end - start) / _LONGEST), len(timeline.times))
        # A part starts with a frame, so a picture that is held for minutes is not divided.
        starts = timeline.times[timeline.at(np.linspace(start, end, parts + 1)[1:-1])]
        edges += starts[starts - start >= min(_SHORTEST.values())].tolist()
    return list(pairwise(sorted(set(edges))))


def _order(span: Span, views: Mapping[str, View], sparing: bool) -> Order:
    if not sparing:
        return Order(span, views, loose=False)
    quarters = min(max(round((span[1] - span[0]) / _QUARTER), 1), 4)
    counts = {name: math.ceil(view.count * quarters / 4) for name, view in views.items()}
    fewer = {}
    for name, view in views.items():
        # Loose picks drift early. The phase is mirrored, so that a lone one is not the shot's first
        # frame, and then eased back, as each frame between a keyframe and a pick must be decoded.
        phase = -view.phase % 1 - counts[name] / max(counts.values()) / 3
        fewer[name] = replace(view, count=counts[name], phase=max(phase, 0))
    return Order(span, fewer, loose=True)
