"""Time `vidtell score` beside pycocoevalcap, each as a whole process with all four metrics.

    python benchmarks/scoring.py --set MSVD predictions.json captions.csv --set MSR-VTT ...

Needs Linux, Java and the `meteor` extra. Both programs read the same two JSON files, which hold
only the clips that have predictions, and their scores must agree. Prints a Markdown table.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vidtell.data import align, read_captions, read_predictions

PEER = """
import json, sys
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

predictions, references = (json.load(open(path)) for path in sys.argv[1:])
tokenize = PTBTokenizer().tokenize
res = tokenize({clip: [{"caption": text}] for clip, text in predictions.items()})
gts = tokenize({clip: [{"caption": t} for t in texts] for clip, texts in references.items()})
scores = {f"bleu_{n}": x for n, x in enumerate(Bleu(4).compute_score(gts, res, verbose=0)[0], 1)}
for name, metric in {"meteor": Meteor, "rouge_l": Rouge, "cider": Cider}.items():
    scores[name] = metric().compute_score(gts, res)[0]
print(json.dumps({name: 100 * float(value) for name, value in scores.items()}))
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    scores: dict[str, float]

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def peak_megabytes(pid: int | str) -> float:
    """The memory high-water marks of a process and of its living descendants, added up."""
    with suppress(OSError, IndexError):  # it may end while we look
        peak = Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return int(peak) * 1024 / 1e6 + sum(map(peak_megabytes, children))
    return 0


def measure(arguments: list[str | Path], cache: Path) -> Run:
    """Run Python with these arguments and a cache folder of its own."""
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile("w+") as errors:
        started, peak = time.perf_counter(), 0.0
        command = [sys.executable, *arguments]
        process = subprocess.Popen(command, stdout=output, stderr=errors, env=environment)
        while process.poll() is None:
            peak = max(peak, peak_megabytes(process.pid))
            time.sleep(0.01)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(errors.read())
        return Run(seconds, peak, json.load(output))


def median(runs: Sequence[Run]) -> Run:
    seconds, megabytes, scores = zip(*runs, strict=True)
    return Run(statistics.median(seconds), statistics.median(megabytes), scores[0])


def write_copies(path: Path, clips: Mapping[str, object], copies: int) -> Path:
    """Write the clips as JSON, several times over under new ids."""
    every = {f"{copy}-{clip}": value for copy in range(copies) for clip, value in clips.items()}
    path.write_text(json.dumps(every))
    return path


def benchmark(name: str, predicted: Path, captions: Path, repeats: int, folder: Path) -> list[str]:
    """One column of the table."""
    predictions, references, _ = align(read_predictions(predicted), read_captions([captions]))

    def files(copies: int) -> tuple[Path, Path]:
        return (
            write_copies(folder / f"predictions-{copies}.json", predictions, copies),
            write_copies(folder / f"references-{copies}.json", references, copies),
        )

    def vidtell(paths: tuple[Path, Path], cache: str) -> Run:
        command = ["-m", "vidtell", "score", "--json"]
        return measure([*command, paths[0], "--references", paths[1]], folder / cache)

    once, tenfold = files(1), files(10)
    rounds = [  # in turns, so that other load on the machine falls on both alike
        (
            measure(["-c", PEER, *once], folder),
            vidtell(once, f"cache-{turn}"),
            vidtell(once, f"cache-{turn}"),
            vidtell(tenfold, f"cache-{turn}"),
        )
        for turn in range(repeats)
    ]
    peer, first, later, large = map(median, zip(*rounds, strict=True))
    gap = max(abs(later.scores[metric] - value) for metric, value in peer.scores.items())
    if gap > 1e-7:
        sys.exit(f"{name}: the scores differ: {peer.scores} and {later.scores}")
    return [
        name,
        f"{len(references):,}; {sum(map(len, references.values())):,}",
        str(peer),
        str(later),
        f"{peer.seconds / later.seconds:.1f} times; {later.megabytes / peer.megabytes:.0%}",
        str(first),
        f"{large} ({large.seconds / later.seconds:.1f} times as long)",
        f"{gap:.0e}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    names = ("NAME", "PREDICTIONS", "REFERENCES")
    parser.add_argument("--set", nargs=3, metavar=names, action="append", required=True)
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    options = parser.parse_args()
    columns = [
        [
            "",
            "Clips; references",
            "pycocoevalcap",
            "`vidtell score`",
            "Speed-up; share of its memory",
            "First run, which builds the index",
            "The same clips ten times over",
            "Largest difference in a score, in points",
        ]
    ]
    for name, predicted, captions in options.set:
        with tempfile.TemporaryDirectory() as folder:
            column = benchmark(name, Path(predicted), Path(captions), options.repeats, Path(folder))
        columns.append(column)
    header, *rows = zip(*columns, strict=True)
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
