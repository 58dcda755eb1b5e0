"""Picking frames by time. Only the picked ones are kept, and only what they need is decoded."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidtell.errors import VideoError
from vidtell.video.container import SMALL_FRAME
from vidtell.video.decoding import decode
from vidtell.video.index import read_keyframes
from vidtell.video.picture import Picture, Renderer
from vidtell.video.spec import FrameSpec
from vidtell.video.timeline import Timeline, scan, scan_by_decoding

_FADE_IN = 1.0  # seconds; a video's first keyframe is cheap to pick, but often black
_PROMPT_START = 0.1  # seconds; a picture that starts sooner than this is said to start at 0

Span = tuple[float, float]
"""Start and end, in seconds on the player's clock."""
Channels = Mapping[str, FrameSpec]


@dataclass(frozen=True)
class Frames:
    """Distinct picks in playing order: fewer than were asked for if the video has no more."""

    pictures: NDArray[np.uint8]
    """`(steps, height, width, 3)`, or `(steps, run, height, width, 3)`."""
    times: NDArray[np.float64]
    aspect: float
    """The first picture's width over its height, before it was resized."""


@dataclass(frozen=True)
class Sample:
    """The frames of one span, for each channel."""

    start: float
    end: float
    channels: Mapping[str, Frames]
    warning: str | None


@dataclass(frozen=True)
class FrameRequest:
    """What to pick from one span, or from the whole video."""

    channels: Channels
    span: Span | None = None
    shot: Span | None = None
    """If given, picks come from this part of the span alone, and snap to keyframes."""


def sample(
    path: Path, channels: Channels, spans: Sequence[Span | None] = (None,)
) -> Iterator[Sample | VideoError]:
    """Yield a sample of each span, or its error, in one pass. `None` is the whole video."""
    timeline = _indexed(path, channels) if list(spans) == [None] else None
    requests = [FrameRequest(channels, span) for span in spans]
    return read_samples(path, timeline or scan(path), requests)


def send_samples(
    path: Path, send: Callable[[object], None], channels: Channels, spans: Sequence[Span | None]
) -> None:
    """`sample`, as a task for a reader process."""
    for picked in sample(path, channels, spans):
        send(picked)


def is_long(seconds: float, timeline: Timeline) -> bool:
    """Whether picks in this much video snap to keyframes, as exact ones would be slow to reach."""
    return seconds > (30 if timeline.info.pixels > SMALL_FRAME else 60)


def read_samples(
    path: Path, timeline: Timeline, requests: Sequence[FrameRequest]
) -> Iterator[Sample | VideoError]:
    """Yield each request's sample. If a frame fails, the rest are picked from a plain decode."""
    done = 0
    for picked in _read_until_failure(path, timeline, requests):
        done += 1
        yield picked
    if done < len(requests):
        if timeline.decoded:
            raise VideoError(path, "the file is damaged: its frames do not decode")
        yield from read_samples(path, scan_by_decoding(path, timeline), requests[done:])


