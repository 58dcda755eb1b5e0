"""The optimiser, one training step, and checkpoints."""

import copy
import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from vidtell import workers
from vidtell.errors import VidtellError
from vidtell.files import atomic_path
from vidtell.model.model import Model
from vidtell.model.weights import load_tensors, stored_tensors
from vidtell.nn.lexicon import Lexicon
from vidtell.progress import Reporter
from vidtell.training.batches import Batch, Batches
from vidtell.training.corpus import Corpus
from vidtell.training.dataset import Dataset
from vidtell.training.losses import total_loss
from vidtell.training.objective import Objective
from vidtell.training.parallel import all_reduce
from vidtell.training.recipe import Recipe
from vidtell.training.word_predictor import fit_word_predictor

_WARM_UP = 0.04  # of the steps
_STYLE_LR_SCALE = 10  # one bias must outweigh layers with hundreds of inputs

LogEntry = dict[str, float]


@dataclass
class TrainState:
    """What a checkpoint holds besides tensors."""

    step: int = 0
    log: list[LogEntry] = field(default_factory=list)
    sums: LogEntry = field(default_factory=dict)
    """The loss terms, summed over the steps since the log's last row."""


def seed_step(seed: int, step: int) -> None:
    """Step 0 makes the starting weights."""
    torch.manual_seed(int(np.random.SeedSequence([seed, step]).generate_state(1)[0]))


class Trainer:
    """Every step draws its randomness from the seed and its own number, so resuming is exact."""

    def __init__(
        self, recipe: Recipe, corpus: Corpus, model: Model, lexicon: Lexicon | None
    ) -> None:
        self.recipe, self.corpus, self.model = recipe, corpus, model
        settings = recipe.training
        self.state = TrainState()
        self.averaged = copy.deepcopy(model).eval().requires_grad_(False)
        """The moving average of the weights, which is validated and saved."""
        self.dataset = Dataset(recipe, corpus, model, lexicon)
        self._objective = Objective(recipe, self.dataset, model)
        self.batches = Batches(
            [len(example.sentences) for example in self.dataset.examples],
            settings.clips_per_batch,
            settings.captions_per_clip,
            recipe.seed,
        )
        if self.batches.smallest < workers.current().count:
            raise VidtellError(
                f"a batch of {self.batches.smallest} clips is too small to shard; "
                "use fewer workers, or raise training.clips_per_batch"
            )
        self.steps = math.ceil(settings.epochs * self.batches.per_epoch)
        self._optimiser = self._make_optimiser()

    def _make_optimiser(self) -> torch.optim.Optimizer:
        settings = self.recipe.training
        layers = (module for module in self.model.modules() if isinstance(module, torch.nn.Linear))
        wide = settings.wide_layer or math.inf
        scales: dict[torch.Tensor, float] = {
            layer.weight: min(1, wide / layer.in_features) for layer in layers
        }
        if self.model.decoder.styles is not None:
            scales[self.model.decoder.styles] = _STYLE_LR_SCALE
        parameters = sorted(
            self.model.decoder.parameters(), key=lambda parameter: parameter.ndim == 1
        )
        groups = [
            {
                "params": [parameter],
                "weight_decay": settings.weight_decay if parameter.ndim > 1 else 0.0,
                "lr_scale": scales.get(parameter, 1),
            }
            for parameter in parameters
        ]
        if settings.optimiser == "adadelta":
            return torch.optim.Adadelta(groups, settings.rate, rho=0.95, eps=1e-6, foreach=True)
        return torch.optim.AdamW(groups, settings.rate, betas=(0.9, 0.98), fused=True)

    def fit_word_predictor(self, report: Reporter) -> None:
        """Call it before the first step."""
        predictor, lexicon = self.model.word_predictor, self.model.decoder.lexicon
        if predictor and lexicon and (epochs := self.recipe.training.forecast_epochs):
            seed_step(self.recipe.seed, 0)
            clips = list(self.corpus.train)
            fit_word_predictor(predictor, lexicon, self.dataset, clips, epochs, report)
            self.averaged.load_state_dict(self.model.state_dict())

    def step(self, batch: Batch) -> bool:
        """Take one step. If the loss is not a number, keep the weights and return False."""
        settings, done = self.recipe.training, self.state.step
        self.state.step += 1
        seed_step(self.recipe.seed, self.state.step)
        terms = self._objective(batch)
        self._optimiser.zero_grad()
        total_loss(terms, self.recipe, done / self.steps).backward()
        gradients = [p.grad for p in self.model.parameters() if p.grad is not None]
        terms = {name: term.detach().float() for name, term in terms.items()}
        all_reduce([*gradients, *terms.values()])
        norm = torch.nn.utils.get_total_norm(gradients)
        if not (norm + terms["likelihood"]).isfinite():
            return False
        if norm > settings.gradient_limit:
            torch.nn.utils.clip_grads_with_norm_(
                self.model.parameters(), settings.gradient_limit, norm
            )
        factor = min((done + 1) / (_WARM_UP * self.steps), 1 - done / self.steps)
        rate = settings.rate * (factor if settings.schedule == "linear" else 1)
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["lr_scale"]
        self._optimiser.step()

        decay = min(settings.average, done / (done + 10))  # forget the random start quickly
        means = self.averaged.decoder.parameters()
        for mean, new in zip(means, self.model.decoder.parameters(), strict=True):
            mean.lerp_(new.detach(), 1 - decay)
        for name, term in terms.items():
            self.state.sums[name] = self.state.sums.get(name, 0) + term.item()
        return True

    def save(self, path: Path) -> None:
        tensors = {
            f"{part}/{name}": tensor
            for part, model in (("model", self.model), ("averaged", self.averaged))
            for name, tensor in stored_tensors(model).items()
        }
        for index, moments in self._optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": tensor for name, tensor in moments.items()}
        with atomic_path(path) as temporary:
            temporary.write_bytes(save(tensors, {"progress": json.dumps(asdict(self.state))}))

    def restore(self, path: Path) -> None:
        parts: dict[str, dict[str, torch.Tensor]] = {}
        try:
            with safe_open(path, "pt") as checkpoint:
                self.state = TrainState(**json.loads(checkpoint.metadata()["progress"]))
                for key in checkpoint.keys():  # noqa: SIM118 - it is not a dict
                    part, name = key.split("/")
                    parts.setdefault(part, {})[name] = checkpoint.get_tensor(key).clone()
        except SafetensorError as error:
            raise VidtellError(f"{path}: damaged; delete it to train from the start") from error
        load_tensors(self.model, parts.pop("model"))
        load_tensors(self.averaged, parts.pop("averaged"))
        state = {int(index): tensors for index, tensors in parts.items()}
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": state})
