"""Videos to features, decoding the next clips while the backbones work on these."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, groupby, tee
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vidtell.backbones.loading import Backbone, load_backbones
from vidtell.backbones.spec import Extracted, FeatureSpec
from vidtell.batching import batched
from vidtell.errors import VideoError, VidtellError
from vidtell.features.clip import ClipFeatures, Track
from vidtell.hardware import Hardware
from vidtell.video.frames import Sample, Span, send_samples
from vidtell.video.isolation import Task, run_tasks, stop_readers
from vidtell.video.scenes import SearchProgress, send_video
from vidtell.video.spec import FrameSpec

OnProgress = Callable[[float, float], object]
"""Told, for a split video, how many seconds' worth of it are done, and its seconds in all."""

_SCENE_BATCH = 16  # a scene may have one frame, and so be too little work for several cores
_SEARCH = 0.3  # the share of a split video's work that is the search for cuts


@dataclass(frozen=True)
class Source:
    """A whole video, or one span of it."""

    path: Path
    span: Span | None = None


@dataclass(frozen=True)
class VideoFeatures:
    path: Path
    split: bool
    batches: Iterable[Sequence[ClipFeatures | VideoError]]
    """Of the whole video or of its scenes, made as they are read. An error is the last item."""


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
        # Plain copies, since unpickling a channel would have the reader import the backbones.
        self._frames = {
            name: FrameSpec(**channel.model_dump(include=set(FrameSpec.model_fields)))
            for name, channel in self._channels.items()
        }
        self._lock = threading.Lock()

    @cached_property
    def _backbones(self) -> Mapping[str, Backbone]:
        return load_backbones(self._channels, self.hardware)

    def warm_up(self) -> None:
        """Load the backbones now."""
        with self._lock:
            _ = self._backbones

    def close(self) -> None:
        """Release the backbones and the idle readers. They come back if they are needed."""
        stop_readers()
        with self._lock:
            vars(self).pop("_backbones", None)

    def extract(self, sources: Iterable[Source]) -> Iterator[ClipFeatures | VideoError]:
        """Yield a result for each source, in order. Neighbouring spans of a file share one pass."""
        for batch in batched(self._samples(sources), self.hardware.backbone_batch):
            yield from self._embed(batch)

    def extract_videos(
        self, paths: Iterable[Path], scenes: bool | None, progress: OnProgress
    ) -> Iterator[VideoFeatures]:
        """Yield each video's features, which must be read before the next video is asked for."""
        read = partial(send_video, channels=self._frames, scenes=scenes)
        ahead = self.hardware.backbone_batch
        tasks = run_tasks((Task(path, read) for path in paths), ahead, 2 * max(ahead, _SCENE_BATCH))
        # A video's first reply is its only one, unless it is being split.
        videos = ((path, next(replies), replies) for path, replies in tasks)
        for split, alike in groupby(videos, lambda video: isinstance(video[1], SearchProgress)):
            if split:
                for path, first, replies in alike:
                    yield VideoFeatures(path, True, self._scenes(first, replies, progress))
                continue
            for batch in batched(alike, ahead):
                files, samples, _ = zip(*batch, strict=True)
                for path, clip in zip(files, self._embed(samples), strict=True):
                    yield VideoFeatures(path, False, [[clip]])

    def _samples(self, sources: Iterable[Source]) -> Iterator[Sample | VideoError]:
        by_file = groupby(sources, key=lambda source: source.path)
        asked, answered = tee((path, [source.span for source in own]) for path, own in by_file)
        read = partial(send_samples, channels=self._frames)
        tasks = (Task(path, partial(read, spans=spans)) for path, spans in asked)
        ahead = self.hardware.backbone_batch
        for _, replies in run_tasks(tasks, ahead, 2 * ahead):
            reply: Any = None
            for _ in next(answered)[1]:
                yield (reply := next(replies, reply))  # a file's error stands for its other spans

    def _scenes(
        self, reply: Any, replies: Iterator[Any], progress: OnProgress
    ) -> Iterator[list[ClipFeatures | VideoError]]:
        self.warm_up()  # while the reader searches for cuts
        duration = reply.duration
        while isinstance(reply, SearchProgress):
            progress(_SEARCH * reply.share * duration, duration)
            reply = next(replies)
        for batch in batched(chain([reply], replies), _SCENE_BATCH):
            yield self._embed(batch)
            if isinstance(last := batch[-1], Sample):
                progress(last.end + _SEARCH * (duration - last.end), duration)

    def _embed(self, items: Sequence[Sample | VideoError]) -> list[ClipFeatures | VideoError]:
        """The items, with features in place of the samples."""
        samples = [item for item in items if isinstance(item, Sample)]
        vectors = {
            name: self._vectors(name, [picked.channels[name].pictures for picked in samples])
            for name in self._frames
        }

        def features(picked: Sample) -> ClipFeatures:
            tracks = {n: Track(vectors[n].pop(0), own.times) for n, own in picked.channels.items()}
            return ClipFeatures(picked.start, picked.end, tracks, picked.warning)

        return [features(item) if isinstance(item, Sample) else item for item in items]

    def _vectors(self, name: str, clips: list[NDArray[np.uint8]]) -> list[NDArray[np.floating]]:
        """Short clips share a call. No call is longer than usual, since other threads wait."""
        room = self._frames[name].frames * self.hardware.backbone_batch
        vectors = []
        for call in batched(clips, room // max(map(len, clips), default=1)):
            with self._lock:
                vectors += self._backbones[name](call)
        return vectors
