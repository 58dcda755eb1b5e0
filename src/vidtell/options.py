"""The types of options, kept apart so that the command line need not import torch."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

AnyPath = str | os.PathLike[str]
Precision = Literal["float32", "bfloat16", "int8"]
Style = Literal["detailed", "brief"]
STYLES: tuple[Style, ...] = ("detailed", "brief")  # the first is the default

MAX_BEAM = 64


def as_paths(paths: AnyPath | Iterable[AnyPath]) -> list[Path]:
    """One path or several, as a list."""
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
