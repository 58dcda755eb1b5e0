"""Fit a pretrained model's checker to audited captions of development clips, and save it there.

python audit/calibrate.py MODEL --features STORE --captions FILE... --clips LIST... [--split val]

The clips' candidates are kept in MODEL/candidates.jsonl, which `audit.py prepare` takes. Those with
no label are left out, so a retrained model can be calibrated on the labels that there are.
"""

import argparse
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from audit import RIGHT, area_under_roc, read_labels, read_rows
from vidtell.architecture import Checker
from vidtell.backbones.spec import KEYFRAME
from vidtell.data import CaptionSet, read_captions, read_ids
from vidtell.features.store import FeatureStore
from vidtell.hardware import tune_process
from vidtell.metrics import Cider
from vidtell.model.evidence import add_matches, weigh
from vidtell.model.folder import load_model, save_model
from vidtell.model.pretrained import PretrainedModel
from vidtell.progress import reporter

UTILITY = {"good": 1, "vague": 0.3, "minor": 0.4, "wrong": -1, "nonsense": -1.5}
CIDER_WEIGHT = {"detailed": 0, "brief": 6}  # beside the utility; 100 points of CIDEr are 1
RIDGE = 0.1  # on standardised evidence, against a mean loss
FOLDS = 10


@torch.inference_mode()
def draw(model: PretrainedModel, store: FeatureStore, clips: Sequence[str], path: Path) -> None:
    """Append the candidates of the clips that the file lacks."""
    done = {row["id"] for row in read_rows(path)} if path.exists() else set()
    clips = [clip for clip in clips if clip not in done]
    for clip in reporter(True).track(clips, len(clips), "Drawing candidates"):
        inputs = model.collate([store[clip]])
        prefixes = model.decoder.new_cache(inputs[KEYFRAME].vectors[0, 0])
        found = model.candidates(inputs, prefixes, model.search, "detailed")
        add_matches(found, partial(model.match, inputs))
        rows = ({"id": clip, "caption": c.text, "evidence": c.evidence} for c in found)
        with path.open("a", encoding="utf-8") as file:
            file.write("".join(json.dumps(row) + "\n" for row in rows))


def standardised(rows: Sequence[dict], names: Sequence[str]) -> tuple[np.ndarray, ...]:
    values = np.array([[row["evidence"][name] for name in names] for row in rows])
    mean, spread = values.mean(axis=0), values.std(axis=0) + 1e-9
    return (values - mean) / spread, mean, spread


def fit_ranking(rows: Sequence[dict], names: Sequence[str], style: str) -> dict[str, float]:
    """Ridge regression within clips, as only differences among a clip's candidates choose one."""
    values, _, spread = standardised(rows, names)
    targets = np.array([UTILITY[r["label"]] + CIDER_WEIGHT[style] * r["cider"] for r in rows])
    clips = np.unique([row["id"] for row in rows], return_inverse=True)[1]
    for clip in range(clips.max() + 1):
        values[clips == clip] -= values[clips == clip].mean(axis=0)
    gram = values.T @ values / len(rows) + RIDGE * np.eye(len(names))
    weights = np.linalg.solve(gram, values.T @ targets / len(rows))
    return dict(zip(names, (weights / spread).tolist(), strict=True))


def logistic(values: np.ndarray, right: np.ndarray, ridge: float) -> np.ndarray:
    """Weights and, last, a bias, by Newton's method."""
    values = np.column_stack([values, np.ones(len(values))])
    weights, penalty = np.zeros(values.shape[1]), np.diag([ridge] * (values.shape[1] - 1) + [0])
    for _ in range(20):
        p = 1 / (1 + np.exp(-values @ weights))
        hessian = (values.T * p * (1 - p)) @ values / len(values) + penalty
        gradient = values.T @ (p - right) / len(values) + penalty @ weights
        weights -= np.linalg.solve(hessian, gradient)
    return weights


