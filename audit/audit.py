"""Prepare a blind audit of captions, collect its labels, and report. README.md has the steps."""

import argparse
import csv
import json
import random
import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from vidtell.batching import batched
from vidtell.errors import VideoError
from vidtell.video.discovery import find_videos
from vidtell.video.frames import sample
from vidtell.video.spec import FrameSpec

HERE = Path(__file__).parent
LABELS = ("good", "vague", "minor", "wrong", "nonsense")
RIGHT = LABELS[:3]
_CLIPS_A_LABELLER = 30
_RESAMPLES = 10_000

Labels = dict[tuple[str, str], str]
"""By clip and caption."""


def read_labels(path: Path = HERE / "labels.csv") -> Labels:
    with path.open(encoding="utf-8", newline="") as file:
        return {(row["clip"], row["caption"]): row["label"].strip() for row in csv.DictReader(file)}


def write_labels(path: Path, rows: Iterable[tuple[str, str, str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("clip", "caption", "label"), *rows])


def read_rows(path: Path) -> list[dict]:
    """JSON Lines with `id`, `caption` and perhaps `confidence`, as vidtell writes them."""
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def contact_sheet(video: Path) -> Image.Image:
    (picked,) = sample(video, {"sheet": FrameSpec(frames=4, phase=0.5, size=512)})
    if isinstance(picked, VideoError):
        raise picked
    frames = picked.channels["sheet"]
    width, height = (round(512 * min(ratio, 1)) for ratio in (frames.aspect, 1 / frames.aspect))
    sheet = Image.new("RGB", (2 * width + 4, 2 * height + 4), "white")
    for index, picture in enumerate(frames.pictures):
        corner = (index % 2 * (width + 4), index // 2 * (height + 4))
        sheet.paste(Image.fromarray(picture).resize((width, height)), corner)
    return sheet


def prepare(systems: Sequence[Path], videos: Sequence[Path], folder: Path) -> None:
    """A sub-folder for each labeller, with the captions that have no label yet."""
    known, wanted = read_labels(), defaultdict(set)
    for row in (row for path in systems for row in read_rows(path)):
        if (row["id"], row["caption"]) not in known:
            wanted[row["id"]].add(row["caption"])
    files = {video.path.stem: video.path for video in find_videos(videos, print)[0]}
    shuffled = random.Random(0).sample
    for number, clips in enumerate(batched(shuffled([*wanted], len(wanted)), _CLIPS_A_LABELLER), 1):
        (part := folder / str(number)).mkdir(parents=True)
        shutil.copy(HERE / "guide.md", part)
        for clip in clips:
            contact_sheet(files[clip]).save(part / f"{clip}.png", compress_level=1)
        rows = [(c, s, "") for c in clips for s in shuffled(sorted(wanted[c]), len(wanted[c]))]
        write_labels(part / "labels.csv", rows)
        print(f"{part}: {len(rows)} captions of {len(clips)} clips")


def collect(folder: Path) -> None:
    labels = read_labels()
    for path in sorted(folder.glob("*/labels.csv")):
        new = read_labels(path)
        if faults := [key for key, label in new.items() if label not in LABELS]:
            raise SystemExit(f"{path}: {len(faults)} captions lack a label, such as {faults[0]}")
        labels = new | labels
    write_labels(HERE / "labels.csv", sorted((*key, label) for key, label in labels.items()))


def interval(values: np.ndarray) -> str:
    """The mean in percent, with a 95% bootstrap interval over clips."""
    means = np.random.default_rng(0).choice(values, (_RESAMPLES, len(values))).mean(axis=1)
    low, high = 100 * np.quantile(means, (0.025, 0.975))
    return f"{100 * values.mean():.0f} ({low:.0f} to {high:.0f})"


def area_under_roc(scores: np.ndarray, right: np.ndarray) -> float:
    return float((1 + np.sign(scores[right, None] - scores[None, ~right])).mean() / 2)


def report(systems: Sequence[Path]) -> None:
    """On the clips that every system has. Differences are paired, and from the first system."""
    known, tables = read_labels(), [{r["id"]: r for r in read_rows(path)} for path in systems]
    clips = sorted(set(tables[0]).intersection(*tables))
    print(f"| {len(clips)} clips, % | Wrong | Nonsense | Good | Vague | Wrong, less the first's |")
    print("|---|---|---|---|---|---|")
    first, remarks = None, []
    for path, table in zip(systems, tables, strict=True):
        labels = np.array([known[clip, table[clip]["caption"]] for clip in clips])
        right = np.isin(labels, RIGHT)
        wrong = 1.0 - right
        shares = [f"{100 * (labels == name).mean():.0f}" for name in ("nonsense", "good", "vague")]
        gap = "" if first is None else interval(wrong - first)
        print(f"| {' | '.join([path.stem, interval(wrong), *shares, gap])} |")
        first = wrong if first is None else first
        if "confidence" in table[clips[0]]:
            scores = np.array([table[clip]["confidence"] for clip in clips])
            thirds = ", ".join(
                f"{scores[third].mean():.2f} against {right[third].mean():.2f}"
                for third in np.array_split(scores.argsort(), 3)
            )
            remarks.append(
                f"{path.stem}: area under the ROC curve {area_under_roc(scores, right):.2f}; "
                f"in thirds, mean confidence against the share that is right: {thirds}"
            )
    print("", *remarks, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    parsers = {step: commands.add_parser(step.__name__) for step in (prepare, collect, report)}
    for step, own in parsers.items():
        own.set_defaults(step=step)
    parsers[prepare].add_argument("systems", type=Path, nargs="+")
    parsers[prepare].add_argument("--videos", type=Path, nargs="+", required=True)
    parsers[prepare].add_argument("-o", dest="folder", type=Path, required=True)
    parsers[collect].add_argument("folder", type=Path)
    parsers[report].add_argument("systems", type=Path, nargs="+")
    options = vars(parser.parse_args())
    options.pop("step")(**options)


if __name__ == "__main__":
    main()
