"""Picking frames by time. Only the picked ones are kept, and only what they need is decoded."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from vidtell.errors import VideoError
from vidtell.video.container import frame_area, open_video
from vidtell.video.decoding import SMALL_FRAME, Decoder, decode, timelines
from vidtell.video.index import read_index
from vidtell.video.picture import Framing, Picture, render
from vidtell.video.timeline import Timeline, scan

_FADE_IN = 1.0  # seconds; a video's first keyframe is cheap to pick, but often black

Span = tuple[float, float]
"""Start and end, in seconds of playing time."""
Spans = Sequence[Span | None]


@dataclass(frozen=True)
class View:
    """Which frames to pick: one in each of `count` equal parts, `phase` of the way through it."""

    count: int
    phase: float
    size: int
    canvas: tuple[int, int] | None = None
    proportional: bool = False
    interpolation: str = "bicubic"
    run: int = 1
    """Above 1, each pick is this many consecutive frames around its own, within the span."""

    @property
    def framing(self) -> Framing:
        return Framing(self.size, self.canvas, self.proportional, self.interpolation)


@dataclass(frozen=True)
class Frames:
    """Distinct picks in playing order: fewer than were asked for if the video has no more."""

    pictures: NDArray[np.uint8]
    """Picks x height x width x RGB, or picks x run x height x width x RGB."""
    times: NDArray[np.float64]


@dataclass(frozen=True)
class Sample:
    """The frames of one span, for each view."""

    start: float
    end: float
    views: Mapping[str, Frames]
    warning: str | None


@dataclass(frozen=True)
class Order:
    """What to pick from one span."""

    span: Span
    views: Mapping[str, View]
    loose: bool
    """Each pick may move within its part of the span, to where it is cheapest to decode."""


def sample(path: Path, views: Mapping[str, View], spans: Spans = (None,)) -> Iterator[Sample]:
    """Yield a sample of each span, in one pass over the file. `None` is the whole video.

    A span that starts after the end is an error, raised only when its turn comes.
    """
    if list(spans) == [None] and (picked := _sample_by_index(path, views)):
        yield picked
        return
    done = 0
    for timeline in timelines(path, scan(path)):
        whole = 0.0, timeline.duration
        orders = [
            Order((start, end), views, is_long(min(end, whole[1]) - start, timeline.pixels))
            for start, end in (span or whole for span in spans[done:])
        ]
        for picked in fulfil(path, timeline, orders):
            done += 1
            yield picked
        if done == len(spans):
            return
        start, _ = spans[done] or whole
        if start >= timeline.duration:
            raise VideoError(
                path, f"a segment starts at {start:g} s, after its end at {timeline.duration:g} s"
            )


def sample_each(
    path: Path, send: Callable[[Sample | str], object], views: Mapping[str, View], spans: Spans
) -> None:
    """Send each span's sample, or the cause of its failure."""
    left = list(spans)
    while left:
        try:
            for picked in sample(path, views, tuple(left)):
                left.pop(0)
                send(picked)
        except VideoError as error:
            left.pop(0)
            send(error.cause)


def is_long(seconds: float, pixels: int) -> bool:
    """Whether picks in this much video are loose: the exact frames would be slow to reach."""
    return seconds > (30 if pixels > SMALL_FRAME else 60)


def fulfil(path: Path, timeline: Timeline, orders: Sequence[Order]) -> Iterator[Sample]:
    """Yield samples, as far as the first that starts after the end or has a frame that fails."""
    orders = list(takewhile(lambda order: order.span[0] < timeline.duration, orders))
    spans = [(order.span[0], min(order.span[1], timeline.duration)) for order in orders]
    keyframes = timeline.times[timeline.keyframes]
    picks = [
        {
            name: (view.framing, *_pick(timeline, moments, view.run, span))
            for name, view, moments in _moments(order, span, keyframes)
        }
        for order, span in zip(orders, spans, strict=True)
    ]
    needs = [{(int(i), framing) for framing, _, at in p.values() for i in at.flat} for p in picks]
    uses = Counter(key for need in needs for key in need)
    warning = timeline.promised and (
        f"the file is short: {timeline.duration:.1f} of {timeline.promised:.1f} seconds are there"
    )
    held: dict[tuple[int, Framing], Picture] = {}
    scalers = {framing: VideoReformatter() for _, framing in uses}
    decoded = decode(path, timeline, {place for place, _ in uses})
    for (start, end), pick, need in zip(spans, picks, needs, strict=True):
        while not need <= held.keys():
            place, frame, pixel_aspect = next(decoded, (0, None, 1.0))
            if frame is None:
                return
            for framing, scaler in scalers.items():
                if uses[place, framing]:
                    held[place, framing] = render(frame, framing, scaler, pixel_aspect)
        frames = {}
        for name, (framing, times, at) in pick.items():
            pictures = np.stack([held[int(i), framing] for i in at.flat])
            frames[name] = Frames(pictures.reshape(*at.shape, *pictures.shape[1:]), times)
        uses.subtract(need)
        for key in need:
            if not uses[key]:
                del held[key]
        yield Sample(start, end, frames, warning or None)


