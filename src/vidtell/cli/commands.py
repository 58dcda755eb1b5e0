"""The commands. Each passes its options, `locals()`, to the Python API, and prints the result."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import vidtell
from vidtell import server
from vidtell.cli import shared
from vidtell.errors import VideoError, VidtellError
from vidtell.output import FORMATS
from vidtell.terminal import note, printable


def caption(
    paths: shared.VideoPaths,
    model: shared.Model = None,
    format: Annotated[
        str | None,
        Option(help=f"{', '.join(FORMATS)}. The default follows -o's extension, or is text."),
    ] = None,
    output: Annotated[
        Path | None,
        shared.output(
            "FILE",
            "In place of standard output; a folder, for several videos' subtitles. "
            "The same command again does only what is left.",
            readable=False,
        ),
    ] = None,
    overwrite: shared.Overwrite = False,
    scenes: Annotated[
        bool | None,
        Option(
            "--scenes/--no-scenes",
            help="A timed caption for each scene. It is the default for subtitles, and for "
            "videos over two minutes.",
            show_default=False,
        ),
    ] = None,
    style: shared.Style = None,
    beam: shared.Beam = None,
    device: shared.Device = None,
    precision: shared.Precision = None,
) -> None:
    """Describe each video in a sentence, or each of its scenes."""
    output = output or Path("-")
    if vidtell.caption_files(**locals(), verbose=True).failures:
        raise typer.Exit(1)


def explain(
    video: Annotated[Path, Argument(metavar="VIDEO", readable=False)],
    output: Annotated[Path, shared.output("FILE", "FILE.html or FILE.png.")],
    model: shared.Model = None,
    scenes: Annotated[
        bool | None,
        Option(
            help="Go by scene. It is the default for videos over two minutes.", show_default=False
        ),
    ] = None,
    at: Annotated[
        float | None,
        Option(min=0, metavar="SECONDS", help="Show only the scene at this time."),
    ] = None,
    style: shared.Style = None,
    beam: shared.Beam = None,
    overwrite: shared.Overwrite = False,
    device: shared.Device = None,
    precision: shared.Precision = None,
) -> None:
    """Show why each word of a video's caption was chosen, as a web page or a figure."""
    try:
        description = vidtell.explain_file(**locals(), verbose=True)
    except VideoError as error:
        note(str(error))
        raise typer.Exit(1) from error
    for caption in description.captions:
        print(printable(caption.text))


def serve(
    model: shared.Model = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[
        str,
        Option(help="Where to listen. 0.0.0.0 lets in the whole network, with no password."),
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        Option(metavar="NAME...", help="Host names that clients use, besides localhost."),
    ] = None,
    max_upload: Annotated[int, Option(min=1, metavar="MB", help="The largest upload.")] = 4000,
    queue: Annotated[
        int, Option(min=1, help="Uploads to hold at once. Further ones get 503.")
    ] = 16,
    device: shared.Device = None,
    precision: shared.Precision = None,
) -> None:
    """Caption videos in a web page, and over HTTP."""
    server.serve(model, host, port, allow_host or (), max_upload, queue, device, precision)


def train(
    output: Annotated[Path, shared.output("RUN", "The folder for the model.", file_okay=False)],
    recipe: shared.Recipe = None,
    captions: shared.Captions = None,
    videos: shared.Videos = None,
    features: shared.Features = None,
    caption_only: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE...",
            help="More caption files, whose clips are learnt from text where they have no video.",
        ),
    ] = None,
    from_: Annotated[
        str | None,
        Option(
            "--from", metavar="MODEL", help="A model to go on from: default, fast, or a folder."
        ),
    ] = None,
    validation: shared.Validation = None,
    mapping: shared.Mapping = None,
    language: shared.Language = None,
    fusion: Annotated[
        str | None, Option(metavar="NAME", help="tddf, another of the paper's, or your own.")
    ] = None,
    seed: Annotated[int | None, Option(min=0, help="The default is 0.")] = None,
    device: shared.Device = None,
    precision: shared.Precision = None,
) -> None:
    """Train a model on captioned clips. After a kill, the same command resumes."""
    if not (recipe or captions or caption_only):  # said at once, as torch is slow to import
        raise VidtellError("give --captions, or a recipe that names them")
    if vidtell.train(**locals(), verbose=True).failures:
        raise typer.Exit(1)


