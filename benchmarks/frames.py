"""Picking a clip's frames from large files, beside decoding every frame with PyAV.

python benchmarks/frames.py VIDEO... [--keep DIR]

The files repeat ten seconds of the videos, enlarged, with one keyframe: x264's longest group by
default, which is the worst for us. Both sides decode with all cores, from the page cache.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path

import av
from footage import join, repeat
from rows import Row, print_table

from vidtell.backbones.spec import DEFAULT_FEATURES
from vidtell.video.frames import sample

SIZES = {"1080p": ((1920, 1080), 8_000_000), "4K": ((3840, 2160), 25_000_000)}
LENGTHS = {"10 s": 10, "1 min": 60, "10 min": 600}


def make(videos: list[Path], folder: Path, name: str, seconds: int) -> Path:
    size, bit_rate = SIZES[name]
    unit, path = folder / f"{name}.mp4", folder / f"{name}-{seconds}.mp4"
    if not unit.exists():
        join(cycle(videos), unit, size, 25, bit_rate=bit_rate, seconds=10, scene_keyframes=False)
    return path if path.exists() else repeat(unit, path, seconds)


def pick(path: Path) -> None:
    next(sample(path, DEFAULT_FEATURES))


def decode_all(path: Path) -> None:
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass


def timed(work: Callable[[Path], None], path: Path) -> tuple[float, str]:
    wall, processor = time.perf_counter(), time.process_time()
    work(path)
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    return wall, f"{wall:.2f} s ({processor:.2f} core-s)"


def rows(videos: list[Path], keep: Path | None = None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as temporary:
        for name in SIZES:
            minute = 0.0
            for label, seconds in LENGTHS.items():
                path = make(videos, keep or Path(temporary), name, seconds)
                work = f"Picking frames, {name}, {label}"
                ours, said = timed(pick, path)
                if seconds > 60:  # decoding it all would take minutes, to no purpose
                    result = f"{ours / minute:.1f} times as long"
                    yield Row(work, said, "Ours at 1 min", result)
                    continue
                theirs, their_said = timed(decode_all, path)
                result = f"{theirs / ours:.1f} times faster"
                yield Row(work, said, f"PyAV, every frame: {their_said}", result)
                minute = ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path, help="short clips")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep and reuse the files")
    options = parser.parse_args()
    print_table(rows(options.videos, options.keep))


if __name__ == "__main__":
    main()
