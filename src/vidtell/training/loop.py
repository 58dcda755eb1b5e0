"""Training from the first step, or the last checkpoint, to a finished model folder."""

import shutil
from collections.abc import Callable
from pathlib import Path
from time import monotonic

import torch

from vidtell import workers
from vidtell.errors import VidtellError
from vidtell.hardware import Hardware
from vidtell.model.folder import save_model
from vidtell.model.pretrained import PretrainedModel
from vidtell.nn.registry import get_system
from vidtell.progress import Reporter
from vidtell.training.corpus import Corpus
from vidtell.training.initialisation import initial_model
from vidtell.training.log import format_entry, plot_log, write_log
from vidtell.training.recipe import Recipe
from vidtell.training.run import CHECKPOINT, RunRecord, open_record
from vidtell.training.state_store import StateStore
from vidtell.training.trainer import LogEntry, Trainer, seed_step
from vidtell.training.validation import choose_validation

_CHECKPOINT_SECONDS = 60
# Before this step a new model says one stock sentence, which a few validation clips can flatter.
_BURN_IN = 200


def fit(
    stated: Recipe,
    corpus: Corpus,
    folder: Path,
    hardware: Hardware,
    report: Reporter,
    prepare: Callable[[], None] = lambda: None,
) -> None:
    """Train in a claimed folder. Whenever a model is there, it is the best so far.

    `prepare` runs once the folder is known to hold this run, unless that is finished.
    """
    base, team, device = corpus.base, workers.current(), hardware.device
    recipe = stated.with_defaults(
        list(corpus.train.values()), (base.architecture, base.search) if base else None
    )
    get_system(recipe.model.fusion).select(corpus.spec)  # before the folder is tied to it
    found = open_record(folder, stated, recipe, corpus).model_dump() if team.first else None
    record = RunRecord.check(team.broadcast(found), folder)
    if record.finished:
        report.note(f"{folder}: already finished")
    else:
        prepare()
        recipe = Recipe.check(record.recipe, folder)
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            seed_step(recipe.seed, 0)
            cache = stated.data.cache or folder
            model, lexicon = initial_model(recipe, corpus, cache, hardware, report)
            trainer = Trainer(recipe, corpus, model, lexicon)
            if isinstance(model, PretrainedModel):
                StateStore(cache / "states").fill(trainer, report)
            _run(trainer, folder, report)
    if team.first:
        record.model_copy(update={"finished": True}).save(folder)
        (folder / CHECKPOINT).unlink(missing_ok=True)
        shutil.rmtree(folder / "states", ignore_errors=True)


def _run(trainer: Trainer, folder: Path, report: Reporter) -> None:
    settings, total = trainer.recipe.training, trainer.steps
    if (folder / CHECKPOINT).exists():
        trainer.restore(folder / CHECKPOINT)
        report.note(f"Resuming from step {trainer.state.step:,} of {total:,}")
    else:
        trainer.fit_word_predictor(report)
    state = trainer.state
    team = workers.current()
    validate = choose_validation(trainer.corpus, trainer.averaged, trainer.recipe.reward)
    burn_in = 0 if trainer.corpus.base else _BURN_IN
    stops = {-(-total * n // settings.validations) for n in range(1, settings.validations + 1)}

    batches = trainer.batches.starting_at(state.step)
    saved = plotted = monotonic()
    for _ in report.track(range(state.step, total), total - state.step, "Training"):
        if not trainer.step(next(batches)):
            kept = f"the best model so far stays in {folder}" if state.log else "nothing is saved"
            raise VidtellError(
                f"the loss stopped being a number at step {state.step:,}; {kept}. "
                "Try a lower training.rate, in a new folder"
            )
        if state.step in stops:
            state.log.append(_losses(trainer) | team.broadcast(validate() if team.first else {}))
            since_best = len(state.log) - 1 - _best(state.log, burn_in)
            if team.first:
                if not since_best:
                    save_model(trainer.averaged, folder)
                write_log(state.log, folder)
                if monotonic() - plotted > _CHECKPOINT_SECONDS:
                    plot_log(state.log, folder)
                    plotted = monotonic()
            report.note(format_entry(state.log[-1]))
            if since_best >= settings.patience and state.step < total:
                report.note(f"Stopping early: no better score in {since_best} validations")
                break
        due = state.step in stops or monotonic() - saved > _CHECKPOINT_SECONDS
        if due and state.step < total and team.first:
            trainer.save(folder / CHECKPOINT)
            saved = monotonic()
    if team.first:
        plot_log(state.log, folder)
    best = state.log[_best(state.log, burn_in)]
    report.note(f"{folder} has the model from {format_entry(best)}")


def _best(log: list[LogEntry], burn_in: int) -> int:
    """The entry with the best scores after the burn-in; the latest on a tie."""
    scores = [e.get("cider", 0) + e.get("detailed", 0) - e.get("validation_loss", 0) for e in log]
    eligible = [index for index, entry in enumerate(log) if entry["step"] >= burn_in]
    return max(eligible, key=lambda index: (scores[index], index), default=len(log) - 1)


def _losses(trainer: Trainer) -> LogEntry:
    """The start of the log's next row."""
    state = trainer.state
    steps = state.step - (state.log[-1]["step"] if state.log else 0)
    row = {"step": state.step, "epoch": state.step / trainer.batches.per_epoch}
    row |= {name: total / steps for name, total in state.sums.items()}
    state.sums.clear()
    return row