def evaluate(
    captions: shared.Captions,
    videos: shared.Videos = None,
    features: shared.Features = None,
    model: shared.Model = None,
    split: shared.Split = None,
    clips: shared.Clips = None,
    output: Annotated[
        Path | None,
        shared.output(
            "PREDICTIONS", "Keep the captions, as JSON Lines, JSON or CSV.", dir_okay=False
        ),
    ] = None,
    overwrite: shared.Overwrite = False,
    mapping: shared.Mapping = None,
    language: shared.Language = None,
    against: shared.Against = None,
    per_clip: shared.PerClip = False,
    identified: shared.Identified = False,
    as_json: shared.Json = False,
    style: shared.Style = None,
    beam: shared.Beam = None,
    device: shared.Device = None,
    precision: shared.Precision = None,
) -> None:
    """Caption clips and score the result. Captions that have splits are scored on `test`."""
    options = {name: value for name, value in locals().items() if name != "as_json"}
    evaluation = vidtell.evaluate(**options, verbose=True)
    print(evaluation.report.json() if as_json else evaluation)
    if not evaluation.complete:
        raise typer.Exit(1)


def score(
    predictions: Annotated[
        Path, Argument(metavar="PREDICTIONS", help="A file with one caption for each clip.")
    ],
    references: Annotated[
        list[Path], Option(metavar="FILE...", help="Files of reference captions.")
    ],
    split: shared.Split = None,
    clips: shared.Clips = None,
    mapping: shared.Mapping = None,
    language: shared.Language = None,
    against: shared.Against = None,
    per_clip: shared.PerClip = False,
    identified: shared.Identified = False,
    as_json: shared.Json = False,
) -> None:
    """Score captions with BLEU, METEOR, ROUGE-L and CIDEr-D, as the COCO scorer does."""
    from vidtell.data import read_captions, read_ids, read_predictions
    from vidtell.experiments.scoring import score_predictions

    report = score_predictions(
        read_predictions(predictions, mapping),
        read_captions(references, mapping, language=language),
        split=split,
        ids=read_ids(clips) if clips else None,
        against=read_predictions(against, mapping) if against else None,
        per_clip=per_clip,
        identified=identified,
        note=note,
    )
    print(report.json() if as_json else report.text())


def compare(
    output: Annotated[Path, shared.output("DIR", "For the runs and the table.", file_okay=False)],
    recipe: shared.Recipe = None,
    captions: shared.Captions = None,
    videos: shared.Videos = None,
    features: shared.Features = None,
    validation: shared.Validation = None,
    clips: shared.Clips = None,
    mapping: shared.Mapping = None,
    language: shared.Language = None,
    device: shared.Device = None,
    precision: shared.Precision = None,
) -> None:
    """Train several systems over several seeds and tabulate them. The same command resumes."""
    comparison = vidtell.compare(**locals(), verbose=True)
    print(comparison, end="")
    if comparison.failures:
        raise typer.Exit(1)


def extract(
    context: typer.Context,
    paths: shared.VideoPaths,
    output: shared.Store,
    appearance: Annotated[
        str | None,
        Option(
            metavar="BACKBONE",
            help="siglip (the default), vgg19, googlenet, or the Hugging Face repository or "
            "folder of a transformers or timm image model.",
        ),
    ] = None,
    motion: Annotated[
        str | None, Option(metavar="BACKBONE", help="xclip (the default), c3d or none.")
    ] = None,
    appearance_steps: shared.Steps = None,
    motion_steps: shared.Steps = None,
    appearance_weights: Annotated[
        Path | None,
        Option(help="A state dict for vgg19 or googlenet, in place of the download."),
    ] = None,
    motion_weights: Annotated[
        Path | None, Option(help="The Sports-1M state dict that c3d needs.")
    ] = None,
    device: shared.Device = None,
    precision: shared.Precision = None,
) -> None:
    """Fill a feature store from videos, skipping those that it already has.

    With no backbone options, a store that exists goes on as it began.
    """
    from vidtell import features

    if features.extract(**context.params, verbose=True).failed:
        raise typer.Exit(1)


def import_features(
    appearance: Annotated[Path, Option(metavar="PATH", help=shared.ARRAY_FILES)],
    output: shared.Store,
    motion: Annotated[Path | None, Option(metavar="PATH", help=shared.ARRAY_FILES)] = None,
    appearance_name: shared.ImportedName = None,
    motion_name: shared.ImportedName = None,
    appearance_key: shared.ImportedKey = None,
    motion_key: shared.ImportedKey = None,
    steps: Annotated[
        int | None, Option(min=1, help="Keep at most this many equally spaced steps.")
    ] = None,
) -> None:
    """Fill a feature store from features that were made elsewhere."""
    from vidtell import features

    sources = {"appearance": appearance} | ({"motion": motion} if motion else {})
    names = {"appearance": appearance_name, "motion": motion_name}
    keys = {"appearance": appearance_key, "motion": motion_key}
    summary = features.import_features(
        sources, output, names=names, keys=keys, steps=steps, verbose=True
    )
    if summary.failed:
        raise typer.Exit(1)


COMMANDS = (caption, explain, serve, train, evaluate, score, compare, extract, import_features)
