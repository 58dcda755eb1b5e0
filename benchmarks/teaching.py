"""Does `--from` teach a kind of clip that a model has never met? The kind is cooking.

python benchmarks/teaching.py --captions FILE... --features STORE --clips LIST... -o FOLDER

A small base is trained without any clip that a caption calls cooking. It is then taught 100 cooking
clips, and compared on the listed cooking clips with itself and with a model trained on those alone.
"""

import argparse
import csv
import random
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import vidtell
from vidtell.data import Clip, read_captions, read_ids
from vidtell.features.store import FeatureStore
from vidtell.metrics import Cider
from vidtell.model.folder import load_model

COOKING = re.compile(
    r"\b(cook|kitchen|recipe|ingredient|chef|slic|chop|peel|fry|frie[ds]|boil|stir|onion|dough)",
    re.I,
)
CAPTIONS_A_CLIP = 2
BASE = """[model]
hidden = 256
pathway = 192
attention = 64
embedding = 192
lexicon = true
styles = true
[training]
rate = 0.004
wide_layer = 192
epochs = 1
min_clips = 10
noise = 0.4
validations = 1
"""


def cooking(clip: Clip) -> float:
    return sum(bool(COOKING.search(caption)) for caption in clip.captions) / len(clip.captions)


def write(path: Path, clips: Iterable[tuple[str, Sequence[str]]]) -> Path:
    with path.open("w", newline="") as file:
        rows = [(clip, caption) for clip, captions in clips for caption in captions]
        csv.writer(file).writerows([("video", "caption"), *rows])
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--captions", type=Path, nargs="+", required=True)
    parser.add_argument("--features", type=Path, required=True)
    parser.add_argument("--clips", type=Path, nargs="+", required=True)
    parser.add_argument("-o", dest="folder", type=Path, required=True)
    options = parser.parse_args()
    folder, rng = options.folder, random.Random(0)
    folder.mkdir(exist_ok=True)
    everything, store = read_captions(options.captions), FeatureStore(options.features)
    seen = [clip for clip in everything.select("train").clips.values() if clip.id in store]
    others = write(folder / "others.csv", ((c.id, c.captions) for c in seen if not cooking(c)))
    chosen = rng.sample([clip for clip in seen if cooking(clip) > 0.25], 100)
    mine = write(
        folder / "mine.csv", ((c.id, rng.sample(c.captions, CAPTIONS_A_CLIP)) for c in chosen)
    )
    (folder / "base.toml").write_text(BASE)
    runs = {
        "base": {"recipe": folder / "base.toml", "captions": others},
        "from nothing": {"captions": mine},
        "taught": {"captions": mine, "from_": folder / "base"},
    }
    listed = everything.select(ids=[clip for path in options.clips for clip in read_ids(path)])
    references = {c.id: c.captions for c in listed.clips.values() if cooking(c) > 0.25}
    scorer = Cider(references)
    for name, arguments in runs.items():
        vidtell.train(**arguments, features=options.features, output=folder / name, verbose=True)
        captions = list(load_model(folder / name).caption(store[clip] for clip in references))
        cider = 100 * scorer.score(list(references), [caption.text for caption in captions]).mean()
        old = {word.lower() for word in load_model(folder / "base").tokenizer.tokens}
        new = [{word.text.lower() for word in caption.words} - old for caption in captions]
        print(
            f"{name}: CIDEr {cider:.1f} on {len(captions)} clips; {sum(map(bool, new))} captions "
            f"have words that the base lacks: {' '.join(sorted(set().union(*new)))}"
        )


if __name__ == "__main__":
    main()
