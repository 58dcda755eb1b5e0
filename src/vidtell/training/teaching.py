"""Teaching a pretrained model: a trial without some clips, training on all, and a plain report."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

from vidtell import workers
from vidtell.files import atomic_path
from vidtell.hardware import Hardware
from vidtell.messages import counted
from vidtell.model.folder import load_model
from vidtell.progress import Reporter
from vidtell.text.word_classes import content_stems
from vidtell.training.corpus import Corpus
from vidtell.training.loop import fit
from vidtell.training.recipe import Recipe
from vidtell.training.word_statistics import References

_REPORT = "report.txt"
_MOST_UNSEEN, _MOST_TAUGHT, _SHOWN = 20, 5, 3  # clips


def teach(
    recipe: Recipe, corpus: Corpus, folder: Path, hardware: Hardware, report: Reporter
) -> None:
    """Clips that were marked for validation are only reported on."""
    held = {clip: corpus.validation[clip] for clip in corpus.held_out}
    trial, first = folder / "trial", workers.current().first
    compare = partial(_compare, corpus, hardware, report)

    def run_trial() -> None:
        if held:
            report.note(f"First a trial without {counted(len(held), 'clip')}: {', '.join(held)}")
            trial.mkdir(exist_ok=True)
            shared = recipe.override(data={"cache": recipe.data.cache or folder})
            fit(shared, replace(corpus, validation={}), trial, hardware, report)
            report.note(f"Now training on all {len(held) + len(corpus.train):,} clips")

    whole = replace(corpus, train={**corpus.train, **held}, validation={})
    fit(recipe, whole, folder, hardware, report, prepare=run_trial)
    if first and not (folder / _REPORT).exists():
        sections = [compare(folder, corpus.train, _MOST_TAUGHT, "that it was taught")]
        if corpus.validation and (not held or trial.exists()):
            which = "that the trial had not seen" if held else "that it has not seen"
            sections.append(
                compare(trial if held else folder, corpus.validation, _MOST_UNSEEN, which)
            )
        with atomic_path(folder / _REPORT) as temporary:
            temporary.write_text("\n".join(line for s in sections for line in s) + "\n", "utf-8")
        for line in (line for section in sections for line in section[: 1 + 4 * _SHOWN]):
            report.note(line)
        report.note(f"{folder / _REPORT} has all of these captions")
    if first:
        shutil.rmtree(trial, ignore_errors=True)


def _compare(
    corpus: Corpus,
    hardware: Hardware,
    report: Reporter,
    taught: Path,
    references: References,
    most: int,
    which: str,
) -> list[str]:
    """A line on how many of the user's words the captions have, then four lines for each clip."""
    assert corpus.base
    clips = list(references)[:: -(-len(references) // most)]
    texts, shares = [], []
    for doing, model in (("before", corpus.base), ("after", load_model(taught))):
        made = model.on(hardware).caption(corpus.features[clip] for clip in clips)
        texts.append([c.text for c in report.track(made, len(clips), f"Captioning {doing}")])
        shares.append(fmean(map(_recall, texts[-1], (references[clip] for clip in clips))))
        model.close()
    lines = [
        f"On {counted(len(clips), 'clip')} {which}, captions had {shares[0]:.0%} of your words "
        f"before, and have {shares[1]:.0%} now:"
    ]
    for clip, before, after in zip(clips, *texts, strict=True):
        yours = " ".join(references[clip][0].split())
        lines += [
            f"  {clip}",
            f"    yours:  {yours}",
            f"    before: {before}",
            f"    now:    {after}",
        ]
    return lines


def _recall(caption: str, references: Sequence[str]) -> float:
    """The share of the nearest reference's content words that the caption has."""
    said = content_stems(caption)
    return max(len(said & own) / max(len(own), 1) for own in map(content_stems, references))
