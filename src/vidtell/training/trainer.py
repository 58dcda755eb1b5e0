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

from vidtell import workers
from vidtell.errors import VidtellError
from vidtell.files import atomic_path
from vidtell.model.model import Model
from vidtell.nn.lexicon import Lexicon
from vidtell.progress import Reporter
from vidtell.training.batches import Batch, Batches
from vidtell.training.corpus import Corpus
from vidtell.training.exercise import Exercise
from vidtell.training.forecasting import fit_forecast
from vidtell.training.objective import total_loss
from vidtell.training.parallel import add_up
from vidtell.training.recipe import Recipe

_WARM_UP = 0.04  # of the steps
_STYLE_PACE = 10  # one bias must outweigh layers with hundreds of inputs

Row = dict[str, float]


@dataclass
class Progress:
    """What a checkpoint holds besides tensors."""

    step: int = 0
    log: list[Row] = field(default_factory=list)
    sums: Row = field(default_factory=dict)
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
        self.progress = Progress()
        self.averaged = copy.deepcopy(model).eval().requires_grad_(False)
        """The model that is validated and saved."""
        self._exercise = Exercise(recipe, corpus, model, lexicon)
        self.batches = Batches(
            [len(lesson.sentences) for lesson in self._exercise.lessons],
            settings.clips_per_batch,
            settings.captions_per_clip,
            recipe.seed,
        )
        if self.batches.smallest < workers.current().count:
            raise VidtellError(
                f"a batch of {self.batches.smallest} clips is too small to share out; "
                "use fewer workers, or raise training.clips_per_batch"
            )
        self.steps = math.ceil(settings.epochs * self.batches.per_epoch)
        self._optimiser = self._make_optimiser()

    def _make_optimiser(self) -> torch.optim.Optimizer:
        settings = self.recipe.training
        layers = (module for module in self.model.modules() if isinstance(module, torch.nn.Linear))
        wide = settings.wide_layer or math.inf
        paces: dict[torch.Tensor, float] = {
            layer.weight: min(1, wide / layer.in_features) for layer in layers
        }
        if self.model.decoder.styles is not None:
            paces[self.model.decoder.styles] = _STYLE_PACE
        parameters = sorted(
            self.model.decoder.parameters(), key=lambda parameter: parameter.ndim == 1
        )
        groups = [
            {
                "params": [parameter],
                "weight_decay": settings.weight_decay if parameter.ndim > 1 else 0.0,
                "pace": paces.get(parameter, 1),
            }
            for parameter in parameters
        ]
        if settings.optimiser == "adadelta":
            return torch.optim.Adadelta(groups, settings.rate, rho=0.95, eps=1e-6, foreach=True)
        return torch.optim.AdamW(groups, settings.rate, betas=(0.9, 0.98), fused=True)

    def fit_forecast(self, report: Reporter) -> None:
        """Before the first step."""
        forecast, lexicon = self.model.forecast, self.model.decoder.lexicon
        if forecast and lexicon and (epochs := self.recipe.training.forecast_epochs):
            seed_step(self.recipe.seed, 0)
            exercise, clips = self._exercise, list(self.corpus.train)
            fit_forecast(
                forecast, lexicon, exercise.evidence, clips, exercise.channels, epochs, report
            )
            self.averaged.load_state_dict(self.model.state_dict())

    def learn(self, batch: Batch) -> bool:
        """Take one step. If the loss is not a number, keep the weights and return False."""
        settings, done = self.recipe.training, self.progress.step
        self.progress.step += 1
        seed_step(self.recipe.seed, self.progress.step)
        terms = self._exercise.terms(batch)
        self._optimiser.zero_grad()
        total_loss(terms, self.recipe, done / self.steps).backward()
        gradients = [p.grad for p in self.model.parameters() if p.grad is not None]
        terms = {name: term.detach().float() for name, term in terms.items()}
        add_up([*gradients, *terms.values()])
        norm = torch.nn.utils.get_total_norm(gradients)
        if not (norm + terms["likelihood"]).isfinite():
            return False
        if norm > settings.gradient_limit:
            torch.nn.utils.clip_grads_with_norm_(
                self.model.parameters(), settings.gradient_limit, norm
            )
        share = min((done + 1) / (_WARM_UP * self.steps), 1 - done / self.steps)
        rate = settings.rate * (share if settings.schedule == "linear" else 1)
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["pace"]
        self._optimiser.step()

        decay = min(settings.average, done / (done + 10))  # forget the random start quickly
        means = self.averaged.decoder.parameters()
        for mean, new in zip(means, self.model.decoder.parameters(), strict=True):
            mean.lerp_(new.detach(), 1 - decay)
        for name, term in terms.items():
            self.progress.sums[name] = self.progress.sums.get(name, 0) + term.item()
        return True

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
