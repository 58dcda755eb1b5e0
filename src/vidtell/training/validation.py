"""Scoring the model on the validation clips."""

from collections.abc import Callable
from functools import partial
from statistics import fmean

import torch

from vidtell.metrics import Cider
from vidtell.model.model import Model
from vidtell.model.pretrained import PretrainedModel
from vidtell.nn.prefix_tree import build_prefix_tree
from vidtell.options import STYLES
from vidtell.text.vocabulary import spaced
from vidtell.training.corpus import Corpus
from vidtell.training.dataset import model_sentences
from vidtell.training.losses import target_log_probs
from vidtell.training.recipe import Reward
from vidtell.training.rewards import Rewards


def choose_validation(
    corpus: Corpus, model: Model, reward: Reward
) -> Callable[[], dict[str, float]]:
    """A pretrained decoder takes a second to write a caption, so it is judged by its loss."""
    if not corpus.validation:
        return dict
    if isinstance(model, PretrainedModel):
        return partial(_loss, corpus, model)
    return CiderValidation(corpus, model, reward)


@torch.inference_mode()
def _loss(corpus: Corpus, model: Model) -> dict[str, float]:
    """The brief style's negative log-likelihood for a caption, and its mean selection."""
    decoder, losses, selections = model.decoder, [], []
    for clip, sentences in model_sentences(model, corpus.validation).items():
        memory = decoder.encode(model.collate([corpus.features[clip]]), [STYLES.index("brief")])
        tree = build_prefix_tree([sentences], model.tokenizer.bos, model.device)
        output = decoder(memory, tree)
        log_probs = target_log_probs(decoder, memory, output, tree, len(model.tokenizer))
        losses.append(-float(log_probs.sum()) / len(sentences))
        selections.append(output.context.selection[tree.target_node])
    shares = zip(model.pathways, torch.cat(selections).mean(dim=0).tolist(), strict=False)
    return {"validation_loss": fmean(losses), **{f"selected_{n}": share for n, share in shares}}


class CiderValidation:
    def __init__(self, corpus: Corpus, model: Model, reward: Reward) -> None:
        self._clips, self._features, self._model = list(corpus.validation), corpus.features, model
        references = {clip: list(map(spaced, own)) for clip, own in corpus.validation.items()}
        self._cider = Cider(references)
        styled = model.architecture.styles
        self._rewards = Rewards(corpus.validation, model.tokenizer, reward) if styled else None

    def __call__(self) -> dict[str, float]:
        """The brief style's CIDEr and mean selection, and the detailed style's reward."""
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
