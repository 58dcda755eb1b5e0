"""A decoder with its tokenizer and the specification of the features that it reads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import ClassVar, Self, get_args

import numpy as np
import torch
from torch import Tensor, nn

from vidtell.architecture import Architecture, Search
from vidtell.backbones.registry import has_text_tower
from vidtell.backbones.spec import FeatureSpec
from vidtell.batching import batched
from vidtell.errors import VidtellError
from vidtell.features.clip import ClipFeatures
from vidtell.generation.beam_search import Constraints, beam_search
from vidtell.generation.decoder import Decoder
from vidtell.generation.fluency import Fluency, Trigrams
from vidtell.generation.steering import Steering
from vidtell.hardware import Hardware
from vidtell.model.attribution import annotate
from vidtell.nn.attention import Steps
from vidtell.nn.lstm import LSTMDecoder
from vidtell.nn.registry import get_system
from vidtell.nn.standardise import Standardiser
from vidtell.nn.word_predictor import WordPredictor
from vidtell.options import STYLES, Style
from vidtell.results import Caption
from vidtell.text.articles import mend_articles
from vidtell.text.tokenizer import Tokenizer
from vidtell.text.vocabulary import Vocabulary
from vidtell.text.word_classes import WordClass, word_classes


class Model(nn.Module):
    """The paper's model. A subclass can give it another decoder, and another tokenizer."""

    decoder_class: ClassVar[Callable[..., Decoder]] = LSTMDecoder
    """Built from the architecture, each channel's width, the tokenizer and the text channels."""
    search_rows: ClassVar[int] = 512
    """Clips times beams in one search."""

    def __init__(
        self,
        architecture: Architecture,
        search: Search,
        features: FeatureSpec,
        tokenizer: Tokenizer,
    ) -> None:
        super().__init__()
        self.architecture, self.search, self.tokenizer = architecture, search, tokenizer
        self.features = {n: features[n] for n in get_system(architecture.fusion).select(features)}
        self.widths = {name: channel.width for name, channel in self.features.items()}
        self.text_channels = [name for name in self.widths if has_text_tower(features[name])]
        self.standardisers = nn.ModuleDict({n: Standardiser(w) for n, w in self.widths.items()})
        self.decoder = type(self).decoder_class(
            architecture, self.widths, tokenizer, self.text_channels
        )
        self.trigrams: Trigrams = np.zeros((0, 3), np.int32)
        """Of the training captions, if `search.fluency` needs them."""
        self.word_predictor = None
        if architecture.lexicon and architecture.styles:
            sizes = (sum(self.widths.values()), len(self.text_channels), architecture.embedding)
            self.word_predictor = WordPredictor(*sizes, len(tokenizer))

    @staticmethod
    def make_tokenizer(words: Sequence[str], features: FeatureSpec) -> Tokenizer:
        return Vocabulary(words)

    def on(self, hardware: Hardware) -> Self:
        """Move to the device, and have any frozen networks run there."""
        return self.to(hardware.device)

    def warm_up(self) -> None:
        """Load any frozen networks now."""

    def close(self) -> None:
        """Release any frozen networks. They come back if they are needed."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def pathways(self) -> list[str]:
        """The names of the columns of a gate's selection."""
        return [*self.widths, "correlation"]

    @cached_property
    def token_classes(self) -> Tensor:
        """(vocabulary,) indices into `WordClass`."""
        return torch.tensor([get_args(WordClass).index(c) for c in word_classes(self.tokenizer)])

    @cached_property
    def _fluency(self) -> Fluency | None:
        return Fluency(self.trigrams, self.tokenizer) if self.search.fluency else None

    def token_tables(self) -> list[Tensor]:
        """Every parameter and buffer that has a row for each token."""
        tables = self.decoder.token_tables()
        if lexicon := self.decoder.lexicon:
            tables.append(lexicon.codes)
        if predictor := self.word_predictor:
            tables += [predictor.vectors, predictor.word_bias, predictor.idf]
        return tables

    def collate(self, clips: Sequence[ClipFeatures]) -> dict[str, Steps]:
        """The decoder's input: each channel padded, standardised and on the device."""
        inputs, device = {}, self.device
        for name, standardise in self.standardisers.items():
            tracks = [clip.tracks[name].vectors for clip in clips]
            lengths = np.array([len(track) for track in tracks])
            mask = np.arange(lengths.max()) < lengths[:, None]
            padded = np.zeros((*mask.shape, tracks[0].shape[1]), np.float32)
            padded[mask] = np.concatenate(tracks)
            vectors = standardise(torch.from_numpy(padded).to(device))
            inputs[name] = Steps(vectors, torch.from_numpy(mask).to(device))
        return inputs

    def caption(
        self, clips: Iterable[ClipFeatures], beam: int | None = None, style: Style | None = None
    ) -> Iterator[Caption]:
        """Caption any number of clips, a batch at a time. A model of one style ignores `style`."""
        if style not in (*STYLES, None):
            raise VidtellError(f"the style is {' or '.join(STYLES)}, not {style!r}")
        search = self.search
        if beam is not None:
            search = Search.check({**dict(search), "beam": beam}, "search")
        for batch in batched(clips, max(self.search_rows // search.beam, 1)):
            yield from self._caption(batch, search, style or STYLES[0])

    @torch.inference_mode()
    def _caption(
        self, clips: Sequence[ClipFeatures], search: Search, style: Style
    ) -> list[Caption]:
        inputs, decoder, predictor = self.collate(clips), self.decoder, self.word_predictor
        memory = decoder.encode(inputs, [STYLES.index(style)])
        constraints = Constraints.of(self.tokenizer, self.device)
        find = partial(beam_search, decoder, memory, len(clips), search, constraints)
        if not predictor or not decoder.lexicon:
            sentences = find(None, self._fluency)
            return annotate(decoder, self.tokenizer, memory, list(self.widths), clips, sentences)

        predicted = predictor([steps.mean() for steps in inputs.values()], memory.matches).sigmoid()
        steering = None
        if weight := search.steering.get(style):
            classes = self.token_classes.to(self.device)
            steering = Steering(weight * predictor.idf * predicted, decoder.lexicon.codes, classes)
        sentences = find(steering, self._fluency)
        sentences = [mend_articles(sentence, self.tokenizer) for sentence in sentences]
        captions = annotate(decoder, self.tokenizer, memory, list(self.widths), clips, sentences)
        for row, sentence in enumerate(sentences):  # the predictor ranks better than the decoder
            if len(content := predicted[row, sentence][predictor.idf[sentence] > 0]):
                captions[row] = replace(captions[row], confidence=float(content.log().mean().exp()))
        return captions
