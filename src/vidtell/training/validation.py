"""Scoring the model on the validation clips."""

from statistics import fmean

from vidtell.metrics import Cider
from vidtell.model.model import Model
from vidtell.text.vocabulary import spaced
from vidtell.training.corpus import Corpus
from vidtell.training.recipe import Reward
from vidtell.training.rewards import Rewards


class Validation:
    def __init__(self, corpus: Corpus, model: Model, reward: Reward) -> None:
        self._clips, self._features, self._model = list(corpus.validation), corpus.features, model
        references = {clip: list(map(spaced, own)) for clip, own in corpus.validation.items()}
        self._cider = Cider(references) if references else None
        styled = references and model.architecture.styles
        self._rewards = Rewards(corpus.validation, model.tokenizer, reward) if styled else None

    def __call__(self) -> dict[str, float]:
        """The brief style's CIDEr and mean selection, and the detailed style's reward."""
        if self._cider is None:
            return {}
        clips, model = self._clips, self._model
        captions = list(model.caption((self._features[clip] for clip in clips), style="brief"))
        row = {"cider": 100 * fmean(self._cider.score(clips, [spaced(c.text) for c in captions]))}
        if self._rewards:
            detailed = model.caption((self._features[clip] for clip in clips), style="detailed")
            sentences = [model.tokenizer.encode(c.text, len(c.text)) for c in detailed]
            rewards = self._rewards(clips, ["detailed"] * len(clips), sentences)
            row["detailed"] = 100 * fmean(rewards)
        words = [word for caption in captions for word in caption.words]
        for pathway in words[0].pathways:
            row[f"selected_{pathway}"] = fmean(word.pathways[pathway] for word in words)
        return row
