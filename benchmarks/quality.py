"""A model's two styles beside other systems' captions.

python benchmarks/quality.py --captions FILE --clips LIST --features STORE [--peers FILE...]
"""

import argparse
from pathlib import Path

from vidtell.data import read_captions, read_ids, read_predictions
from vidtell.features.store import FeatureStore
from vidtell.metrics import Scorer, Scores
from vidtell.model.folder import load_model
from vidtell.options import STYLES


def row(name: str, scores: Scores) -> str:
    cells = [name, str(scores.clips)]
    for metric in ("bleu_4", "meteor", "rouge_l", "cider", "identified"):
        value = scores.corpus[metric]
        cells.append("–" if value is None else f"{100 * value:.1f}")
        if value is not None and metric in ("cider", "identified"):
            cells[-1] += " ({:.1f} to {:.1f})".format(*(100 * n for n in scores.intervals[metric]))
    return f"| {' | '.join(cells)} | {scores.distinct:.0%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--captions", type=Path, required=True)
    parser.add_argument("--clips", type=Path, required=True)
    parser.add_argument("--features", type=Path, required=True)
    parser.add_argument("--peers", type=Path, nargs="+", default=[])
    parser.add_argument("--model")
    options = parser.parse_args()
    references = read_captions([options.captions]).select(ids=read_ids(options.clips)).references()
    scorer, model = Scorer(references, identified=True), load_model(options.model)
    with FeatureStore(options.features) as store:
        clips = [store[clip] for clip in references]

    ours = {}
    for style in STYLES:
        captions = list(model.caption(clips, style=style))
        ours[style] = dict(zip(references, map(str, captions), strict=True))
        scores = scorer.score(ours[style])
        print(row(style, scores))

    for path in options.peers:
        theirs = {c: text for c, text in read_predictions(path).items() if c in references}
        if len(theirs) == len(references):
            print(row(path.stem, scorer.score(theirs)))
            continue
        part = Scorer({clip: references[clip] for clip in theirs}, identified=True)
        for name, predictions in {path.stem: theirs, **ours}.items():
            print(row(name, part.score({clip: predictions[clip] for clip in theirs})))


if __name__ == "__main__":
    main()
