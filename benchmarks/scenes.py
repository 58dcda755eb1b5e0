"""How well scenes are found, and how fast a long video is captioned.

python benchmarks/scenes.py joins VIDEO... [--captions]
python benchmarks/scenes.py speed VIDEO... [--minutes 1 60] [--keep DIR]

Both join the videos end to end, in a seeded random order.
"""

import argparse
import random
import resource
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import av
import numpy as np
from footage import join, repeat
from rows import apart

import vidtell
from vidtell.video.cuts import find_cuts
from vidtell.video.scenes import divide
from vidtell.video.timeline import scan

KEYFRAMES = {"at cuts": (250 / 30, True), "every 2 s": (2, False)}  # the longest gap, in seconds
UNIT = 180  # seconds that are encoded, and then repeated; vidtell reuses nothing between repeats


def joins(videos: list[Path], folder: Path, captions: bool) -> None:
    print("| Keyframes | Search | Joins found | Other boundaries |\n|---|---|---|---|")
    with av.open(f"file:{videos[0]}") as first:
        rate = round(first.streams.video[0].average_rate)
    for name, (gap, marked) in KEYFRAMES.items():
        path, group = folder / "joined.mp4", round(gap * rate)
        true = join(videos, path, (320, 180), rate, group=group, scene_keyframes=marked)
        timeline = scan(path)
        starts = {}
        for search in ["keyframes first"] + ["every frame"] * marked:
            cuts = find_cuts(path, timeline, search == "keyframes first", lambda share: None)
            starts[search] = [start for start, _ in divide(timeline, cuts)]
        if captions and marked:
            scenes = vidtell.load("fast").describe(path, scenes=True).captions
            starts["every frame, then captioned"] = [scene.start for scene in scenes]
        for search, found in starts.items():
            near = abs(np.array(found[1:])[:, None] - true) <= 0.5
            hits, others = near.any(axis=0), (~near.any(axis=1)).sum()
            share = f"{hits.sum()} of {len(true)} ({hits.mean():.1%})"
            print(f"| {name} | {search} | {share} | {others} |", flush=True)


def describe(path: Path) -> tuple[int, float, float, float, float]:
    """Captions, seconds, core-seconds, and the peak gigabytes of this process and its reader.

    The reader's is an upper bound, as a child starts from its parent's peak so far.
    """
    started = time.perf_counter()
    with vidtell.load(device="cpu") as captioner:
        count = len(captioner.describe(path, scenes=True).captions)
        seconds = time.perf_counter() - started
    uses = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    unit = 1e-9 if sys.platform == "darwin" else 1024e-9
    own, reader = (use.ru_maxrss * unit for use in uses)
    return count, seconds, sum(use.ru_utime + use.ru_stime for use in uses), own, reader


def speed(videos: list[Path], folder: Path, lengths: list[int]) -> None:
    unit = folder / "720p.mp4"
    if not unit.exists():
        join(cycle(videos), unit, (1280, 720), 30, bit_rate=2_500_000, seconds=UNIT)
    print("| Minutes | Captions | Time | Times real time | Peak memory |\n|---|---|---|---|---|")
    for minutes in lengths:
        path = folder / f"720p-{minutes}.mp4"
        if not path.exists():
            repeat(unit, path, 60 * minutes)
        count, seconds, processor, own, reader = apart(describe, path)
        took = f"{seconds:.1f} s ({processor:.1f} core-s) | {60 * minutes / seconds:.1f}"
        print(f"| {minutes} | {count} | {took} | {own:.2f} + {reader:.2f} GB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("joins", "speed"))
    parser.add_argument("videos", nargs="+", type=Path, help="short clips")
    parser.add_argument("--captions", action="store_true", help="also after joining equal captions")
    parser.add_argument("--minutes", nargs="+", type=int, default=[1, 60])
    parser.add_argument("--keep", type=Path, help="a folder in which to keep and reuse the files")
    options = parser.parse_args()
    random.Random(0).shuffle(options.videos)
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        if options.measure == "joins":
            joins(options.videos, folder, options.captions)
        else:
            speed(options.videos, folder, options.minutes)


if __name__ == "__main__":
    main()
