"""The training set as tensors: tokenised examples, and their clips' augmented features."""

from collections.abc import Sequence
from functools import cached_property

from vidtell.model.model import Model
from vidtell.nn.attention import Steps
from vidtell.nn.lexicon import Lexicon
from vidtell.options import STYLES
from vidtell.training.augmentation import augment
from vidtell.training.corpus import Corpus
from vidtell.training.examples import Example, split_by_style
from vidtell.training.pseudo_features import PseudoFeatures
from vidtell.training.recipe import Recipe
from vidtell.training.rewards import Rewards


class Dataset:
    """`lexicon` makes the pseudo-features of clips that have no video."""

    def __init__(
        self, recipe: Recipe, corpus: Corpus, model: Model, lexicon: Lexicon | None
    ) -> None:
        self._recipe, self._corpus, self._model = recipe, corpus, model
        tokenizer = model.tokenizer
        sentences = {
            clip: [tokenizer.encode(caption, model.search.max_words) for caption in captions]
            for clip, captions in corpus.train.items()
        }
        with_video = [clip for clip in corpus.train if clip in corpus.features]
        self._pseudo = None
        if lexicon and len(with_video) < len(sentences):
            statistics = self.rewards.statistics
            self._pseudo = PseudoFeatures(model, lexicon, statistics, corpus.features, with_video)
        if recipe.model.styles and len(sentences) > 1:  # CIDEr needs two clips
            self.examples = list(split_by_style(sentences, self.rewards, tokenizer.banned))
        else:
            styles = STYLES if recipe.model.styles else STYLES[1:]
            self.examples = [Example(c, s, own) for c, own in sentences.items() for s in styles]

    @cached_property
    def rewards(self) -> Rewards:
        return Rewards(self._corpus.train, self._model.tokenizer, self._recipe.reward)

    def inputs(self, clips: Sequence[str]) -> dict[str, Steps]:
        """The decoder's input for these clips, freshly augmented."""
        settings = self._recipe.training
        if self._pseudo:
            inputs = self._pseudo.collate(clips, settings.stand_ins)
        else:
            inputs = self._model.collate([self._corpus.features[clip] for clip in clips])
        for name in self._model.widths:
            inputs[name] = augment(inputs[name], settings.noise, settings.step_dropout)
        return inputs
