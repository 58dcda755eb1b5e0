"""Give an LSTM model the trigrams of these files' training captions, which its search keeps to.

python recipes/fluency.py MODEL CARDS CAPTIONS...

CARDS is the table that cards.py writes. All of its trigrams are kept.
"""

import sys
from pathlib import Path

import numpy as np

from vidtell.data import read_captions
from vidtell.generation.fluency import common_trigrams
from vidtell.model.folder import load_model, save_model

LEAST_CLIPS = 4


def main(folder: Path, cards: Path, *files: Path) -> None:
    model, clips = load_model(folder), read_captions(files).clips.values()
    captions = (clip.captions for clip in clips if clip.split in ("train", None))
    common = common_trigrams(captions, model.tokenizer, LEAST_CLIPS)
    drawn = common_trigrams(read_captions(cards).references().values(), model.tokenizer, 1)
    model.trigrams = np.unique(np.concatenate([common, drawn]), axis=0)
    save_model(model, folder)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
