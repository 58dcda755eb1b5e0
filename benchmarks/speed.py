"""Measure vidtell beside its baselines, and print the table in docs/measurements.md.

python benchmarks/speed.py VIDEO... --captions FILE --features STORE [--only NAME...]
"""

import argparse
from importlib import import_module
from itertools import chain
from pathlib import Path

from rows import Row, apart, print_table

NEEDS = {
    "captioning": ("videos",),
    "startup": ("videos",),
    "backbones": (),
    "frames": ("videos",),
    "decoder": ("captions", "features"),
}
"""Each benchmark, and the options that its `rows` takes."""


def measure(name: str, options: argparse.Namespace) -> list[Row]:
    return list(import_module(name).rows(*(getattr(options, need) for need in NEEDS[name])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", type=Path, help="short clips")
    parser.add_argument("--captions", type=Path, help="MSVD's")
    parser.add_argument("--features", type=Path, help="a store with the default backbones")
    parser.add_argument("--only", nargs="+", choices=NEEDS, default=list(NEEDS))
    options = parser.parse_args()
    for name in options.only:
        if missing := [need for need in NEEDS[name] if not getattr(options, need)]:
            parser.error(f"{name} needs {' and '.join(missing)}; --only picks other rows")
    print_table(chain.from_iterable(apart(measure, name, options) for name in options.only))


if __name__ == "__main__":
    main()
