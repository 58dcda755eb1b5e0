"""`vidtell.compare`: several systems over several seeds, trained alike and scored alike."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vidtell.data import CaptionSet, Clip, read_ids
from vidtell.errors import VidtellError
from vidtell.experiments.summary import Table, tabulate
from vidtell.experiments.table import markdown, write_comparison
from vidtell.hardware import Hardware, choose_hardware
from vidtell.messages import listed
from vidtell.metrics import Scorer, Scores
from vidtell.model.folder import load_model
from vidtell.nn.registry import get_system
from vidtell.options import AnyPath, Precision
from vidtell.output import write_rows
from vidtell.output.rows import Row
from vidtell.progress import Reporter, reporter
from vidtell.training.corpus import Corpus, open_corpus, read_training_captions
from vidtell.training.feature_statistics import feature_means
from vidtell.training.loop import fit
from vidtell.training.recipe import Recipe
from vidtell.training.run import claim_run


@dataclass(frozen=True)
class Comparison:
    """Printing it, or showing it in a notebook, gives the table."""

    table: Table
    scope: str
    """Which clips were scored."""
    predictions: Mapping[str, Mapping[int, Mapping[str, str]]]
    """Captions by system, seed and clip."""
    failures: int

    def __str__(self) -> str:
        return markdown(self.table, self.scope)

    _repr_markdown_ = __str__


def compare(
    recipe: AnyPath | Mapping[str, Any] | None = None,
    *,
    output: AnyPath,
    captions: AnyPath | Iterable[AnyPath] | None = None,
    videos: AnyPath | Iterable[AnyPath] | None = None,
    features: AnyPath | None = None,
    validation: AnyPath | None = None,
    clips: AnyPath | None = None,
    mapping: AnyPath | None = None,
    language: str | None = None,
    systems: Sequence[str] | None = None,
    seeds: Sequence[int] | None = None,
    device: str | None = None,
    precision: Precision | None = None,
    verbose: bool = False,
) -> Comparison:
    """Train each system with each seed under `output`, or resume, as `vidtell compare` does."""
    settings = Recipe.read(recipe).override(
        compare={"systems": systems, "seeds": seeds, "clips": clips}
    )
    settings = settings.with_data(
        captions=captions,
        videos=videos,
        features=features,
        validation=validation,
        mapping=mapping,
        language=language,
    )
    captioned, plan = read_training_captions(settings.data), settings.compare
    selected = (
        captioned.select(ids=read_ids(plan.clips)) if plan.clips else captioned.select(plan.split)
    )
    folder, report, hardware = Path(output), reporter(verbose), choose_hardware(device, precision)
    wanted = list(selected.clips.values())
    with (
        claim_run(folder),
        open_corpus(settings, captioned, folder, hardware, report, wanted) as corpus,
    ):
        test, scope = _test_clips(wanted, captioned, corpus)
        for system in plan.systems:  # now, and not an hour in
            get_system(system).select(corpus.spec)
        scorer = Scorer({clip.id: clip.captions for clip in test}, progress=report.note)
        predictions: dict[str, dict[int, dict[str, str]]] = {system: {} for system in plan.systems}
        scores: dict[str, list[Scores]] = {system: [] for system in plan.systems}
        runs = [(seed, system) for seed in plan.seeds for system in plan.systems]
        for number, (seed, system) in enumerate(runs, 1):
            report.note(f"Run {number} of {len(runs)}: {system}, seed {seed}")
            variant = settings.override(seed=seed, model={"fusion": system})
            rows = _run(variant, corpus, test, folder / system / f"seed-{seed}", hardware, report)
            predictions[system][seed] = {row.id: row.caption for row in rows}
            scores[system].append(scorer.score(predictions[system][seed]))
        for line in dict.fromkeys(n for own in scores.values() for s in own for n in s.notes):
            report.note(line)
        table = tabulate(scores, plan.published)
        write_comparison(table, scope, folder)
    return Comparison(table, scope, predictions, corpus.failures)


def _test_clips(
    wanted: Sequence[Clip], captioned: CaptionSet, corpus: Corpus
) -> tuple[list[Clip], str]:
    """Those that have features, and a sentence that counts them."""
    for use, used in (("trained", corpus.train), ("validated", corpus.validation)):
        if leaked := [clip.id for clip in wanted if clip.id in used]:
            raise VidtellError(f"clips to report on are also {use} on: {listed(leaked)}")
    test = [clip for clip in wanted if clip.id in corpus.features]
    if len(test) < 2:
        raise VidtellError(
            f"{len(test)} of the {len(wanted):,} clips to report on have features, "
            "and CIDEr needs at least two"
        )
    feature_means(corpus.features, [clip.id for clip in test])
    splits = {clip.split for clip in test}
    total = sum(clip.split in splits for clip in captioned.clips.values())
    kind = " ".join([*sorted(split for split in splits if split), "clips"])
    return test, f"Scored on {len(test):,} of {total:,} {kind}"


def _run(
    recipe: Recipe,
    corpus: Corpus,
    test: Sequence[Clip],
    folder: Path,
    hardware: Hardware,
    report: Reporter,
) -> list[Row]:
    """Finish one run, and keep its predictions in its folder."""
    with claim_run(folder):
        fit(recipe, corpus, folder, hardware, report)
        made = load_model(folder).on(hardware).caption(corpus.features[c.id] for c in test)
        rows = [Row.of(c.video, c.id, caption) for c, caption in zip(test, made, strict=True)]
        write_rows(folder / "predictions.jsonl", rows, overwrite=True, report=report)
    return rows
