"""The named choices that the command line offers, kept apart so that it need not import torch."""

from typing import Literal

Precision = Literal["float32", "bfloat16", "int8"]
FusionName = Literal[
    "tddf", "appearance", "motion", "con", "sum-2", "max-2", "sum-3", "max-3", "ta", "mean-pool"
]
Style = Literal["detailed", "brief"]

MAX_BEAM = 64
