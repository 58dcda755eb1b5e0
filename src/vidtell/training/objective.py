"""The forward pass of a training step: from a batch to its loss terms."""

from collections.abc import Sequence

import torch
from torch import Tensor

from vidtell.errors import VidtellError
from vidtell.generation.beam_search import Constraints
from vidtell.generation.sampling import sample
from vidtell.hardware import has_bfloat16
from vidtell.model.model import Model
from vidtell.nn.attention import Steps
from vidtell.nn.prefix_tree import build_prefix_tree
from vidtell.options import STYLES
from vidtell.training.augmentation import tree_dropout
from vidtell.training.batches import Batch
from vidtell.training.dataset import Dataset
from vidtell.training.losses import policy_gradient, regularisers, target_log_probs
from vidtell.training.parallel import shard
from vidtell.training.recipe import Recipe
from vidtell.training.word_statistics import Sentence

_GUIDED = ("correlation", "appearance", "motion")  # for function words, nouns and verbs


class Objective:
    def __init__(self, recipe: Recipe, dataset: Dataset, model: Model) -> None:
        self._recipe, self._dataset, self._model = recipe, dataset, model
        self._constraints = Constraints.of(model.tokenizer, model.device)
        self._bfloat16 = has_bfloat16(model.device)
        self._guide = None
        if recipe.loss.guide and len(model.widths) > 1:
            if not {*_GUIDED} <= {*model.pathways}:
                raise VidtellError("loss.guide needs channels named appearance and motion")
            columns = torch.tensor([model.pathways.index(name) for name in _GUIDED])
            self._guide = columns[model.token_classes].to(model.device)

    def __call__(self, batch: Batch) -> dict[str, Tensor]:
        """This worker's part of each term, as a mean over the whole batch's captions."""
        recipe, model, own = self._recipe, self._model, shard()
        decoder, device, samples = model.decoder, model.device, recipe.reward.samples
        examples = [self._dataset.examples[index] for index, _ in batch]
        targets = [
            [e.sentences[i] for i in ids] for e, (_, ids) in zip(examples, batch, strict=True)
        ]
        whole = self._dataset.inputs([example.clip for example in examples])
        inputs = {name: Steps(steps.vectors[own], steps.mask[own]) for name, steps in whole.items()}
        with torch.autocast(device.type, torch.bfloat16, enabled=self._bfloat16):
            memory = decoder.encode(inputs, [STYLES.index(e.style) for e in examples[own]])
            drawn: Sequence[Sequence[Sentence]] = [()] * len(targets[own])
            if samples:
                uniforms = torch.rand(
                    len(batch), samples, model.search.max_words + 1, device=device
                )
                drawn = sample(decoder, memory, uniforms[own], self._constraints)
            captions = [[*given, *made] for given, made in zip(targets[own], drawn, strict=True)]
            tree = build_prefix_tree(captions, model.tokenizer.bos, device)
            output = decoder(memory, tree, tree_dropout(tree, len(batch), recipe.model.dropout))
            log_probs = target_log_probs(
                decoder, memory, output, tree, len(model.tokenizer), recipe.training.word_sample
            )
        flags = [index >= len(clip) - samples for clip in captions for index in range(len(clip))]
        sampled = torch.tensor(flags, device=device)
        terms = {"likelihood": -log_probs.masked_fill(sampled[tree.target_caption], 0).sum()}
        terms |= regularisers(memory, output, tree, self._guide)
        terms = {name: term / sum(map(len, targets)) for name, term in terms.items()}
        if samples:
            rows = [
                (e.clip, e.style, s)
                for e, made in zip(examples[own], drawn, strict=True)
                for s in made
            ]
            scores = self._dataset.rewards(*zip(*rows, strict=True))
            rewards = torch.from_numpy(scores).view(-1, samples).to(log_probs)
            count = len(batch) * samples
            terms["policy"] = policy_gradient(log_probs, tree, sampled, rewards) / count
            terms["reward"] = rewards.sum() / count
        return terms