def _read_until_failure(
    path: Path, timeline: Timeline, requests: Sequence[FrameRequest]
) -> Iterator[Sample | VideoError]:
    picks = [_pick(timeline, request) for request in requests]
    # Channels that differ only in which frames they pick share their pictures.
    specs = {
        name: spec.model_copy(update={"frames": 1, "phase": 0, "run": 1})
        for name, spec in requests[0].channels.items()
    }
    needs = [{(int(i), specs[name]) for name, (_, at) in p.items() for i in at.flat} for p in picks]
    uses = Counter(key for need in needs for key in need)
    expected = sorted({index for index, _ in uses})
    decoded = zip(expected, decode(path, timeline, expected), strict=False)
    renderer = Renderer(timeline.info.pixel_aspect)
    held: dict[tuple[int, FrameSpec], Picture] = {}
    aspects: dict[int, float] = {}
    warning = timeline.promised and (
        f"the file is short: {timeline.end:.1f} of {timeline.promised:.1f} seconds are there"
    )
    for request, pick, need in zip(requests, picks, needs, strict=True):
        start, end = request.span or (timeline.start, timeline.end)
        if not pick:
            cause = f"a segment starts at {start:g} s, after its end at {timeline.end:g} s"
            yield VideoError(path, cause)
            continue
        while not need <= held.keys():
            due, (index, frame) = next(decoded, (0, (0, None)))
            if frame is None or index != due:
                return
            bars = renderer.bars(frame)
            aspects[index] = renderer.aspect(frame, bars)
            for spec in set(specs.values()):
                if uses[index, spec]:
                    held[index, spec] = renderer.render(frame, spec, bars)
        frames = {}
        for name, (times, at) in pick.items():
            pictures = np.stack([held[int(i), specs[name]] for i in at.flat])
            pictures = pictures.reshape(*at.shape, *pictures.shape[1:])
            frames[name] = Frames(pictures, times, aspects[int(at.flat[0])])
        uses.subtract(need)
        held = {key: picture for key, picture in held.items() if uses[key]}
        start = 0.0 if start == timeline.start < _PROMPT_START else start
        yield Sample(start, min(end, timeline.end), frames, warning or None)


def _indexed(path: Path, channels: Channels) -> Timeline | None:
    """A timeline of a few keyframes, if every pick of the whole video snaps to one of them."""
    positions = np.unique(np.concatenate([_positions(spec) for spec in channels.values()]))
    timeline = read_keyframes(path, positions)
    if timeline is None or not is_long(timeline.end - timeline.start, timeline):
        return None
    for spec in channels.values():
        moments = _moments(timeline, spec, channels, (timeline.start, timeline.end), snap=True)
        if spec.run > 1 or not np.isin(moments, timeline.times).all():
            return None
    return timeline


def _positions(spec: FrameSpec) -> NDArray[np.float64]:
    return (np.arange(spec.frames, dtype=np.float64) + spec.phase) / spec.frames


def _moments(
    timeline: Timeline, spec: FrameSpec, channels: Channels, span: Span, snap: bool
) -> NDArray[np.float64]:
    """The times to pick. With `snap`, each moves to the nearest keyframe or, with none, earlier."""
    start, end = span
    moments = start + _positions(spec) * (end - start)
    if snap and spec.run == 1:
        keyframes = timeline.times[timeline.keyframes]
        # All channels have one reach, so that moments which they share stay shared.
        reach = (end - start) / max(other.frames for other in channels.values()) / 2
        floor = np.clip(moments, start, max(start, timeline.start + _FADE_IN))
        earliest, latest = np.maximum(moments - reach, floor), np.minimum(moments + reach, end)
        firsts, stops = np.searchsorted(keyframes + 1e-6, [earliest, latest])
        for i, (first, stop) in enumerate(zip(firsts, stops, strict=True)):
            near = keyframes[first:stop]
            moments[i] = near[abs(near - moments[i]).argmin()] if len(near) else earliest[i]
    return moments


def _pick(
    timeline: Timeline, request: FrameRequest
) -> dict[str, tuple[NDArray[np.float64], NDArray[np.intp]]]:
    """Each channel's times `(steps,)` and frames `(steps, [run])`, or nothing if after the end."""
    if request.span and request.span[0] >= timeline.end:
        return {}
    start, end = np.clip(request.shot or request.span or (0, np.inf), timeline.start, timeline.end)
    snap = request.shot is not None or is_long(end - start, timeline)
    first, last = timeline.at(np.array([start, max(start, end - 1e-5)]))
    picks = {}
    for name, spec in request.channels.items():
        at = np.unique(timeline.at(_moments(timeline, spec, request.channels, (start, end), snap)))
        starts = np.maximum(np.minimum(at - spec.run // 2, last + 1 - spec.run), first)
        # A span that is shorter than a run repeats its last frame.
        runs = np.minimum(starts[:, None] + np.arange(spec.run), last)
        picks[name] = timeline.times[at], at if spec.run == 1 else runs
    return picks
