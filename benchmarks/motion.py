"""How much motion the motion channel holds: what changes when a clip is frozen or shuffled.

python benchmarks/motion.py VIDEO... --captions FILE... [--model DIR]

Only the motion channel's frames are changed. A frozen clip repeats its middle frame.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import vidtell
from vidtell.backbones.loading import load_backbones
from vidtell.data import read_captions
from vidtell.features.clip import ClipFeatures, Track
from vidtell.hardware import tune_process
from vidtell.metrics import paired_test, score
from vidtell.video.frames import sample


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--captions", type=Path, nargs="+", required=True)
    parser.add_argument("--model", default="fast")
    options = parser.parse_args()
    captioner = vidtell.load(options.model)
    model = captioner.model
    backbones = load_backbones(model.features, captioner.extractor.hardware)
    tune_process()
    random = np.random.default_rng(0)
    orders = {
        "as it is": np.arange,
        "frozen": lambda count: np.full(count, count // 2),
        "shuffled": random.permutation,
    }

    clips = {name: [] for name in orders}
    for video in options.videos:
        (picked,) = sample(video, model.features)
        still, moving = picked.channels["appearance"], picked.channels["motion"]
        appearance = Track(backbones["appearance"]([still.pictures])[0], still.times)
        plain = ClipFeatures(picked.start, picked.end, {})
        for name, order in orders.items():
            (vectors,) = backbones["motion"]([moving.pictures[order(len(moving.times))]])
            tracks = {"appearance": appearance, "motion": Track(vectors, moving.times)}
            clips[name].append(replace(plain, tracks=tracks))

    ids = [video.stem for video in options.videos]
    references = read_captions(options.captions).select(ids=ids).references()
    print("| Motion frames | Cosine of the mean vector | Captions changed | CIDEr | p |")
    print("|---|---|---|---|---|")
    first = None
    for name, own in clips.items():
        means = model.collate(own)["motion"].mean()
        texts = np.array([caption.text for caption in model.caption(own)])
        scores = score(dict(zip(ids, texts.tolist(), strict=True)), references, meteor=False)
        first = first or (means, texts, scores)
        cosine = torch.cosine_similarity(means, first[0]).mean()
        p_value = paired_test(scores, first[2])["cider"].p_value
        print(
            f"| {name} | {cosine:.3f} | {(texts != first[1]).mean():.0%} "
            f"| {100 * scores.corpus['cider']:.1f} | {p_value:.2f} |"
        )


if __name__ == "__main__":
    main()
