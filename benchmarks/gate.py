"""What a TDDF model's gate selects, and whether the selection explains the words.

python benchmarks/gate.py --features STORE --clips LIST... [--model DIR] [--plot FILE.png]
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
import torch

from vidtell.backbones.spec import require_features
from vidtell.data import read_ids
from vidtell.features.clip import ClipFeatures
from vidtell.features.store import FeatureStore
from vidtell.model.attribution import annotate
from vidtell.model.folder import load_model
from vidtell.model.model import Model
from vidtell.nn.attention import Steps
from vidtell.output.plots import PATHWAY_STYLES, figure
from vidtell.text.word_classes import WordClass, word_classes


class Words(NamedTuple):
    """One row for each word of the model's own captions."""

    classes: np.ndarray
    selection: np.ndarray
    blanked: np.ndarray
    """Its probability, given the same words before it, with each channel blank throughout."""


@torch.inference_mode()
def measure(model: Model, clips: Sequence[ClipFeatures]) -> Words:
    captions = list(model.caption(clips))
    sentences = [[model.tokenizer.find(word.text) for word in c.words] for c in captions]
    channels = model.collate(clips)
    blanked = []
    for name, channel in channels.items():
        blank = Steps(torch.zeros_like(channel.vectors), channel.mask)  # the training mean
        memory = model.decoder.encode(channels | {name: blank})
        again = annotate(model.decoder, model.tokenizer, memory, list(channels), clips, sentences)
        blanked.append([word.probability for caption in again for word in caption.words])
    classes = word_classes(model.tokenizer)
    return Words(
        np.array([classes[number] for sentence in sentences for number in sentence]),
        np.array([list(word.pathways.values()) for c in captions for word in c.words]),
        np.array(blanked).T,
    )


def report(words: Words, pathways: Sequence[str]) -> str:
    def shares(selection: np.ndarray) -> str:
        return ", ".join(f"{n} {s:.2f}" for n, s in zip(pathways, selection.mean(0), strict=True))

    lines = [
        f"mean selection, {len(words.classes)} words: {shares(words.selection)}",
        f"a word's largest selection, on average: {words.selection.max(1).mean():.2f}",
    ]
    for kind in get_args(WordClass):
        own = words.classes == kind
        lines.append(f"{kind}, {own.sum()} words: {shares(words.selection[own])}")
    chosen = words.selection.argmax(1)
    content = words.classes != "function"
    faithful = words.blanked.argmin(1) == chosen  # never so for correlation, which is no channel
    groups = {"all content words": content, "those that chose a channel": content & (chosen < 2)}
    groups |= {f"those that chose {n}": content & (chosen == i) for i, n in enumerate(pathways[:2])}
    lines.append("blanking the selected channel hurts a word more than blanking the other:")
    for name, own in groups.items():
        lines.append(f"  {name}: {faithful[own].sum() / max(own.sum(), 1):.0%} of {own.sum()}")
    return "\n".join(lines)


def plot(words: Words, pathways: Sequence[str], path: Path) -> None:
    names = {"noun": "Nouns and adjectives", "verb": "Verbs", "function": "Function words"}
    means = np.array([words.selection[words.classes == kind].mean(0) for kind in names])
    with figure(path, 7, 2.6) as (axes,):
        for index, (pathway, hatch) in enumerate(zip(pathways, ("", "//", ".."), strict=True)):
            bars = axes.barh(
                list(names.values()),
                means[:, index],
                left=means[:, :index].sum(1),
                color=PATHWAY_STYLES[pathway][0],
                edgecolor="white",
                hatch=hatch,
                label=pathway,
            )
            labels = [f"{share:.2f}" if share > 0.06 else "" for share in means[:, index]]
            box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
            axes.bar_label(bars, labels, label_type="center", bbox=box)
        axes.set(xlim=(0, 1), xlabel="Mean selection")
        axes.invert_yaxis()
        axes.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", type=Path, required=True)
    parser.add_argument("--clips", type=Path, nargs="+", required=True)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    model = load_model(options.model)
    with FeatureStore(options.features) as store:
        require_features(model.features, "the model", store.spec, "the store")
        words = measure(model, [store[clip] for path in options.clips for clip in read_ids(path)])
    print(report(words, model.pathways))
    if options.plot:
        plot(words, model.pathways, options.plot)


if __name__ == "__main__":
    main()
