"""The training set as tensors: tokenised examples, and their clips' augmented features."""

from collections.abc import Sequence
from functools import cached_property

from vidtell.model.model import Model
from vidtell.model.pretrained import PretrainedModel
from vidtell.nn.attention import Steps
from vidtell.nn.lexicon import Lexicon
from vidtell.options import STYLES
from vidtell.text.vocabulary import split_words
from vidtell.training.augmentation import augment
from vidtell.training.corpus import Corpus
from vidtell.training.examples import Example, split_by_style
from vidtell.training.pseudo_features import PseudoFeatures
from vidtell.training.recipe import Recipe
from vidtell.training.rewards import Rewards
from vidtell.training.word_statistics import References


def model_sentences(
    model: Model, references: References, drop_words: Sequence[str] = ()
) -> dict[str, list[list[int]]]:
    """Each clip's tokenised captions.

    A pretrained decoder has no unknown word to stand for a dropped one, so those captions go.
    """
    dropped = {word.lower() for word in drop_words} if isinstance(model, PretrainedModel) else set()
    sentences = {
        clip: [
            model.tokenizer.encode(caption, model.search.max_words)
            for caption in captions
            if not dropped or dropped.isdisjoint(split_words(caption.lower()))
        ]
        for clip, captions in references.items()
    }
    return {clip: own for clip, own in sentences.items() if own}


class Dataset:
    """`lexicon` makes the pseudo-features of clips that have no video."""

    def __init__(
        self, recipe: Recipe, corpus: Corpus, model: Model, lexicon: Lexicon | None
    ) -> None:
        self._recipe, self._corpus, self._model = recipe, corpus, model
        references = corpus.train
        if not lexicon or isinstance(model, PretrainedModel):  # text alone gave only its words
            references = {clip: own for clip, own in references.items() if clip in corpus.features}
        sentences = model_sentences(model, references, recipe.training.drop_words)
        with_video = [clip for clip in sentences if clip in corpus.features]
        self.sentences = sentences
        self._pseudo = None
        if lexicon and len(with_video) < len(sentences):
            statistics = self.rewards.statistics
            self._pseudo = PseudoFeatures(model, lexicon, statistics, corpus.features, with_video)
        if recipe.model.styles and len(sentences) > 1:  # CIDEr needs two clips
            self.examples = list(split_by_style(sentences, self.rewards, {*model.tokenizer.banned}))
        else:
            styles = STYLES if recipe.model.styles else STYLES[1:]
            self.examples = [Example(c, s, own) for c, own in sentences.items() for s in styles]
        self.examples = [
            e for e in self.examples if e.style == "brief" or e.clip not in corpus.brief_only
        ]

    @cached_property
    def rewards(self) -> Rewards:
        return Rewards(
            {clip: self._corpus.train[clip] for clip in self.sentences},
            self._model.tokenizer,
            self._recipe.reward,
        )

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
