"""The whole command on one clip, beside a Python that only imports torch."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from rows import Row

RUNS = 3


def seconds(*arguments: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def rows(videos: list[Path]) -> Iterator[Row]:
    for model in ("default", "fast"):
        caption = ("-m", "vidtell", "caption", "--device=cpu", "--model", model, str(videos[0]))
        seconds(*caption)  # fills the caches
        turns = [(seconds(*caption), seconds("-c", "import torch")) for _ in range(RUNS)]
        ours, torch = map(median, zip(*turns, strict=True))
        yield Row(
            f"`{model}`, one clip, whole process",
            f"{ours:.2f} s",
            f"`import torch`: {torch:.2f} s",
            f"{ours / torch:.2f} times as long",
        )
