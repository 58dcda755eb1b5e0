"""A decoder with its vocabulary and its knowledge of the features that it needs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from vidtell.architecture import Architecture, Search
from vidtell.backbones.spec import FeatureSpec, has_text_tower
from vidtell.errors import VidtellError
from vidtell.features.clip import ClipFeatures
from vidtell.generation.beam_search import beam_search
from vidtell.generation.steering import Steering
from vidtell.nn.attention import Steps
from vidtell.nn.lstm import STYLES, Decoder, Memory
from vidtell.nn.prefixes import share_prefixes
from vidtell.nn.standardise import Standardiser
from vidtell.nn.word_predictor import Forecast
from vidtell.options import Style
from vidtell.results import Caption, Word
from vidtell.text.articles import mend_articles
from vidtell.text.vocabulary import END, Vocabulary, is_unspaced, to_sentence
from vidtell.text.word_classes import word_classes

_SEARCH_ROWS = 512  # clips times beams


class Model(nn.Module):
    may_double: Tensor
    kinds: Tensor

    def __init__(
        self,
        architecture: Architecture,
        search: Search,
        features: FeatureSpec,
        vocabulary: Vocabulary,
    ) -> None:
        super().__init__()
        self.architecture = architecture
        self.search = search
        self.features = {name: features[name] for name in architecture.channels(features)}
        self.vocabulary = vocabulary
        widths = {name: channel.width for name, channel in self.features.items()}
        self.standardisers = nn.ModuleDict({n: Standardiser(w) for n, w in widths.items()})
        self.worded = [name for name in widths if has_text_tower(features[name])]
        """The channels that a lexicon can cover."""
        self.decoder = Decoder(architecture, widths, len(vocabulary), self.worded)
        self.forecast = None
        if architecture.lexicon and architecture.styles:
            sizes = (sum(widths.values()), len(self.worded), architecture.embedding)
            self.forecast = Forecast(*sizes, len(vocabulary))
            kinds = [("function", "thing", "action").index(k) for k in word_classes(vocabulary)]
            self.register_buffer("kinds", torch.tensor(kinds), persistent=False)
        doubles = torch.tensor([is_unspaced(word) for word in vocabulary.words])
        self.register_buffer("may_double", doubles, persistent=False)

    @property
    def device(self) -> torch.device:
        return self.may_double.device

    @property
    def pathways(self) -> list[str]:
        """The names of the gate's choices."""
        return [*self.features, "correlation"] if self.architecture.fusion == "tddf" else []

    def channels(self, clips: Sequence[ClipFeatures]) -> list[Steps]:
        """The decoder's input: each channel padded, standardised and on the device."""
        channels = []
        for name, standardise in self.standardisers.items():
            tracks = [clip.tracks[name].vectors for clip in clips]
            lengths = np.array([len(track) for track in tracks])
            mask = np.arange(lengths.max()) < lengths[:, None]
            padded = np.zeros((*mask.shape, tracks[0].shape[1]), np.float32)
            padded[mask] = np.concatenate(tracks)
            vectors = standardise(torch.from_numpy(padded).to(self.device))
            channels.append(Steps(vectors, torch.from_numpy(mask).to(self.device)))
        return channels

    def caption(
        self, clips: Iterable[ClipFeatures], beam: int | None = None, style: Style | None = None
    ) -> Iterator[Caption]:
        """Caption any number of clips, a batch at a time. A model of one style ignores `style`."""
        if style not in (*STYLES, None):
            raise VidtellError(f"the style is {' or '.join(STYLES)}, not {style!r}")
        search = self.search
        if beam is not None:
            search = Search.check({**dict(search), "beam": beam}, "search")
        remaining = iter(clips)
        while batch := list(islice(remaining, _SEARCH_ROWS // search.beam)):
            yield from self._caption(batch, search, style or STYLES[0])

    @torch.inference_mode()
    def _caption(
        self, clips: Sequence[ClipFeatures], search: Search, style: Style
    ) -> list[Caption]:
        channels, lexicon = self.channels(clips), self.decoder.lexicon
        memory = self.decoder.prepare(channels, [STYLES.index(style)])
        if not self.forecast or not lexicon or memory.matches is None:
            found = beam_search(self.decoder, memory, search, self.may_double)
            return self.explain(clips, memory, found)

        expected = self.forecast([channel.mean() for channel in channels], memory.matches).sigmoid()
        weight, rarity = search.steering.get(style, 0), self.forecast.rarity
        steering = (
            Steering(weight * rarity * expected, lexicon.codes, self.kinds) if weight else None
        )
        found = beam_search(self.decoder, memory, search, self.may_double, steering)
        found = [mend_articles(sentence, self.vocabulary) for sentence in found]
        captions = self.explain(clips, memory, found)
        for row, sentence in enumerate(found):  # the forecast judges better than the decoder
            if len(roots := expected[row, sentence][rarity[sentence] > 0]):
                captions[row] = replace(captions[row], confidence=float(roots.log().mean().exp()))
        return captions

    @torch.inference_mode()
    def explain(
        self,
        clips: Sequence[ClipFeatures],
        memory: Memory,
        sentences: Sequence[Sequence[int]],
    ) -> list[Caption]:
        """Run the decoder along one sentence for each clip, and record why each word came."""
        prefixes = share_prefixes([[[*sentence, END]] for sentence in sentences], self.device)
        readout, step = self.decoder(memory, prefixes)
        logits = self.decoder.logits(memory, readout)
        nodes = prefixes.token_node
        chances = logits.log_softmax(dim=1)[nodes, prefixes.token_word].cpu().numpy()
        selection = step.selection[nodes].tolist()
        attention = [weights[nodes].tolist() for weights in step.attention]

        captions, first = [], 0
        for clip, sentence in zip(clips, sentences, strict=True):
            times = self._attended_times(clip)
            words = tuple(
                Word(
                    self.vocabulary.words[number],
                    float(np.exp(chances[token])),
                    dict(zip(self.pathways, selection[token], strict=True)),
                    {
                        name: tuple(weights[token][: len(times[name])])
                        for name, weights in zip(times, attention, strict=True)
                    },
                )
                for token, number in enumerate(sentence, first)
            )
            confidence = float(np.exp(chances[first : first + len(words) + 1].mean()))
            text = to_sentence([word.text for word in words])
            captions.append(
                Caption(text, words, confidence, clip.start, clip.end, times, clip.warning)
            )
            first += len(words) + 1
        return captions

    def _attended_times(self, clip: ClipFeatures) -> dict[str, tuple[float, ...]]:
        times = {name: tuple(clip.tracks[name].times.tolist()) for name in self.features}
        if self.architecture.fusion == "ta":
            return {"joint": max(times.values(), key=len)}
        return {} if self.architecture.fusion == "mean-pool" else times
