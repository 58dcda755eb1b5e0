"""Measure vidtell beside its yardsticks, and print the table in docs/speed.md.

python benchmarks/speed.py VIDEO... [--only NAME...]
"""

import argparse
from importlib import import_module
from inspect import signature
from itertools import chain
from pathlib import Path

from rows import Row, apart, print_table

BENCHMARKS = ("captioning", "startup", "backbones", "frames", "decoder")


def measure(name: str, videos: list[Path]) -> list[Row]:
    rows = import_module(name).rows
    return list(rows(videos) if "videos" in signature(rows).parameters else rows())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path, help="short clips")
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS)
    options = parser.parse_args()
    print_table(chain.from_iterable(apart(measure, name, options.videos) for name in options.only))


if __name__ == "__main__":
    main()
