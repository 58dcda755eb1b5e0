"""Videos to features, decoding the next clips while the backbones work on these."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice
from pathlib import Path

from vidtell.errors import VideoError, VidtellError
from vidtell.features.backbones import Backbone, load_backbones, view_of
from vidtell.features.clip import ClipFeatures, Track
from vidtell.features.spec import Extracted, FeatureSpec
from vidtell.hardware import Hardware, keep_freed_memory
from vidtell.video.frames import Sample, Span, sample


@dataclass(frozen=True)
class Source:
    """A whole video, or one span of it."""

    path: Path
    span: Span | None = None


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
        """Let the backbones go. They load again if they are needed."""
        with self._lock:
            vars(self).pop("_backbones", None)

    def extract(self, sources: Iterable[Source]) -> Iterator[ClipFeatures | VideoError]:
        """Yield a result for each source, in order. Neighbouring spans of a file share one pass."""
        samples = self._samples(sources)

        def next_batch() -> list[Sample | VideoError]:
            return list(islice(samples, self.hardware.backbone_batch))

        with ThreadPoolExecutor(1) as decoder:
            coming = decoder.submit(next_batch)
            while batch := coming.result():
                coming = decoder.submit(next_batch)
                features = iter(self._embed([item for item in batch if isinstance(item, Sample)]))
                for item in batch:
                    yield next(features) if isinstance(item, Sample) else item

    def _samples(self, sources: Iterable[Source]) -> Iterator[Sample | VideoError]:
        for path, group in groupby(sources, key=lambda source: source.path):
            spans = [source.span for source in group]
            while spans:
                try:
                    for picked in sample(path, self._views, tuple(spans)):
                        spans.pop(0)
                        yield picked
                except VideoError as error:
                    spans.pop(0)
                    yield error

    def _embed(self, samples: list[Sample]) -> list[ClipFeatures]:
        if not samples:
            return []
        with self._lock:
            vectors = {
                name: backbone([picked.views[name].pictures for picked in samples])
                for name, backbone in self._backbones.items()
            }
        return [
            ClipFeatures(
                picked.start,
                picked.end,
                {name: Track(vectors[name][i], picked.views[name].times) for name in vectors},
                picked.warning,
            )
            for i, picked in enumerate(samples)
        ]
