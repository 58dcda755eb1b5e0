"""The Python API: a model joined to its backbones."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from vidtell.errors import VideoError
from vidtell.features.extractor import Extractor, Source
from vidtell.hardware import Hardware, choose_hardware
from vidtell.model.folder import load_model
from vidtell.model.model import Model
from vidtell.options import Precision, Style
from vidtell.results import Caption, Description
from vidtell.video.timeline import scan

Video = str | os.PathLike[str]
Progress = Callable[[float, float], object]
"""Called after each scene with the seconds of the video that are done, and its seconds in all."""


class Captioner:
    """Captions video files. `vidtell.load` makes one. Several threads may share it."""

    def __init__(self, model: Model, hardware: Hardware) -> None:
        self.model = model.to(hardware.device)
        self.extractor = Extractor(model.features, hardware)

    def caption(
        self, video: Video, *, beam: int | None = None, style: Style | None = None
    ) -> Caption:
        """One sentence for the whole video. Raises `VideoError` if it cannot be read."""
        return self.describe(video, scenes=False, beam=beam, style=style).captions[0]

    def caption_many(
        self, videos: Iterable[Video], *, beam: int | None = None, style: Style | None = None
    ) -> Iterator[Caption | VideoError]:
        """Yield each video's caption as it is ready, in order, or its error if it is unreadable."""
        for result in self.describe_many(videos, scenes=False, beam=beam, style=style):
            yield result if isinstance(result, VideoError) else result.captions[0]

    def describe(
        self,
        video: Video,
        *,
        scenes: bool | None = None,
        beam: int | None = None,
        style: Style | None = None,
        progress: Progress | None = None,
    ) -> Description:
        """A caption for each scene, or one in all. By default, videos over two minutes are split.

        Raises `VideoError` if the video cannot be read.
        """
        (result,) = self.describe_many(
            [video], scenes=scenes, beam=beam, style=style, progress=progress
        )
        if isinstance(result, VideoError):
            raise result
        return result

    def describe_many(
        self,
        videos: Iterable[Video],
        *,
        scenes: bool | None = None,
        beam: int | None = None,
        style: Style | None = None,
        progress: Progress | None = None,
    ) -> Iterator[Description | VideoError]:
        """Yield each video's description as it is ready, in order, or its error."""
        if isinstance(videos, str):
            raise TypeError("this takes a list of videos; use caption or describe for one")
        for path in map(Path, videos):
            try:
                duration = 0.0 if scenes is False else scan(path).duration
                split = duration > 120 if scenes is None else scenes
                sources = [Source(path)]
                if split:
                    edges = np.linspace(0, duration, math.ceil(duration / 30) + 1).tolist()
                    sources = [Source(path, span) for span in pairwise(edges)]
                captions = []
                for clip in self.extractor.extract(sources):
                    if isinstance(clip, VideoError):
                        raise clip
                    (caption,) = self.model.caption([clip], beam, style)
                    captions.append(replace(caption, video=path))
                    if progress and split:
                        progress(clip.end, duration)
                yield Description(tuple(captions), split)
            except VideoError as error:
                yield error

    def warm_up(self) -> None:
        """Load the backbones now, in place of when the first readable video needs them."""
        self.extractor.warm_up()

    def close(self) -> None:
        """Release the backbones and the decoder processes. They come back if they are needed."""
        self.extractor.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def load(
    model: str | Path | None = None,
    *,
    device: str | None = None,
    precision: Precision | None = None,
) -> Captioner:
    """Load the shipped model, or the one in a folder or a Hugging Face repository."""
    return Captioner(load_model(model), choose_hardware(device, precision))
