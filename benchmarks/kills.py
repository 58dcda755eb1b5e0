"""Kill commands at random moments, and fill their disk, and see whether any work is lost.

python benchmarks/kills.py [CASE...] [--kills 20] [--limits 4]

After each break the output must be readable, hold all that it held before, and hold nothing that
an unbroken run's does not. Once the command has been repeated to its end, the two must be equal.
Runs are forked from this process, so that they spend their time on work and not on imports.
"""

import argparse
import csv
import importlib
import io
import json
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
import toy

from vidtell import cli
from vidtell.features.store import FeatureStore, pack
from vidtell.model.folder import load_model

VIDEOS = 40
Finished = dict[str, object]


@dataclass(frozen=True)
class Case:
    arguments: Sequence[str]
    """The command, less its `-o`. It is run in the folder that `prepare` fills."""
    output: str
    finished: Callable[[Path], Finished]
    """Each finished piece of work in an output that exists. It raises if that is unreadable."""
    whole: Callable[[Path], object] | None = None
    """What else must be equal at the end."""


def table(path: Path) -> Finished:
    text = path.read_bytes().decode("utf-8-sig")
    assert text.endswith("\r\n"), "a row is cut short"
    scenes = defaultdict(list)
    for row in csv.DictReader(io.StringIO(text, newline=""), strict=True):
        scenes[row["id"]].append(row)
    return dict(scenes)


def array(path: Path) -> Finished:
    return {row["id"]: row for row in json.loads(path.read_bytes())}


def subtitles(folder: Path) -> Finished:
    return {file.name: file.read_bytes() for file in folder.glob("*.srt")}


def features(folder: Path) -> Finished:
    if not FeatureStore.exists(folder):
        return {}
    with FeatureStore(folder) as store:
        return {name: (clip.start, clip.end, pack(clip.tracks)) for name, clip in store.items()}


def validations(run: Path) -> Finished:
    if not (run / "log.csv").exists():
        return {}
    load_model(run)
    return {row: row for row in (run / "log.csv").read_text().splitlines()[1:]}


RECIPE = """[features]
appearance = "./backbone"
motion = "none"
[model]
fusion = "appearance"
hidden = 16
pathway = 16
[training]
epochs = 24
"""
CAPTION = ("caption", "videos", "--model", "model")
CASES = {
    "caption": Case([*CAPTION, "--scenes"], "captions.csv", table, Path.read_bytes),
    "json": Case(CAPTION, "captions.json", array, Path.read_bytes),
    "subtitles": Case([*CAPTION, "--format", "srt"], "subtitles", subtitles),
    "extract": Case(
        ["extract", "videos", "--appearance", "./backbone", "--motion", "none"], "store", features
    ),
    "train": Case(
        ["train", "recipe.toml", "--captions", "captions.csv", "--videos", "videos"],
        "run",
        validations,
        lambda run: (run / "weights.safetensors").read_bytes(),
    ),
}


def prepare() -> None:
    os.environ["VIDTELL_WEIGHTS"] = str(Path("weights").absolute())
    for number in range(VIDEOS):
        toy.write_video(Path(f"videos/clip{number:02}.mp4"), number, shots=1 + number % 3)
    toy.write_model(Path("model"), toy.write_backbone(Path("backbone")))
    rows = [f"clip{n:02},{' '.join(random.Random(n).sample(toy.WORDS, 3))}" for n in range(VIDEOS)]
    Path("captions.csv").write_text("\n".join(["video,caption", *rows]))
    Path("recipe.toml").write_text(RECIPE)


class Trial:
    """One case's unbroken run, and its broken ones."""

    def __init__(self, case: Case) -> None:
        self.case, self.folder = case, Path("output")
        self.path = self.folder / case.output
        self.clear()
        self.complete()  # the first run also fills caches
        self.clear()
        started = time.monotonic()
        self.complete()
        self.seconds = time.monotonic() - started
        self.largest = max(file.stat().st_size for file in self.folder.rglob("*") if file.is_file())
        self.unbroken, self.whole = self.finished(), case.whole and case.whole(self.path)
        assert self.unbroken
        self.breaks: Counter[str] = Counter()

    def kill(self, share: float) -> bool:
        """Kill a run this far through what it has left. False if it ended before that."""
        left = 1 - len(self.finished()) / len(self.unbroken) / 2  # half allows for starting up
        child = self.start()
        time.sleep(share * left * self.seconds)
        before = self.finished()
        os.kill(child, signal.SIGKILL)
        if status := self.wait(child):
            assert status == -signal.SIGKILL, Path("log").read_text()
            self.check(before, "kills")
        return bool(status)

    def starve(self, share: float) -> None:
        """Let no file grow past this share of the largest that the command writes."""
        before = self.finished()
        assert self.wait(self.start(limit=int(share * self.largest))) > 0
        self.check(before, "full disks")

    def check(self, before: Finished, kind: str) -> None:
        after = self.finished()
        assert before.keys() <= after.keys(), "finished work was lost"
        assert all(self.unbroken[name] == piece for name, piece in after.items()), "work differs"
        self.breaks[kind] += 1
        self.breaks[f"{kind} part-way"] += 0 < len(after) < len(self.unbroken)

    def resume(self) -> None:
        self.complete()
        assert self.finished() == self.unbroken
        assert self.whole == (self.case.whole and self.case.whole(self.path))
        self.breaks["equal endings"] += 1
        self.clear()

    def finished(self) -> Finished:
        return self.case.finished(self.path) if self.path.exists() else {}

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def complete(self) -> None:
        assert self.wait(self.start()) == 0, Path("log").read_text()

    def start(self, limit: int = resource.RLIM_INFINITY) -> int:
        if child := os.fork():
            return child
        status: object = 70
        try:
            os.dup2(os.open("log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
            sys.argv = ["vidtell", *self.case.arguments, "-o", str(self.path)]
            cli.main()
        except SystemExit as stop:
            status = stop.code or 0
        except BaseException as error:
            sys.excepthook(type(error), error, error.__traceback__)
        finally:
            os._exit(status)

    def wait(self, child: int) -> int:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status != 70, Path("log").read_text()
        return status


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=list(CASES))
    parser.add_argument("--kills", type=int, default=20, help="for each case")
    parser.add_argument("--limits", type=int, default=4, help="full disks, for each case")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    torch.set_num_threads(1)  # a pool of threads would not survive the fork
    for module in ("vidtell.captioner", "vidtell.training.loop", "torch._dynamo"):
        importlib.import_module(module)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        prepare()
        for name in options.cases:
            trial = Trial(CASES[name])
            trial.clear()
            while trial.breaks["kills"] < options.kills:
                for _ in range(min(3, options.kills - trial.breaks["kills"])):
                    if not trial.kill(chance.random()):
                        break
                trial.resume()
            for _ in range(options.limits):
                trial.starve(chance.uniform(0.1, 0.9))
                trial.resume()
            counts = ", ".join(f"{count} {what}" for what, count in sorted(trial.breaks.items()))
            print(f"{name}: {counts}; an unbroken run took {trial.seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main()