def fit_confidence(rows: Sequence[dict], names: Sequence[str]) -> dict[str, float]:
    values, mean, spread = standardised(rows, names)
    *weights, bias = logistic(values, np.isin([row["label"] for row in rows], RIGHT), RIDGE / 5)
    weights = np.array(weights) / spread
    return dict(zip(names, weights.tolist(), strict=True)) | {"bias": float(bias - weights @ mean)}


def fit(rows: Sequence[dict]) -> Checker:
    names = [*rows[0]["evidence"]]
    cheap = [name for name in names if not name.startswith("match_")]
    return Checker(
        shortlist={style: fit_ranking(rows, cheap, style) for style in CIDER_WEIGHT},
        choice={style: fit_ranking(rows, names, style) for style in CIDER_WEIGHT},
        confidence=fit_confidence(rows, names),
    )


def choose(checker: Checker, rows: Sequence[dict], style: str) -> dict:
    """As the model does, of one clip's candidates."""
    ranked = sorted(rows, key=lambda row: -weigh(checker.shortlist[style], row["evidence"]))
    best = max(
        ranked[: checker.finalists], key=lambda r: weigh(checker.choice[style], r["evidence"])
    )
    return best | {"logit": weigh(checker.confidence, best["evidence"])}


def cross_validate(rows: Sequence[dict]) -> dict[str, list[dict]]:
    """For each style, each clip's choice by a checker that was fitted without that clip."""
    clips, chosen = sorted({row["id"] for row in rows}), {style: [] for style in CIDER_WEIGHT}
    for held in (clips[fold::FOLDS] for fold in range(FOLDS)):
        checker = fit([row for row in rows if row["id"] not in held])
        for style, own in chosen.items():
            own += [choose(checker, [r for r in rows if r["id"] == clip], style) for clip in held]
    return chosen


def describe(chosen: Sequence[dict]) -> str:
    labels = np.array([row["label"] for row in chosen])
    right, logits = np.isin(labels, RIGHT), np.array([row["logit"] for row in chosen])
    return (
        f"{1 - right.mean():.0%} wrong, {(labels == 'good').mean():.0%} good, "
        f"CIDEr {100 * np.mean([row['cider'] for row in chosen]):.0f}, "
        f"confidence's area under the ROC curve {area_under_roc(logits, right):.2f}"
    )


def labelled(rows: Sequence[dict], captions: CaptionSet) -> list[dict]:
    labels = read_labels()
    rows = [r | {"label": labels[key]} for r in rows if (key := (r["id"], r["caption"])) in labels]
    if ids := [row["id"] for row in rows]:
        references = captions.select(ids=[*dict.fromkeys(ids)]).references()
        ciders = Cider(references).score(ids, [row["caption"] for row in rows])
        rows = [row | {"cider": cider} for row, cider in zip(rows, ciders, strict=True)]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--features", type=Path, required=True)
    parser.add_argument("--captions", type=Path, nargs="+", required=True)
    parser.add_argument("--clips", type=Path, nargs="+", required=True)
    parser.add_argument("--split", help="of the captions, whose clips are used too")
    options = parser.parse_args()
    tune_process()
    model, path = load_model(options.model), options.model / "candidates.jsonl"
    captions = read_captions(options.captions)
    clips = [clip for listing in options.clips for clip in read_ids(listing)]
    clips += captions.select(options.split).clips if options.split else ()
    with FeatureStore(options.features) as store:
        draw(model, store, [clip for clip in clips if clip in store], path)
    rows = labelled(drawn := read_rows(path), captions)
    print(f"{len(rows):,} of {len(drawn):,} candidates have a label")
    if 4 * len(rows) < len(drawn):
        raise SystemExit(f"too few: audit {path}, and run this again")
    chosen = cross_validate(rows)
    for style, own in chosen.items():
        print(f"{style}, cross-validated on {len(own)} clips: {describe(own)}")
    model.search = model.search.model_copy(update={"checker": fit(rows)})
    save_model(model, options.model)


if __name__ == "__main__":
    main()
