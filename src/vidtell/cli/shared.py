"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from vidtell import options


def output(metavar: str, help: str, **checks: Any) -> Any:
    """The option `-o`."""
    return Option("--output", "-o", metavar=metavar, help=help, **checks)


VideoPaths = Annotated[
    list[Path],
    Argument(metavar="PATH...", readable=False, help="Videos, and folders to search."),
]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1... The default is CUDA if present.")]
Precision = Annotated[
    options.Precision | None,
    Option(help="The backbones' arithmetic. The default is the fastest on this processor."),
]
Model = Annotated[
    str | None,
    Option(
        metavar="MODEL",
        help="default; fast, which is wrong more often; a folder; or a Hugging Face repository.",
    ),
]
Beam = Annotated[
    int | None,
    Option(min=1, max=options.MAX_BEAM, help="How many candidate captions to consider."),
]
Style = Annotated[
    options.Style | None,
    Option(help="detailed, the default, is specific; brief is what most people would say."),
]
Captions = Annotated[
    list[Path] | None, Option(metavar="FILE...", help="Caption files, in any known format.")
]
Videos = Annotated[
    list[Path] | None, Option(metavar="DIR...", help="Folders with the captions' videos.")
]
Features = Annotated[
    Path | None, Option(metavar="STORE", help="A feature store, in place of --videos.")
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace the output. Any edits are kept in a backup.")
]
Recipe = Annotated[
    Path | None,
    Argument(metavar="[RECIPE.toml]", help="Settings; the defaults suit the data's size."),
]
Validation = Annotated[
    Path | None,
    Option(metavar="LIST", help="Clips to validate on, besides the validation split."),
]
Split = Annotated[str | None, Option(metavar="NAME", help="Score only this split's clips.")]
Clips = Annotated[
    Path | None,
    Option(metavar="LIST", help="Score exactly the clips that this file lists."),
]
Mapping = Annotated[
    Path | None,
    Option(metavar="FILE", help="A file that pairs two ids for each clip."),
]
Language = Annotated[
    str | None,
    Option(metavar="NAME", help="For files that have several. The default is English."),
]
Against = Annotated[
    Path | None,
    Option(metavar="FILE", help="Another system's predictions, for a paired test."),
]
PerClip = Annotated[bool, Option("--per-clip", help="Also list each clip's scores, worst first.")]
Identified = Annotated[
    bool,
    Option(
        "--identified",
        help="Also report how many captions lead back to their own clip. Loads a 90 MB model.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object, not a table.")]
Store = Annotated[Path, output("STORE", "The store's folder.", file_okay=False)]
Steps = Annotated[int | None, Option(min=1, help="Steps in a clip.")]
ARRAY_FILES = "An HDF5, .npz or .npy file, or a folder of them."
ImportedName = Annotated[
    str | None,
    Option(metavar="BACKBONE", help="What made them: vgg19, c3d, resnet152:caffe..."),
]
ImportedKey = Annotated[
    str | None, Option(help="The array or group to take, where a clip has several.")
]
