"""A model whose decoder is pretrained. It draws several captions, and says the best supported."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import cycle, islice
from typing import Self

import torch
from torch import Tensor

from vidtell.architecture import Architecture, Search
from vidtell.backbones.language_model import LanguageModel
from vidtell.backbones.spec import KEYFRAME, SMOLVLM, FeatureSpec, require_features
from vidtell.backbones.text_towers import load_text_encoder
from vidtell.backbones.tokenizer_files import tokenizer_file
from vidtell.features.clip import ClipFeatures
from vidtell.generation.beam_search import Constraints
from vidtell.generation.candidates import draw_candidates
from vidtell.generation.hedging import Hedge
from vidtell.hardware import Hardware, choose_hardware
from vidtell.model.attribution import annotate
from vidtell.model.cards import CARD, read_out
from vidtell.model.evidence import VOICES, Candidate, add_matches, gather_evidence, weigh
from vidtell.model.model import Model
from vidtell.nn.attention import Steps
from vidtell.nn.prefix_cache import PrefixCache
from vidtell.nn.pretrained import PretrainedDecoder
from vidtell.options import Style
from vidtell.results import Caption
from vidtell.text.subwords import Subwords
from vidtell.text.vocabulary import split_words

_TEMPERATURE = 0.7
_SURE_OF_CARD = -0.7  # the log-probability above which a blank or a card is named unchecked
_LEGIBLE = 0.3  # the least probability of a quotation that is given
_LOADING = threading.Lock()


class PretrainedModel(Model):
    """Without a `Search.checker` it has nothing to weigh candidates by, and uses beam search."""

    decoder_class = PretrainedDecoder
    search_rows = 1  # a clip at a time, so that no caption depends on its batch
    decoder: PretrainedDecoder
    tokenizer: Subwords

    def __init__(
        self, architecture: Architecture, search: Search, features: FeatureSpec, tokenizer: Subwords
    ) -> None:
        require_features({KEYFRAME: SMOLVLM}, "the pretrained decoder", features, "this run")
        taught = {word.lower() for word in tokenizer.entries}
        banned = {word.lower() for word in search.banned_words} - taught
        tokenizer.ban(banned)
        super().__init__(architecture, search, features, tokenizer)
        self._banned = banned
        self.features[KEYFRAME] = features[KEYFRAME]
        self.word_predictor = None
        self._place_networks(choose_hardware("cpu"))

    @staticmethod
    def make_tokenizer(words: Sequence[str], features: FeatureSpec) -> Subwords:
        return Subwords(tokenizer_file(SMOLVLM, features.values()), words)

    def on(self, hardware: Hardware) -> Self:
        self._place_networks(hardware)
        return super().on(hardware)

    def _place_networks(self, hardware: Hardware) -> None:
        self.decoder.language_model = LanguageModel(hardware)
        self._text_encoder = cache(partial(load_text_encoder, hardware=hardware))

    def share_networks(self, other: "PretrainedModel") -> None:
        """Use another model's frozen networks, so that they are loaded once."""
        self.decoder.language_model = other.decoder.language_model
        self._text_encoder = other._text_encoder

    def warm_up(self) -> None:
        with _LOADING:
            self.decoder.language_model.warm_up()
            for name in self.text_channels if self.search.checker else ():
                self._text_encoder(self.features[name])

    def close(self) -> None:
        self.decoder.language_model.close()
        self._text_encoder.cache_clear()

    def collate(self, clips: Sequence[ClipFeatures]) -> dict[str, Steps]:
        frames = torch.stack([torch.from_numpy(clip.tracks[KEYFRAME].vectors) for clip in clips])
        mask = torch.ones(frames.shape[:2], dtype=torch.bool, device=self.device)
        return super().collate(clips) | {KEYFRAME: Steps(frames.to(self.device).float(), mask)}

    @torch.inference_mode()
    def candidates(
        self, inputs: Mapping[str, Steps], prefixes: PrefixCache, search: Search, style: Style
    ) -> list[Candidate]:
        """One clip's candidates, from `search.beam` draws. The first is `style`'s greedy one."""
        voices = [*VOICES]
        greedy = sorted(range(len(voices)), key=lambda row: voices[row] != style)
        rows = torch.tensor([*greedy, *islice(cycle(range(len(voices))), search.beam)])
        temperatures = _TEMPERATURE * (torch.arange(len(rows)) >= len(voices))
        memory = self.decoder.encode_voices(inputs, prefixes, [*VOICES.values()])
        draws = draw_candidates(
            self.decoder,
            memory,
            rows[: search.beam].to(self.device),
            temperatures[: search.beam].to(self.device),
            Constraints.of(self.tokenizer, self.device),
            Hedge(self.tokenizer, self.device),
            search.max_words,
        )
        found = gather_evidence(self.decoder, self.tokenizer, memory, draws)
        # Some banned words are of several tokens.
        return [c for c in found if self._banned.isdisjoint(split_words(c.text.lower()))] or found

    def match(self, inputs: Mapping[str, Steps], texts: Sequence[str]) -> dict[str, Tensor]:
        """For each channel with a text tower, the sentences' dot products with its mean."""
        plain = [text.lower().rstrip(".") for text in texts]
        vectors = {n: self._text_encoder(self.features[n])(plain) for n in self.text_channels}
        return {n: torch.from_numpy(own) @ inputs[n].mean()[0].cpu() for n, own in vectors.items()}

    def _shortlist(
        self, candidates: list[Candidate], search: Search, style: Style
    ) -> list[Candidate]:
        """The few that are worth a pass through the text towers."""
        first = candidates[0]
        if CARD.fullmatch(first.text) and first.evidence[f"{style}_sum"] > _SURE_OF_CARD:
            return [first]
        assert search.checker
        weights = search.checker.shortlist[style]
        ranked = sorted(candidates, key=lambda candidate: -weigh(weights, candidate.evidence))
        return ranked[: search.checker.finalists]

    @torch.inference_mode()
    def _caption(
        self, clips: Sequence[ClipFeatures], search: Search, style: Style
    ) -> list[Caption]:
        self.warm_up()
        if not (checker := search.checker):
            return super()._caption(clips, search, style)
        inputs = self.collate(clips)
        prefixes = self.decoder.new_cache(inputs[KEYFRAME].vectors[0, 0])
        finalists = self._shortlist(self.candidates(inputs, prefixes, search, style), search, style)
        add_matches(finalists, partial(self.match, inputs))
        best = max(finalists, key=lambda c: weigh(checker.choice[style], c.evidence))
        tokens, voice = best.tokens, VOICES[style]
        confidence = float(torch.tensor(weigh(checker.confidence, best.evidence)).sigmoid())
        if (card := CARD.fullmatch(best.text)) and card["written"]:
            quoted, probability = read_out(card["written"], prefixes, self.tokenizer)
            if probability >= _LEGIBLE:
                tokens, voice, confidence = quoted, VOICES["base"], probability
        memory = self.decoder.encode_voices(inputs, prefixes, [voice])
        (caption,) = annotate(self.decoder, self.tokenizer, memory, [*self.widths], clips, [tokens])
        return [replace(caption, confidence=confidence)]
