"""The named choices that the command line offers, kept apart so that it need not import torch."""

from typing import Literal

Precision = Literal["float32", "bfloat16", "int8"]
