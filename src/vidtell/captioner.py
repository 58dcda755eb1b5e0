"""The Python API: a model joined to its backbones."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Self, cast

from vidtell.errors import VideoError
from vidtell.features.clip import ClipFeatures
from vidtell.features.extractor import Extractor, OnProgress, VideoFeatures
from vidtell.hardware import Hardware, choose_hardware
from vidtell.model.folder import load_model
from vidtell.model.model import Model
from vidtell.options import AnyPath, Precision, Style
from vidtell.results import Caption, Description
from vidtell.video.isolation import start_reader


class Captioner:
    """Captions video files. `vidtell.load` makes one. Several threads may share it."""

    def __init__(self, model: Model, hardware: Hardware) -> None:
        self.model = model.on(hardware)
        self.extractor = Extractor(model.features, hardware)

    def caption(
        self, video: AnyPath, *, beam: int | None = None, style: Style | None = None
    ) -> Caption:
        """One sentence for the whole video. Raises `VideoError` if it cannot be read."""
        return self.describe(video, scenes=False, beam=beam, style=style).captions[0]

    def caption_many(
        self, videos: Iterable[AnyPath], *, beam: int | None = None, style: Style | None = None
    ) -> Iterator[Caption | VideoError]:
        """Yield each video's caption as it is ready, in order, or its error if it is unreadable."""
        for result in self.describe_many(videos, scenes=False, beam=beam, style=style):
            yield result if isinstance(result, VideoError) else result.captions[0]

    def describe(
        self,
        video: AnyPath,
        *,
        scenes: bool | None = None,
        beam: int | None = None,
        style: Style | None = None,
        progress: OnProgress | None = None,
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
        videos: Iterable[AnyPath],
        *,
        scenes: bool | None = None,
        beam: int | None = None,
        style: Style | None = None,
        progress: OnProgress | None = None,
    ) -> Iterator[Description | VideoError]:
        """Yield each video's description as it is ready, in order, or its error."""
        if isinstance(videos, str):
            raise TypeError("this takes a list of videos; use caption or describe for one")
        paths, report = map(Path, videos), progress or (lambda *_: None)
        for video in self.extractor.extract_videos(paths, scenes, report):
            yield self._describe(video, beam, style)

    def _describe(
        self, video: VideoFeatures, beam: int | None, style: Style | None
    ) -> Description | VideoError:
        captions: list[Caption] = []
        for batch in video.batches:
            if isinstance(batch[-1], VideoError):
                return batch[-1]
            captions += self.model.caption(cast(list[ClipFeatures], batch), beam, style)
        named = (replace(caption, video=video.path) for caption in captions)
        return Description(join_repeats(named), video.split)

    def warm_up(self) -> None:
        """Load the backbones now, in place of when the first readable video needs them."""
        self.extractor.warm_up()
        self.model.warm_up()

    def close(self) -> None:
        """Release the backbones and the reader processes. They come back if they are needed."""
        self.extractor.close()
        self.model.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def join_repeats(captions: Iterable[Caption]) -> tuple[Caption, ...]:
    """Neighbours with the same words become one caption, explained by the longest of them."""
    joined = []
    for _, repeats in groupby(captions, key=lambda caption: caption.text):
        run = list(repeats)
        longest = max(run, key=lambda caption: caption.end - caption.start)
        first, last = run[0], run[-1]
        joined.append(replace(longest, start=first.start, end=last.end, warning=last.warning))
    return tuple(joined)


def load(
    model: AnyPath | None = None,
    *,
    device: str | None = None,
    precision: Precision | None = None,
) -> Captioner:
    """Load the default model, "fast", or the one in a folder or a Hugging Face repository."""
    start_reader()
    return Captioner(load_model(model), choose_hardware(device, precision))
