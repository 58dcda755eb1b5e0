"""Draw blank frames, test cards and slides, with true captions, to train the shipped models on.

A model that has never seen one invents a scene for it.

python recipes/cards.py FOLDER
"""

import csv
import sys
from pathlib import Path
from random import Random

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

COLOURS = {
    "black": (0, 0, 0),
    "white": (255, 255, 255),
    "gray": (128, 128, 128),
    "blue": (10, 30, 200),
    "green": (10, 190, 40),
    "red": (200, 15, 15),
}
BARS = [(1, 1, 1), (1, 1, 0), (0, 1, 1), (0, 1, 0), (1, 0, 1), (1, 0, 0), (0, 0, 1), (0, 0, 0)]
FONTS = ("DejaVu Sans", "DejaVu Serif", "DejaVu Sans Mono", "STIXGeneral")
# Slides name things that could be seen, as the backbones read, and the model must not believe them.
TOPICS = """results budget overview agenda summary questions introduction methods history growth
safety training cooking football music travel animals dogs cars weather health market design plan
review team goals water energy children science garden project next steps thanks chapter"""


def blank(random: Random, size: tuple[int, int]) -> tuple[Image.Image, list[str]]:
    name = random.choice([*COLOURS, "black", "black", "white"])
    noise = np.random.default_rng(random.getrandbits(32)).normal(size=(*size[::-1], 1))
    pixels = np.array(COLOURS[name]) + random.choice((0, 0, 2, 5)) * noise + random.gauss(0, 6)
    picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    return picture, [f"a blank {name} screen"]


def static(random: Random, size: tuple[int, int]) -> tuple[Image.Image, list[str]]:
    grain = random.randint(1, 4)
    shape = (size[1] // grain, size[0] // grain, *random.choice(((), (3,))))
    pixels = np.random.default_rng(random.getrandbits(32)).integers(256, size=shape, dtype=np.uint8)
    picture = Image.fromarray(pixels).resize(size).convert("RGB")
    return picture, ["a screen of static noise"]


def test_card(random: Random, size: tuple[int, int]) -> tuple[Image.Image, list[str]]:
    picture = Image.new("RGB", size)
    draw, (width, height) = ImageDraw.Draw(picture), size
    level, top = random.choice((191, 255)), 0.0
    for bottom in (*sorted(random.uniform(0.6, 0.95) for _ in range(random.randint(0, 2))), 1):
        bars = BARS[: random.randint(7, 8)]
        if top or random.random() < 0.3:
            bars = random.choice((random.sample(BARS, 7), [(n / 9,) * 3 for n in range(10)]))
        for place, bar in enumerate(bars):
            box = (width * place // len(bars), top * height, width, bottom * height)
            draw.rectangle(box, tuple(round(level * part) for part in bar))
        top = bottom
    if random.random() < 0.4:
        draw.circle((width / 2, height / 2), height * 0.45, outline="white", width=3)
    if random.random() < 0.4:
        label = f"{random.randint(0, 99):02}:{random.randint(0, 59):02}"
        draw.rectangle((width * 0.35, height * 0.42, width * 0.65, height * 0.58), "black")
        draw.text((width / 2, height / 2), label, "white", font(random, height // 8), "mm")
    return picture, ["a test pattern with colored bars"]


def slide(random: Random, size: tuple[int, int]) -> tuple[Image.Image, list[str]]:
    picture, ink = background(random, size)
    draw, (width, height) = ImageDraw.Draw(picture), size
    if random.random() < 0.4:
        draw.rectangle((0, 0, width, height // 5), random.choice(("steelblue", "darkorange")))
    draw.text((width // 14, height // 20), phrase(random, 3), ink, font(random, height // 11))
    lines = "\n".join(f"• {phrase(random, 5)}" for _ in range(random.randint(2, 6)))
    small = font(random, height // random.randint(16, 24))
    draw.text((width // 12, height // 4), lines, ink, small, spacing=height // 20)
    return picture, ["a slide with text"]


def title_card(random: Random, size: tuple[int, int]) -> tuple[Image.Image, list[str]]:
    picture, ink = background(random, size)
    draw, (width, height) = ImageDraw.Draw(picture), size
    title = random.choice((str.upper, str.title, str))(phrase(random, 3))
    y = height * random.uniform(0.3, 0.55)
    draw.text((width / 2, y), title, ink, font(random, height // random.randint(9, 15)), "mm")
    if random.random() < 0.5:
        draw.text(
            (width / 2, y + height / 6), phrase(random, 4), ink, font(random, height // 22), "mm"
        )
    if random.random() < 0.3:
        draw.rectangle((20, 20, width - 20, height - 20), outline=ink, width=3)
    return picture, ["a title card with text"]


def background(random: Random, size: tuple[int, int]) -> tuple[Image.Image, str]:
    """Plain or a smooth wash of colours, with an ink that shows on it."""
    dark = random.random() < 0.5
    if random.random() < 0.5:
        picture = Image.new("RGB", size, "black" if dark else "white")
    else:
        shape = (random.randint(1, 3), random.randint(1, 3), 3)
        levels = np.random.default_rng(random.getrandbits(32)).integers(110, size=shape)
        wash = Image.fromarray((levels if dark else 255 - levels).astype(np.uint8))
        picture = wash.resize(size, Image.Resampling.BICUBIC)
    inks = ("white", "white", "gold", "lightblue") if dark else ("black", "darkblue", "darkred")
    return picture, random.choice(inks)


def phrase(random: Random, most: int) -> str:
    return " ".join(random.sample(TOPICS.split(), random.randint(1, most))).capitalize()


def font(random: Random, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_manager.findfont(random.choice(FONTS)), size)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    random = Random(0)
    with (folder / "captions.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(("video", "caption"))
        kinds = {blank: 30, static: 8, test_card: 16, slide: 24, title_card: 24}
        for kind, count in kinds.items():
            for number in range(count):
                picture, captions = kind(random, random.choice(((640, 360), (480, 360))))
                name = f"{kind.__name__}-{number}"
                picture.save(folder / f"{name}.png")
                table.writerows((name, caption) for caption in (captions * 10)[:10])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
