"""`vidtell.evaluate`: captioning clips that have references, and scoring the result."""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from vidtell.backbones.spec import require_features
from vidtell.data import read_captions, read_ids, read_predictions
from vidtell.errors import VidtellError
from vidtell.experiments.scoring import score_predictions
from vidtell.features.extractor import Extractor
from vidtell.features.lookup import from_store, from_videos
from vidtell.features.store import FeatureStore
from vidtell.hardware import choose_hardware
from vidtell.metrics import Scores
from vidtell.model.folder import load_model
from vidtell.model.location import SHIPPED, locate
from vidtell.options import AnyPath, Precision, Style, as_paths
from vidtell.output import check_rows_output, write_rows
from vidtell.output.rows import Row
from vidtell.output.scores import Report
from vidtell.progress import reporter
from vidtell.training.base import lacks_keyframes
from vidtell.training.feature_statistics import feature_means


@dataclass(frozen=True)
class Evaluation:
    """Printing it gives the table of scores."""

    report: Report
    predictions: dict[str, str]
    complete: bool
    """False if a video could not be read, or a listed clip had none."""

    @property
    def scores(self) -> Scores:
        return self.report.scores

    def __str__(self) -> str:
        return self.report.text()


def evaluate(
    *,
    captions: AnyPath | Iterable[AnyPath],
    videos: AnyPath | Iterable[AnyPath] | None = None,
    features: AnyPath | None = None,
    model: AnyPath | None = None,
    split: str | None = None,
    clips: AnyPath | None = None,
    output: AnyPath | None = None,
    overwrite: bool = False,
    mapping: AnyPath | None = None,
    language: str | None = None,
    against: AnyPath | None = None,
    per_clip: bool = False,
    identified: bool = False,
    style: Style | None = None,
    beam: int | None = None,
    device: str | None = None,
    precision: Precision | None = None,
    verbose: bool = False,
) -> Evaluation:
    """Caption clips and score them, as `vidtell evaluate` does. The default split is `test`."""
    if bool(videos) == bool(features):
        raise VidtellError("give either --videos or --features")
    files, folders, report = as_paths(captions), as_paths(videos or ()), reporter(verbose)
    if output:
        others = as_paths(filter(None, (features, clips, mapping, against, locate(model))))
        check_rows_output(Path(output), overwrite, [*files, *folders, *others])
    references = read_captions(files, mapping, language=language)
    if not split and not clips and len({clip.split for clip in references.clips.values()}) > 1:
        split = "test"
    chosen = list(references.select(split, read_ids(clips) if clips else None).clips.values())
    theirs = read_predictions(against, mapping) if against else None

    if model in (None, "default") and (reason := lacks_keyframes(features)):
        report.note(f"Using the fast model, as {reason}")
        model = SHIPPED["fast"]
    hardware = choose_hardware(device, precision)
    loaded = load_model(model).on(hardware)
    with ExitStack() as stack:
        if features:
            store = stack.enter_context(FeatureStore(Path(features)))
            require_features(loaded.features, "the model", store.spec, f"the store {features}")
            found = from_store(store, chosen, references.mapping)
        else:
            extractor = stack.enter_context(closing(Extractor(loaded.features, hardware)))
            scratch = Path(stack.enter_context(TemporaryDirectory()))
            store = stack.enter_context(FeatureStore.create(scratch, loaded.features))
            found = from_videos(store, extractor, chosen, folders, references.mapping, report)
        if absent := found.shortfall(chosen, "clips", "video" if videos else "features"):
            report.note(absent)
        if not (ids := [clip.id for clip in chosen if clip.id in found]):
            raise VidtellError("there is no clip to score")
        feature_means(found, ids)
        made = report.track(
            loaded.caption(map(found.__getitem__, ids), beam, style), len(ids), "Captioning"
        )
        rows = [Row.of(str(found.path(id_)), id_, c) for id_, c in zip(ids, made, strict=True)]
    if output:
        write_rows(Path(output), rows, overwrite, report)
    predictions = {row.id: row.caption for row in rows}
    scored = score_predictions(
        predictions,
        references,
        ids=ids,
        against=theirs,
        per_clip=per_clip,
        identified=identified,
        note=report.note,
    )
    return Evaluation(scored, predictions, complete=not (found.failures or (clips and absent)))
