"""The Python API: a model joined to its backbones."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from vidtell.errors import VideoError
from vidtell.features.extractor import Extractor, Source
from vidtell.hardware import Hardware, choose_hardware
from vidtell.model.folder import load_model
from vidtell.model.model import Model
from vidtell.options import Precision
from vidtell.results import Caption


class Captioner:
    """Captions video files. `vidtell.load` makes one."""

    def __init__(self, model: Model, hardware: Hardware) -> None:
        self.model = model.to(hardware.device)
        self.extractor = Extractor(model.features, hardware)

    def caption(self, video: str | os.PathLike[str], *, beam: int | None = None) -> Caption:
        """Describe one video. Raises `VideoError` if it cannot be read."""
        (result,) = self.caption_many([video], beam=beam)
        if isinstance(result, VideoError):
            raise result
        return result

    def caption_many(
        self, videos: Iterable[str | os.PathLike[str]], *, beam: int | None = None
    ) -> Iterator[Caption | VideoError]:
        """Yield each video's caption as it is ready, in order, or its error if it is unreadable."""
        if isinstance(videos, str):
            raise TypeError("caption_many takes a list of videos; use caption for one")
        for clip in self.extractor.extract(Source(Path(video)) for video in videos):
            yield clip if isinstance(clip, VideoError) else next(self.model.caption([clip], beam))


def load(
    model: str | Path | None = None,
    *,
    device: str | None = None,
    precision: Precision | None = None,
) -> Captioner:
    """Load the shipped model, or the one in a folder or a Hugging Face repository."""
    return Captioner(load_model(model), choose_hardware(device, precision))
