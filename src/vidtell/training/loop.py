"""Training from the first step, or the last checkpoint, to a finished model folder."""

from pathlib import Path
from statistics import fmean
from time import monotonic

import torch

from vidtell.data.vocabulary import spaced
from vidtell.errors import VidtellError
from vidtell.hardware import keep_freed_memory
from vidtell.metrics import Cider
from vidtell.model.folder import save_model
from vidtell.progress import Reporter
from vidtell.training.corpus import Corpus
from vidtell.training.log import describe, plot_log, write_log
from vidtell.training.recipe import Recipe
from vidtell.training.run import CHECKPOINT, begin
from vidtell.training.trainer import Row, Trainer

_CHECKPOINT_SECONDS = 60
# Before this step a model says one stock sentence, which a few validation clips can flatter.
_SETTLED = 200


def train(
    recipe: Recipe, corpus: Corpus, folder: Path, device: torch.device, report: Reporter
) -> None:
    """Train in a claimed folder. Whenever a model is there, it is the best so far."""
    recipe = recipe.sized(list(corpus.train.values()))
    recipe.model.channels(corpus.spec)  # before the folder is tied to a system that cannot train
    record = begin(folder, recipe, corpus.digest)
    if record.finished:
        report.note(f"{folder}: already finished")
    else:
        keep_freed_memory()
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            _run(Trainer(recipe, corpus, device), folder, report)
        record.model_copy(update={"finished": True}).save(folder)
    (folder / CHECKPOINT).unlink(missing_ok=True)


def _run(trainer: Trainer, folder: Path, report: Reporter) -> None:
    settings, total = trainer.recipe.training, trainer.steps
    if (folder / CHECKPOINT).exists():
        trainer.restore(folder / CHECKPOINT)
        report.note(f"Resuming from step {trainer.progress.step:,} of {total:,}")
    progress = trainer.progress
    references = {clip: list(map(spaced, own)) for clip, own in trainer.corpus.validation.items()}
    judge = Cider(references) if references else None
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
            progress.log.append(_validate(trainer, judge))
            since_best = len(progress.log) - 1 - _best(progress.log)
            if not since_best:
                save_model(trainer.averaged, folder)
            write_log(progress.log, folder)
            report.note(describe(progress.log[-1]))
            if since_best >= settings.patience and progress.step < total:
                report.note(f"Stopping early: no better CIDEr in {since_best} validations")
                break
            if monotonic() - plotted > _CHECKPOINT_SECONDS:
                plot_log(progress.log, folder)
                plotted = monotonic()
        due = progress.step in stops or monotonic() - saved > _CHECKPOINT_SECONDS
        if due and progress.step < total:
            trainer.save(folder / CHECKPOINT)
            saved = monotonic()
    plot_log(progress.log, folder)
    report.note(f"{folder} has the model from {describe(progress.log[_best(progress.log)])}")


def _best(log: list[Row]) -> int:
    """The settled row with the highest CIDEr; the latest on a tie, or with nothing to go by."""
    scores = [row.get("cider", 0) if row["step"] >= _SETTLED else 0 for row in log]
    return max(range(len(log)), key=lambda row: (scores[row], row))


def _validate(trainer: Trainer, judge: Cider | None) -> Row:
    """The log's next row."""
    progress, corpus = trainer.progress, trainer.corpus
    steps = progress.step - (progress.log[-1]["step"] if progress.log else 0)
    row = {"step": progress.step, "epoch": progress.step / trainer.batches.per_epoch}
    row |= {name: total / steps for name, total in progress.sums.items()}
    progress.sums.clear()
    if judge is not None:
        ids = list(corpus.validation)
        captions = list(trainer.averaged.caption(corpus.features[clip] for clip in ids))
        row["cider"] = 100 * float(judge.score(ids, [spaced(c.text) for c in captions]).mean())
        words = [word for caption in captions for word in caption.words]
        for pathway in trainer.averaged.pathways:
            row[f"selected_{pathway}"] = fmean(word.pathways[pathway] for word in words)
    return row
