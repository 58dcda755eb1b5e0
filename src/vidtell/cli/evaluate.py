"""`vidtell evaluate`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vidtell.cli.common import (
    BeamOption,
    CaptionsOption,
    DeviceOption,
    FeaturesOption,
    ModelOption,
    OverwriteOption,
    PrecisionOption,
    StyleOption,
    VideosOption,
    require_one_source,
)
from vidtell.cli.console import note
from vidtell.cli.progress import REPORTER, track
from vidtell.cli.score import (
    AgainstOption,
    ClipsOption,
    IdentifiedOption,
    JsonOption,
    LanguageOption,
    MappingOption,
    PerClipOption,
    SplitOption,
    report_scores,
)
from vidtell.errors import VidtellError

if TYPE_CHECKING:
    from vidtell.backbones.spec import FeatureSpec
    from vidtell.data import Clip
    from vidtell.features.lookup import Library
    from vidtell.hardware import Hardware


def evaluate(
    captions: CaptionsOption,
    videos: VideosOption = None,
    features: FeaturesOption = None,
    model: ModelOption = None,
    split: SplitOption = None,
    clips: ClipsOption = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PREDICTIONS",
            dir_okay=False,
            help="Keep the captions, as JSON Lines or CSV.",
        ),
    ] = None,
    overwrite: OverwriteOption = False,
    mapping: MappingOption = None,
    language: LanguageOption = None,
    against: AgainstOption = None,
    per_clip: PerClipOption = False,
    identified: IdentifiedOption = False,
    as_json: JsonOption = False,
    style: StyleOption = None,
    beam: BeamOption = None,
    device: DeviceOption = None,
    precision: PrecisionOption = None,
) -> None:
    """Caption clips and score the result. Captions that have splits are scored on `test`."""
    from vidtell.data import read_captions, read_ids, read_predictions
    from vidtell.output.rows import Row, check_output, format_of, row_writer

    require_one_source(videos, features)
    check_output(output, overwrite)
    references = read_captions(captions or (), mapping, language=language)
    ids = read_ids(clips) if clips else None
    if not split and not clips and len({clip.split for clip in references.clips.values()}) > 1:
        split = "test"
    chosen = list(references.select(split, ids).clips.values())
    theirs = read_predictions(against, mapping) if against else None

    from vidtell.hardware import choose_hardware
    from vidtell.model.folder import load_model
    from vidtell.training.survey import survey

    hardware = choose_hardware(device, precision)
    loaded = load_model(model).to(hardware.device)
    with _library(loaded.features, hardware, chosen, references.mapping, videos, features) as found:
        present = [clip for clip in chosen if clip.id in found]
        if absent := found.shortfall(chosen, "clips", "video" if videos else "features"):
            note(absent)
        if not present:
            raise VidtellError("there is no clip to score")
        survey(found, [clip.id for clip in present])
        made = loaded.caption((found[clip.id] for clip in present), beam, style)
        rows = [
            Row.of(str(found.path(clip.id)), clip.id, caption)
            for clip, caption in zip(present, track(made, len(present), "Captioning"), strict=True)
        ]
    if output:
        with row_writer(output, format_of(output, "jsonl")) as write:
            for row in rows:
                write(row)
    report_scores(
        {row.id: row.caption for row in rows},
        references,
        ids=[row.id for row in rows],
        against=theirs,
        per_clip=per_clip,
        identified=identified,
        as_json=as_json,
    )
    if found.failures or (clips and absent):
        raise typer.Exit(1)


@contextmanager
def _library(
    spec: "FeatureSpec",
    hardware: "Hardware",
    clips: "Sequence[Clip]",
    mapping: Mapping[str, str],
    videos: Sequence[Path] | None,
    features: Path | None,
) -> "Iterator[Library]":
    from tempfile import TemporaryDirectory

    from vidtell.backbones.spec import require_features
    from vidtell.features.extractor import Extractor
    from vidtell.features.lookup import from_store, from_videos
    from vidtell.features.store import FeatureStore

    if features:
        with FeatureStore(features) as store:
            require_features(spec, "the model", store.spec, f"the store {features}")
            yield from_store(store, clips, mapping)
    else:
        extractor = Extractor(spec, hardware)
        with TemporaryDirectory() as folder, FeatureStore.create(Path(folder), spec) as store:
            yield from_videos(store, extractor, clips, videos or (), mapping, REPORTER)
