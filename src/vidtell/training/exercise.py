"""From a batch to its loss terms: the captions' likelihood, and the reward of the model's own."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from vidtell.generation.sampling import draw
from vidtell.hardware import has_bfloat16
from vidtell.model.model import Model
from vidtell.nn.attention import Steps
from vidtell.nn.lexicon import Lexicon
from vidtell.nn.lstm import STYLES
from vidtell.nn.prefixes import Prefixes, share_prefixes
from vidtell.text.word_classes import word_classes
from vidtell.training.batches import Batch
from vidtell.training.corpus import Corpus
from vidtell.training.evidence import Evidence, Sentence
from vidtell.training.lessons import Lesson, plain_lessons, styled_lessons
from vidtell.training.objective import disturb, loss_terms, word_chances
from vidtell.training.parallel import own_share
from vidtell.training.recipe import Recipe
from vidtell.training.rewards import Rewards
from vidtell.training.stand_ins import StandIns

_GUIDED = {"thing": "appearance", "action": "motion", "function": "correlation"}
_DROPOUT_MASKS = 211  # a prime, so that clips and depths spread over them


class Exercise:
    def __init__(
        self, recipe: Recipe, corpus: Corpus, model: Model, lexicon: Lexicon | None
    ) -> None:
        self._recipe, self._corpus, self._model = recipe, corpus, model
        vocabulary = model.vocabulary
        sentences = {
            clip: [vocabulary.encode(caption, model.search.max_words) for caption in captions]
            for clip, captions in corpus.train.items()
        }
        seen = [clip for clip in corpus.train if clip in corpus.features]
        self._stand_ins = None
        if lexicon and len(seen) < len(sentences):
            self._stand_ins = StandIns(model, lexicon, self.evidence, corpus.features, seen)
        if recipe.model.styles and len(sentences) > 1:  # CIDEr needs two clips
            self.lessons = list(styled_lessons(sentences, self.evidence, self._rewards))
        else:
            self.lessons = plain_lessons(sentences, STYLES if recipe.model.styles else ["brief"])
        self._bfloat16 = has_bfloat16(model.device)
        self._guide = None
        if recipe.loss.guide and model.pathways:
            places = [model.pathways.index(_GUIDED[kind]) for kind in word_classes(vocabulary)]
            self._guide = torch.tensor(places, device=model.device)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self._corpus.train, self._model.vocabulary)

    @cached_property
    def _rewards(self) -> Rewards:
        vocabulary = self._model.vocabulary
        return Rewards(self._corpus.train, vocabulary, self.evidence, self._recipe.reward)

    def terms(self, batch: Batch) -> dict[str, Tensor]:
        """This worker's part of each term."""
        device, decoder, own = self._model.device, self._model.decoder, own_share()
        lessons = [self.lessons[number] for number, _ in batch]
        taught = [[self.lessons[number].sentences[i] for i in picks] for number, picks in batch]
        whole = self.channels([lesson.clip for lesson in lessons])
        channels = [Steps(channel.vectors[own], channel.mask[own]) for channel in whole]
        samples = self._recipe.reward.samples
        with torch.autocast(device.type, torch.bfloat16, enabled=self._bfloat16):
            memory = decoder.prepare(channels, [STYLES.index(one.style) for one in lessons[own]])
            drawn: Sequence[Sequence[Sentence]] = [()] * len(taught[own])
            if samples:
                shape = (len(batch), samples, self._model.search.max_words + 1)
                drawn = draw(decoder, memory, torch.rand(shape, device=device)[own])
            both = [[*given, *made] for given, made in zip(taught[own], drawn, strict=True)]
            prefixes = share_prefixes(both, device)
            readout, step = decoder(memory, prefixes, self._dropout(prefixes, len(batch)))
            chances = word_chances(
                decoder, memory, readout, prefixes, self._recipe.training.word_sample
            )
        masks = [~channel.padding for channel in memory.channels]
        captions = sum(map(len, taught))
        if not samples:
            return loss_terms(chances, step, prefixes, masks, captions, self._guide)

        places = [place >= len(some) - samples for some in both for place in range(len(some))]
        sampled = torch.tensor(places, device=device)
        given = chances.masked_fill(sampled[prefixes.token_caption], 0)
        terms = loss_terms(given, step, prefixes, masks, captions, self._guide)
        rewards = self._score(lessons[own], drawn).to(chances)
        # Self-critical: a sentence is worth what it earns above the others for its clip.
        worth = chances.new_zeros(len(sampled))
        worth[sampled] = (rewards - rewards.mean(dim=1, keepdim=True)).flatten()
        terms["policy"] = -(worth[prefixes.token_caption] * chances).sum() / (len(batch) * samples)
        terms["reward"] = rewards.sum() / (len(batch) * samples)
        return terms

    def channels(self, clips: Sequence[str]) -> list[Steps]:
        """The clips' features or stand-ins, disturbed."""
        settings = self._recipe.training
        if self._stand_ins:
            channels = self._stand_ins.channels(clips, settings.stand_ins)
        else:
            channels = self._model.channels([self._corpus.features[clip] for clip in clips])
        return [disturb(channel, settings.noise, settings.step_dropout) for channel in channels]

    def _dropout(self, prefixes: Prefixes, clips: int) -> list[Tensor]:
        """Each node takes one of a few masks, by its depth and its clip's place in the batch."""
        keep, layer = 1 - self._recipe.model.dropout, self._model.decoder.readout
        if keep == 1:
            return []
        device = self._model.device
        depths = torch.repeat_interleave(torch.tensor(prefixes.levels)).to(device)
        places = torch.arange(clips, device=device)[own_share()][prefixes.clip]
        picks = (depths * clips + places) % _DROPOUT_MASKS
        return [
            ((torch.rand(_DROPOUT_MASKS, width, device=device) < keep) / keep)[picks]
            for width in (layer.in_features, layer.out_features)
        ]

    def _score(self, lessons: Sequence[Lesson], drawn: Sequence[Sequence[Sentence]]) -> Tensor:
        """Clips x samples."""
        rows = [
            (lesson.clip, lesson.style, sentence)
            for lesson, sentences in zip(lessons, drawn, strict=True)
            for sentence in sentences
        ]
        return torch.from_numpy(self._rewards(*zip(*rows, strict=True))).view(len(drawn), -1)
