"""Videos to features, decoding the next clips while the backbones work on these."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby, islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from vidtell.backbones.loading import Backbone, load_backbones, view_of
from vidtell.backbones.spec import Extracted, FeatureSpec
from vidtell.errors import VideoError, VidtellError
from vidtell.features.clip import ClipFeatures, Track
from vidtell.hardware import Hardware, keep_freed_memory
from vidtell.video.frames import Sample, Span, sample_each
from vidtell.video.isolation import Job, run_jobs, stop_decoders
from vidtell.video.scenes import Progress, sample_video

Other = TypeVar("Other")

_SCENES_A_ROUND = 16  # a scene may have one frame, and so be too little work for several cores
_REPLIES_A_SAMPLE = 2  # it is followed by its progress, or by the end of its job


@dataclass(frozen=True)
class Source:
    """A whole video, or one span of it."""

    path: Path
    span: Span | None = None


@dataclass(frozen=True)
class Finished:
    """The end of a video's features."""

    path: Path
    split: bool


class Extractor:
    """Makes one spec's features. The backbones load when the first readable video needs them."""

    def __init__(self, spec: FeatureSpec, hardware: Hardware) -> None:
        self.spec = spec
        self.hardware = hardware
        self._channels: dict[str, Extracted] = {}
        for name, channel in spec.items():
            if not isinstance(channel, Extracted):
                raise VidtellError(
                    f"{name} features ({channel.label}) cannot be made from videos; "
                    "bring them in with `vidtell import-features`, and work from that store"
                )
            self._channels[name] = channel
        self._views = {name: view_of(channel) for name, channel in self._channels.items()}
        self._lock = threading.Lock()

    @cached_property
    def _backbones(self) -> Mapping[str, Backbone]:
        backbones = load_backbones(self._channels, self.hardware)
        keep_freed_memory()  # only now, so that what loading needed has gone back to the system
        return backbones

    def warm_up(self) -> None:
        """Load the backbones now."""
        with self._lock:
            _ = self._backbones

    def close(self) -> None:
        """Let the backbones and the idle decoders go. They come back if they are needed."""
        stop_decoders()
        with self._lock:
            vars(self).pop("_backbones", None)

    def extract(self, sources: Iterable[Source]) -> Iterator[ClipFeatures | VideoError]:
        """Yield a result for each source, in order. Neighbouring spans of a file share one pass."""
        samples = self._samples(sources)
        while batch := list(islice(samples, self.hardware.backbone_batch)):
            yield from self._embed(batch)

    def extract_videos(
        self, paths: Iterable[Path], scenes: bool | None
    ) -> Iterator[ClipFeatures | Progress | Finished | VideoError]:
        """Yield, for each video, the features of its whole or of each scene, then how it ended."""
        held: list[Sample | Progress | Finished | VideoError] = []
        samples, split = 0, False
        for event in self._events(paths, scenes):
            held.append(event)
            samples += isinstance(event, Sample)
            if isinstance(event, Progress) and not split:
                split = True
                self.warm_up()  # while the decoder searches for cuts
            ended = isinstance(event, Finished | VideoError)
            room = _SCENES_A_ROUND if split else self.hardware.backbone_batch
            if samples == 0 or samples >= room or (split and ended):
                yield from self._embed(held)
                held, samples = [], 0
            split &= not ended
        yield from self._embed(held)

    def _samples(self, sources: Iterable[Source]) -> Iterator[Sample | VideoError]:
        counts: deque[int] = deque()

        def jobs() -> Iterator[Job]:
            for path, group in groupby(sources, key=lambda source: source.path):
                spans = [source.span for source in group]
                counts.append(len(spans))
                yield Job(path, partial(sample_each, views=self._views, spans=spans))

        ahead = self.hardware.backbone_batch
        for job, replies in run_jobs(jobs(), ahead, _REPLIES_A_SAMPLE * ahead):
            left = counts.popleft()
            try:
                for reply in replies:
                    left -= 1
                    yield reply if isinstance(reply, Sample) else VideoError(job.path, reply)
            except VideoError as error:
                yield from [error] * left

    def _events(
        self, paths: Iterable[Path], scenes: bool | None
    ) -> Iterator[Sample | Progress | Finished | VideoError]:
        task = partial(sample_video, views=self._views, scenes=scenes)
        jobs = (Job(path, task) for path in paths)
        ahead = self.hardware.backbone_batch
        for job, replies in run_jobs(jobs, ahead, _REPLIES_A_SAMPLE * max(ahead, _SCENES_A_ROUND)):
            split = False
            try:
                for reply in replies:
                    split |= isinstance(reply, Progress)
                    yield reply
            except VideoError as error:
                yield error
            else:
                yield Finished(job.path, split)

    def _embed(self, items: Sequence[Sample | Other]) -> Iterator[ClipFeatures | Other]:
        """The items, with features in place of the samples."""
        samples = [item for item in items if isinstance(item, Sample)]
        vectors = {
            name: self._vectors(name, [picked.views[name].pictures for picked in samples])
            for name in self._views
        }
        for item in items:
            if not isinstance(item, Sample):
                yield item
                continue
            tracks = {name: Track(vectors[name].pop(0), item.views[name].times) for name in vectors}
            yield ClipFeatures(item.start, item.end, tracks, item.warning)

    def _vectors(self, name: str, clips: list[NDArray[np.uint8]]) -> list[NDArray[np.floating]]:
        """Short clips share a call, which gets no more steps, and so no more memory, than usual."""
        room = self._views[name].count * self.hardware.backbone_batch
        vectors: dict[int, NDArray[np.floating]] = {}
        for steps in {len(clip) for clip in clips}:
            alike = (index for index, clip in enumerate(clips) if len(clip) == steps)
            while call := list(islice(alike, room // steps)):
                with self._lock:
                    found = self._backbones[name]([clips[index] for index in call])
                vectors.update(zip(call, found, strict=True))
        return [vectors[index] for index in range(len(clips))]