def _sample_by_index(path: Path, views: Mapping[str, View]) -> Sample | None:
    """A long video's loose picks, in a time that hardly depends on its length, if all goes well."""
    if any(view.run > 1 for view in views.values()):
        return None
    with open_video(path) as (container, stream):
        pixels = frame_area(stream)
        claimed = (container.duration or 0) / av.time_base
        index = read_index(container, stream) if is_long(claimed, pixels) else None
        if index is None or not is_long(index.duration, pixels):
            return None
        # Picks that share a keyframe are reached sooner in one pass than each by its own seek.
        part = index.duration / max(view.count for view in views.values())
        if np.diff([*index.keyframes, index.duration]).max() > 3 * part:
            return None
        order = Order((0.0, index.duration), views, loose=True)
        wanted = {name: at for name, _, at in _moments(order, order.span, index.keyframes)}
        decoder = Decoder(stream)
        scalers = {view.framing: VideoReformatter() for view in views.values()}
        pictures: dict[str, dict[float, Picture]] = {name: {} for name in views}
        for moment in sorted({float(moment) for moments in wanted.values() for moment in moments}):
            found = index.frame_at(moment, decoder)
            if found is None:
                return None
            time, frame = found
            framings = {name: views[name].framing for name in views if moment in wanted[name]}
            rendered = {
                framing: render(frame, framing, scalers[framing], decoder.pixel_aspect)
                for framing in set(framings.values())
            }
            for name, framing in framings.items():
                pictures[name][time] = rendered[framing]
    frames = {
        name: Frames(np.stack(list(by_time.values())), np.array(list(by_time)))
        for name, by_time in pictures.items()
    }
    return Sample(*order.span, frames, None)


def _moments(
    order: Order, span: Span, keyframes: NDArray[np.float64]
) -> Iterator[tuple[str, View, NDArray[np.float64]]]:
    """When each view looks.

    A loose pick goes to the nearest keyframe within reach or, with none, as early as it may.
    """
    start, end = span
    # All views have one reach, so that moments which they share stay shared.
    reach = (end - start) / max(view.count for view in order.views.values()) / 2
    for name, view in order.views.items():
        moments = start + (np.arange(view.count) + view.phase) / view.count * (end - start)
        if order.loose and view.run == 1:
            earliest = np.maximum(moments - reach, np.clip(moments, start, max(start, _FADE_IN)))
            latest = np.minimum(moments + reach, end)
            firsts, stops = np.searchsorted(keyframes + 1e-6, [earliest, latest])
            for i, (first, stop) in enumerate(zip(firsts, stops, strict=True)):
                near = keyframes[first:stop]
                moments[i] = near[abs(near - moments[i]).argmin()] if len(near) else earliest[i]
        yield name, view, moments


def _pick(
    timeline: Timeline, moments: NDArray[np.float64], run: int, span: Span
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The time of each pick, and its frame or its run of frames."""
    picks = np.unique(timeline.at(moments))
    if run == 1:
        return timeline.times[picks], picks
    start, end = span
    first, last = timeline.at(np.array([start, max(start, end - 1e-5)]))
    starts = np.maximum(np.minimum(picks - run // 2, last + 1 - run), first)
    # A span that is shorter than a run holds its last frame.
    return timeline.times[picks], np.minimum(starts[:, None] + np.arange(run), last)
