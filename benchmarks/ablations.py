"""Does the fusion unit earn its place? The default model, beside heads that see less.

python benchmarks/ablations.py WORK --clips LIST... -o FOLDER

WORK is `make model`'s folder. Each head is trained by its recipe, and gets its checker. FOLDER gets
every system's captions in both styles, for `vidtell score` and for an audit.
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

import vidtell
from vidtell.backbones.spec import KEYFRAME
from vidtell.data import read_ids
from vidtell.features.store import FeatureStore
from vidtell.hardware import tune_process
from vidtell.model.folder import load_model
from vidtell.nn import register_fusion
from vidtell.options import STYLES
from vidtell.progress import reporter
from vidtell.training.recipe import Recipe

LEXICONS = {"blind": False, "lexicon": True}


class Blind(nn.Module):
    def __init__(self, channel_widths: Sequence[int], state_width: int, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, channels: Sequence[Tensor], state: Tensor) -> Tensor:
        return state.new_zeros(len(state), self.width)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--clips", type=Path, nargs="*", default=[])
    parser.add_argument("-o", dest="folder", type=Path, required=True)
    options = parser.parse_args()
    tune_process()
    register_fusion("blind", Blind, attention="none")
    default = load_model(options.work / "default")
    models = {"default": default}
    for name, lexicon in LEXICONS.items():
        recipe = Recipe.read(options.work / "recipe.toml")
        recipe = recipe.override(model={"fusion": "blind", "lexicon": lexicon})
        run = vidtell.train(recipe.model_dump(exclude_unset=True), output=options.folder / name)
        models[name] = load_model(run)
        models[name].search = default.search
        models[name].share_networks(default)

    clips = [clip for path in options.clips for clip in read_ids(path)]
    new_cache = default.decoder.new_cache
    with FeatureStore(options.work / "store") as store:
        for clip in reporter(True).track(clips, len(clips), "Captioning"):
            features = store[clip]
            shared = new_cache(torch.from_numpy(features.tracks[KEYFRAME].vectors[0]).float())
            for name, model in models.items():
                model.decoder.new_cache = lambda _, shared=shared: shared  # they share most states
                for style in STYLES:
                    (caption,) = model.caption([features], style=style)
                    row = {"id": clip, "caption": caption.text, "confidence": caption.confidence}
                    with (options.folder / f"{name}-{style}.jsonl").open("a") as file:
                        print(json.dumps(row), file=file)


if __name__ == "__main__":
    main()
