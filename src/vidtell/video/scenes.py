"""Dividing a video into scenes that are each worth one caption, and picking their frames."""

import bisect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidtell.video.cuts import find_cuts
from vidtell.video.frames import Channels, FrameRequest, Sample, Span, is_long, read_samples, sample
from vidtell.video.timeline import Timeline, scan

LONG_VIDEO = 120.0
"""Seconds. A longer video is split by default, and its scenes get fewer frames."""

# The shortest scene, in seconds, that a cut over each distance may make. Shots that look much
# alike would mostly get one caption.
_SHORTEST = {0.6: 1.0, 0.4: 2.0, 0.0: 6.0}
_LONGEST = 30.0
_QUARTER = 15.0  # in a long video, a scene has a quarter of a clip's frames for each such stretch
_SKIMMED = 640 * 360  # pixels; smaller frames are quick to search one by one


@dataclass(frozen=True)
class SearchProgress:
    """How far the search for cuts is, from 0 to 1, in a video of `duration` seconds."""

    share: float
    duration: float


def send_video(
    path: Path, send: Callable[[object], None], channels: Channels, scenes: bool | None
) -> None:
    """Send one sample of the whole video, or else the search's progress and each scene's sample."""
    if scenes is False:
        return send(next(sample(path, channels)))
    timeline = scan(path)
    duration = timeline.end - timeline.start
    if not scenes and duration <= LONG_VIDEO:
        return send(next(read_samples(path, timeline, [FrameRequest(channels)])))
    reported = -1.0

    def report(share: float) -> None:
        nonlocal reported
        if share >= reported + 0.01:
            reported = share
            send(SearchProgress(share, timeline.end))

    report(0)
    skim = timeline.info.pixels > _SKIMMED and is_long(duration, timeline)
    cuts = find_cuts(path, timeline, skim, report)
    cut_times = timeline.times[sorted(cuts)]
    requests = [
        _sparse(channels, span, cut_times)
        if duration > LONG_VIDEO
        else FrameRequest(channels, span)
        for span in divide(timeline, cuts)
    ]
    for picked in read_samples(path, timeline, requests):
        if isinstance(picked, Sample):  # the others lie beyond the last frame that decodes
            send(picked)


def divide(timeline: Timeline, cuts: Mapping[int, float]) -> list[Span]:
    """Scenes that tile the video. Of cuts that are too close together, the clearest stands."""
    edges = [timeline.start, timeline.end]
    for index in sorted(cuts, key=lambda index: -cuts[index]):
        time = float(timeline.times[index])
        slot = bisect.bisect(edges, time, hi=len(edges) - 1)
        shortest = min(seconds for over, seconds in _SHORTEST.items() if cuts[index] > over)
        if min(time - edges[slot - 1], edges[slot] - time) > shortest - 1e-6:
            edges.insert(slot, time)
    for start, end in list(pairwise(edges)):
        parts = min(math.ceil((end - start) / _LONGEST), len(timeline.times))
        # A part starts with a frame, so a picture that is held for minutes is not divided.
        starts = timeline.times[timeline.at(np.linspace(start, end, parts + 1)[1:-1])]
        edges += starts[np.diff(starts, prepend=start) >= min(_SHORTEST.values())].tolist()
    return list(pairwise(sorted(set(edges))))


def _sparse(channels: Channels, span: Span, cuts: NDArray[np.float64]) -> FrameRequest:
    """A long video's scene is seen through a few frames of its longest shot."""
    start, end = span
    edges = [start, *cuts[(start < cuts) & (cuts < end)].tolist(), end]
    quarters = min(max(round((end - start) / _QUARTER), 1), 4)
    counts = {name: math.ceil(spec.frames * quarters / 4) for name, spec in channels.items()}
    fewer = {}
    for name, spec in channels.items():
        # Snapped picks drift early. The phase is mirrored, so that a lone one is not the shot's
        # first frame, and then eased back, as all between a keyframe and a pick must be decoded.
        phase = -spec.phase % 1 - counts[name] / max(counts.values()) / 3
        fewer[name] = spec.model_copy(update={"frames": counts[name], "phase": max(phase, 0)})
    return FrameRequest(fewer, span, max(pairwise(edges), key=lambda shot: shot[1] - shot[0]))
