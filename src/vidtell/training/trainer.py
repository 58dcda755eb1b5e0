"""The weights, the optimiser, and one step of learning."""

import copy
import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from vidtell.data.batches import Batch, Batches
from vidtell.data.vocabulary import UNKNOWN, Vocabulary
from vidtell.data.word_classes import word_classes
from vidtell.errors import VidtellError
from vidtell.files import atomic_path
from vidtell.hardware import has_bfloat16
from vidtell.model.model import Model
from vidtell.nn.prefixes import share_prefixes
from vidtell.training.corpus import Corpus
from vidtell.training.objective import disturb, loss_terms, total_loss, word_chances
from vidtell.training.recipe import Recipe

_WARM_UP = 0.04  # of the steps
_GUIDED = {"thing": "appearance", "action": "motion", "function": "correlation"}

Row = dict[str, float]


@dataclass
class Progress:
    """What a checkpoint holds besides tensors."""

    step: int = 0
    log: list[Row] = field(default_factory=list)
    sums: Row = field(default_factory=dict)
    """The loss terms, summed over the steps since the log's last row."""


class Trainer:
    """Every step draws its randomness from the seed and its own number, so resuming is exact."""

    def __init__(self, recipe: Recipe, corpus: Corpus, device: torch.device) -> None:
        self.recipe, self.corpus = recipe, corpus
        settings = recipe.training
        vocabulary = Vocabulary.build(corpus.train.values(), settings.min_clips)
        if len(vocabulary) <= UNKNOWN + 1:
            raise VidtellError(f"no word is used by {settings.min_clips} or more training clips")
        self.progress = Progress()
        self._seed()
        self.model = Model(recipe.model, recipe.search, corpus.spec, vocabulary)
        for name, standardiser in self.model.standardisers.items():
            standardiser.fit(torch.from_numpy(corpus.means[name]))  # type: ignore[operator]
        self.model.to(device)
        self.averaged = copy.deepcopy(self.model).eval().requires_grad_(False)
        """The model that is validated and saved."""

        self._clips = list(corpus.train)
        self.batches = Batches(
            [len(captions) for captions in corpus.train.values()],
            settings.clips_per_batch,
            settings.captions_per_clip,
            recipe.seed,
        )
        self.steps = math.ceil(settings.epochs * self.batches.per_epoch)
        self._optimiser = self._make_optimiser()
        self._bfloat16 = has_bfloat16(device)
        self._guide = None
        if recipe.loss.guide and self.model.pathways:
            places = [self.model.pathways.index(_GUIDED[kind]) for kind in word_classes(vocabulary)]
            self._guide = torch.tensor(places, device=device)

    def _seed(self) -> None:
        sequence = np.random.SeedSequence([self.recipe.seed, self.progress.step])
        torch.manual_seed(int(sequence.generate_state(1)[0]))

    def _make_optimiser(self) -> torch.optim.Optimizer:
        settings = self.recipe.training
        parameters = list(self.model.parameters())
        groups = [
            {
                "params": [p for p in parameters if p.ndim > 1],
                "weight_decay": settings.weight_decay,
            },
            {"params": [p for p in parameters if p.ndim == 1], "weight_decay": 0.0},
        ]
        if settings.optimiser == "adadelta":
            return torch.optim.Adadelta(groups, settings.rate, rho=0.95, eps=1e-6, foreach=True)
        return torch.optim.AdamW(groups, settings.rate, betas=(0.9, 0.98), fused=True)

    def learn(self, batch: Batch) -> bool:
        """Take one step. If the loss is not a number, keep the weights and return False."""
        settings, done = self.recipe.training, self.progress.step
        self.progress.step += 1
        self._seed()
        terms = self._terms(batch)
        self._optimiser.zero_grad()
        total_loss(terms, self.recipe.loss, done / self.steps).backward()
        gradients = [p.grad for p in self.model.parameters() if p.grad is not None]
        norm = torch.nn.utils.get_total_norm(gradients)
        if not (norm + terms["likelihood"]).isfinite():
            return False
        if norm > settings.gradient_limit:
            torch.nn.utils.clip_grads_with_norm_(
                self.model.parameters(), settings.gradient_limit, norm
            )
        share = min((done + 1) / (_WARM_UP * self.steps), 1 - done / self.steps)
        for group in self._optimiser.param_groups:
            group["lr"] = settings.rate * (share if settings.schedule == "linear" else 1)
        self._optimiser.step()

        decay = min(settings.average, done / (done + 10))  # forget the random start quickly
        for mean, new in zip(self.averaged.parameters(), self.model.parameters(), strict=True):
            mean.lerp_(new.detach(), 1 - decay)
        for name, term in terms.items():
            self.progress.sums[name] = self.progress.sums.get(name, 0) + term.item()
        return True

    def _terms(self, batch: Batch) -> dict[str, torch.Tensor]:
        settings, model = self.recipe.training, self.model
        ids = [self._clips[clip] for clip, _ in batch]
        sentences = [
            [
                model.vocabulary.encode(self.corpus.train[id_][i], model.search.max_words)
                for i in own
            ]
            for id_, (_, own) in zip(ids, batch, strict=True)
        ]
        prefixes = share_prefixes(sentences, model.device)
        channels = [
            disturb(channel, settings.noise, settings.step_dropout)
            for channel in model.channels([self.corpus.features[id_] for id_ in ids])
        ]
        with torch.autocast(model.device.type, torch.bfloat16, enabled=self._bfloat16):
            memory = model.decoder.prepare(channels)
            readout, step = model.decoder(memory, prefixes)
            chances = word_chances(model.decoder, readout, prefixes, settings.word_sample)
        masks = [~channel.padding for channel in memory.channels]
        return loss_terms(chances, step, prefixes, masks, self._guide)

    def save(self, path: Path) -> None:
        tensors = {
            f"{part}/{name}": tensor
            for part, model in (("model", self.model), ("averaged", self.averaged))
            for name, tensor in model.state_dict().items()
        }
        for number, state in self._optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{name}": tensor for name, tensor in state.items()}
        with atomic_path(path) as temporary:
            temporary.write_bytes(save(tensors, {"progress": json.dumps(asdict(self.progress))}))

    def restore(self, path: Path) -> None:
        parts: dict[str, dict[str, torch.Tensor]] = {}
        try:
            with safe_open(path, "pt") as checkpoint:
                self.progress = Progress(**json.loads(checkpoint.metadata()["progress"]))
                for key in checkpoint.keys():  # noqa: SIM118 - it is not a dict
                    part, name = key.split("/")
                    parts.setdefault(part, {})[name] = checkpoint.get_tensor(key).clone()
        except SafetensorError as error:
            raise VidtellError(f"{path}: damaged; delete it to train from the start") from error
        self.model.load_state_dict(parts.pop("model"))
        self.averaged.load_state_dict(parts.pop("averaged"))
        state = {int(number): tensors for number, tensors in parts.items()}
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": state})
