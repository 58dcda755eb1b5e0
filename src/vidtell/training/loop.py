"""Training from the first step, or the last checkpoint, to a finished model folder."""

from pathlib import Path
from time import monotonic

import torch

from vidtell import workers
from vidtell.errors import VidtellError
from vidtell.hardware import Hardware, keep_freed_memory
from vidtell.model.folder import save_model
from vidtell.progress import Reporter
from vidtell.training.corpus import Corpus
from vidtell.training.log import describe, plot_log, write_log
from vidtell.training.recipe import Recipe
from vidtell.training.run import CHECKPOINT, RunRecord, begin
from vidtell.training.start import starting_model
from vidtell.training.trainer import Row, Trainer, seed_step
from vidtell.training.validation import Validation

_CHECKPOINT_SECONDS = 60
# Before this step a new model says one stock sentence, which a few validation clips can flatter.
_SETTLED = 200


def train(
    recipe: Recipe, corpus: Corpus, folder: Path, hardware: Hardware, report: Reporter
) -> None:
    """Train in a claimed folder. Whenever a model is there, it is the best so far."""
    base, team, device = corpus.base, workers.current(), hardware.device
    settings = (base.architecture, base.search) if base else None
    recipe = recipe.sized(list(corpus.train.values()), settings)
    recipe.model.channels(corpus.spec)  # before the folder is tied to a system that cannot train
    found = begin(folder, recipe, corpus.digest).model_dump() if team.first else None
    record = RunRecord.check(team.broadcast(found), folder)
    if record.finished:
        report.note(f"{folder}: already finished")
    else:
        recipe = Recipe.check(record.recipe, folder)  # what a run began without stays off
        keep_freed_memory()
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            seed_step(recipe.seed, 0)
            start = starting_model(recipe, corpus, folder, hardware, report)
            _run(Trainer(recipe, corpus, *start), folder, report)
    if team.first:
        record.model_copy(update={"finished": True}).save(folder)
        (folder / CHECKPOINT).unlink(missing_ok=True)


def _run(trainer: Trainer, folder: Path, report: Reporter) -> None:
    settings, total = trainer.recipe.training, trainer.steps
    if (folder / CHECKPOINT).exists():
        trainer.restore(folder / CHECKPOINT)
        report.note(f"Resuming from step {trainer.progress.step:,} of {total:,}")
    else:
        trainer.fit_forecast(report)
    progress = trainer.progress
    team = workers.current()
    validate = Validation(trainer.corpus, trainer.averaged, trainer.recipe.reward)
    settled = 0 if trainer.corpus.base else _SETTLED
    stops = {-(-total * n // settings.validations) for n in range(1, settings.validations + 1)}

    batches = trainer.batches.starting_at(progress.step)
    saved = plotted = monotonic()
    for _ in report.track(range(progress.step, total), total - progress.step, "Training"):
        if not trainer.learn(next(batches)):
            kept = (
                f"the best model so far stays in {folder}" if progress.log else "nothing is saved"
            )
            raise VidtellError(
                f"the loss stopped being a number at step {progress.step:,}; {kept}. "
                "Try a lower training.rate, in a new folder"
            )
        if progress.step in stops:
            progress.log.append(_losses(trainer) | team.broadcast(validate() if team.first else {}))
            since_best = len(progress.log) - 1 - _best(progress.log, settled)
            if team.first:
                if not since_best:
                    save_model(trainer.averaged, folder)
                write_log(progress.log, folder)
                if monotonic() - plotted > _CHECKPOINT_SECONDS:
                    plot_log(progress.log, folder)
                    plotted = monotonic()
            report.note(describe(progress.log[-1]))
            if since_best >= settings.patience and progress.step < total:
                report.note(f"Stopping early: no better score in {since_best} validations")
                break
        due = progress.step in stops or monotonic() - saved > _CHECKPOINT_SECONDS
        if due and progress.step < total and team.first:
            trainer.save(folder / CHECKPOINT)
            saved = monotonic()
    if team.first:
        plot_log(progress.log, folder)
    best = progress.log[_best(progress.log, settled)]
    report.note(f"{folder} has the model from {describe(best)}")


def _best(log: list[Row], settled: int) -> int:
    """The settled row with the best scores; the latest on a tie, or with nothing to go by."""
    scores = [
        (row.get("cider", 0) + row.get("detailed", 0)) * (row["step"] >= settled) for row in log
    ]
    return max(range(len(log)), key=lambda row: (scores[row], row))


def _losses(trainer: Trainer) -> Row:
    """The start of the log's next row."""
    progress = trainer.progress
    steps = progress.step - (progress.log[-1]["step"] if progress.log else 0)
    row = {"step": progress.step, "epoch": progress.step / trainer.batches.per_epoch}
    row |= {name: total / steps for name, total in progress.sums.items()}
    progress.sums.clear()
    return row
