"""The cost of a large collection, apart from that of captioning it.

python benchmarks/scale.py FOLDER [--videos 10000 100000] [--clips 100000]

The videos are placeholders with ready-made captions. The store is synthetic, at the default
features' widths, and is left in FOLDER with a captions.csv that `vidtell train` can learn.
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from vidtell.backbones.spec import DEFAULT_FEATURES
from vidtell.data import read_captions
from vidtell.features.clip import ClipFeatures, Track
from vidtell.features.lookup import from_store
from vidtell.features.store import FeatureStore, Origin
from vidtell.library.file import OutputFile
from vidtell.library.record import Settings
from vidtell.output.rows import Row, VideoRows
from vidtell.video.discovery import find_videos

WORDS = {
    "appearance": ("dog", "cat", "man", "woman", "horse", "robot"),
    "motion": ("running", "jumping", "eating", "dancing", "swimming", "sleeping"),
}


@contextmanager
def timed(what: str) -> Iterator[None]:
    wall, processor = time.perf_counter(), time.process_time()
    yield
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{what}: {wall:.3f} s ({processor:.3f} s of processor), peak {peak:.0f} MB", flush=True)


def output(folder: Path, count: int) -> None:
    for number in range(count):
        path = folder / f"videos/{number // 1000}/{number}.mp4"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(number))
    caption = "A man is riding a bicycle in a street."
    settings = Settings("model", "csv", "detailed", None, None)
    for run in ("first run", "finished rerun"):
        with timed(f"{count:,} videos, {run}"):
            videos, _ = find_videos([folder / "videos"])
            file = OutputFile(folder / "captions.csv", videos, settings, False, print)
            for video in file.pending:
                row = Row(str(video.path), video.id, 0, 10, caption, 0.5)
                file.put(video, VideoRows((row,), split=False))
            file.finish()
        del videos, file


def write_store(folder: Path, count: int) -> None:
    random = np.random.default_rng(0)
    codes = {name: random.normal(size=(6, one.width)) for name, one in DEFAULT_FEATURES.items()}
    words = random.integers(6, size=(count, 2))

    def clip(number: int) -> tuple[str, ClipFeatures, Origin]:
        tracks = {}
        for (name, channel), word in zip(DEFAULT_FEATURES.items(), words[number], strict=True):
            noise = random.random((channel.frames, channel.width), np.float32) - 0.5
            vectors = (codes[name][word] + 4 * noise).astype(np.float16)
            tracks[name] = Track(vectors, np.linspace(0, 10, channel.frames))
        return f"clip{number}", ClipFeatures(0, 10, tracks), Origin(folder, str(number))

    with FeatureStore.create(folder / "store", DEFAULT_FEATURES) as store:
        store.put_many(map(clip, range(count)))
    rows = (
        f"clip{number},A {WORDS['appearance'][noun]} is {WORDS['motion'][verb]}.\n"
        for number, (noun, verb) in enumerate(words)
    )
    (folder / "captions.csv").write_text("video,caption\n" + "".join(rows))


def read_store(folder: Path) -> None:
    clips = list(read_captions([folder / "captions.csv"]).clips.values())
    with timed(f"{len(clips):,} clips, opening the store and reading one"):
        store = FeatureStore(folder / "store")
        store[clips[-1].id]
    with store, timed(f"{len(clips):,} clips, matching them to their captions"):
        assert len(from_store(store, clips, {})) == len(clips)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--videos", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--clips", type=int, default=100_000)
    options = parser.parse_args()
    if not (options.folder / "captions.csv").exists():
        write_store(options.folder, options.clips)
    read_store(options.folder)
    for count in options.videos:
        with tempfile.TemporaryDirectory() as folder:
            output(Path(folder), count)


if __name__ == "__main__":
    main()
