"""A pretrained model that was taught: its new head speaks only of clips like the taught ones."""

from collections.abc import Sequence
from functools import partial
from typing import Self

import torch
from torch import Tensor

from vidtell.architecture import Architecture, Search
from vidtell.backbones.spec import FeatureSpec
from vidtell.features.clip import ClipFeatures
from vidtell.hardware import Hardware
from vidtell.model.evidence import Candidate
from vidtell.model.pretrained import PretrainedModel
from vidtell.nn.router import Router
from vidtell.options import Style
from vidtell.results import Caption
from vidtell.text.subwords import Subwords


class TaughtModel(PretrainedModel):
    """Any other clip goes to `general`, the frozen model that teaching began from.

    A head that is fine-tuned on a few captions repeats them of unrelated clips, and no general
    pictures are at hand to rehearse on.
    """

    def __init__(
        self, architecture: Architecture, search: Search, features: FeatureSpec, tokenizer: Subwords
    ) -> None:
        super().__init__(architecture, search, features, tokenizer)
        words = self.make_tokenizer(tokenizer.entries[: architecture.general_words], features)
        shape = architecture.model_copy(update={"general_words": 0})
        search = search.model_copy(update={"max_words": architecture.general_tokens})
        self.general = PretrainedModel(shape, search, features, words).requires_grad_(False)
        self.router = Router(sum(self.widths.values()))
        self.general.share_networks(self)

    def on(self, hardware: Hardware) -> Self:
        self.general.share_networks(super().on(hardware))
        return self

    def embed(self, clips: Sequence[ClipFeatures]) -> Tensor:
        """The router's input."""
        inputs = self.collate(clips)
        return self.router.embed([inputs[name].mean() for name in self.widths])

    def _shortlist(
        self, candidates: list[Candidate], search: Search, style: Style
    ) -> list[Candidate]:
        return candidates[:1]  # the checker knows nothing of a user's words, and would refuse them

    @torch.inference_mode()
    def _caption(
        self, clips: Sequence[ClipFeatures], search: Search, style: Style
    ) -> list[Caption]:
        embedding, taught = self.embed(clips), partial(super()._caption, clips, search, style)
        if self.router.same_scene(embedding).item():
            return taught()
        search = self.general.search.model_copy(update={"beam": search.beam})
        captions = self.general._caption(clips, search, style)
        if not self.router(embedding).item():
            return captions
        # Of a clip that is only like a taught one, the new words must fit the frames as well.
        captions = [*taught(), *captions]
        matches = self.match(self.collate(clips), [caption.text for caption in captions])
        return [captions[int(sum(matches.values(), torch.zeros(2)).argmax())]]
