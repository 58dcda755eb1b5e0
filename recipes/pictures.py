"""Gather the photographs that the default model learns from, and write their captions as one table.

python recipes/pictures.py DATA FOLDER
"""

import csv
import json
import shutil
import sys
from collections import defaultdict
from pathlib import Path


def coco(data: Path) -> dict[Path, list[str]]:
    """Every picture that has several captions. Of two copies, the larger is taken."""
    captions = defaultdict(list)
    for file in sorted(data.glob("coco/**/captions_*.json")):
        for note in json.loads(file.read_text(encoding="utf-8"))["annotations"]:
            captions[note["image_id"]].append(note["caption"])
    published = set(captions)
    with (data / "text/coco_pictured.csv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table):
            if int(row["image_id"]) not in published:
                captions[int(row["image_id"])].append(row["caption"])
    files = sorted(data.glob("coco/**/*.jpg"), key=lambda file: file.stat().st_size)
    by_id = {int(file.stem.rpartition("_")[2]): file for file in files}
    return {by_id[n]: captions[n] for n in sorted(by_id) if len(captions[n]) > 1}


def flickr(data: Path) -> dict[Path, list[str]]:
    """Every picture of the training split that is there."""
    folder, captions = data / "flickr8k", defaultdict(list)
    for line in (folder / "Flickr8k.token.txt").read_text(encoding="utf-8").splitlines():
        name, text = line.split("\t", 1)
        text = text.replace(" ,", ",").replace(" 's", "'s").replace(" .", ".")
        captions[name.partition("#")[0]].append(text)
    names = sorted((folder / "Flickr_8k.trainImages.txt").read_text().split())
    files = (folder / "images" / name for name in names)
    return {file: captions[file.name] for file in files if file.exists()}


def main(data: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "captions.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(("video", "caption"))
        for picture, captions in (coco(data) | flickr(data)).items():
            shutil.copy2(picture, folder)
            table.writerows((picture.stem, caption) for caption in captions)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
