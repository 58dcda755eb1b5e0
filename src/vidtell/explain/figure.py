"""The explanation as a figure for print: the film strip, and under it a column for each word."""

import io
from collections.abc import Sequence
from math import ceil

from matplotlib import font_manager, ft2font
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path

from vidtell.explain.explanation import LEGEND, NEUTRAL, Attribution, Explanation, explain
from vidtell.results import Description
from vidtell.terminal import printable

# Lengths are in inches, from the top left corner.
_WIDTH, _MARGIN, _LABELS = 7.5, 0.1, 0.9
_ROW, _CHART, _COLUMN = 0.19, 0.36, 0.46
_DPI = 240
_WORD_POINTS = 11
_INK, _GREY, _FAINT = "#1A1A1A", "#595959", "#EBEBEB"


def draw(description: Description) -> bytes:
    """A PNG with a panel for each caption. It needs no display."""
    figure = Figure(dpi=_DPI)
    page = _Page(figure.add_axes((0, 0, 1, 1)), "".join(c.text for c in description.captions))
    for it in explain(description.captions, side=480):
        page.y += _MARGIN
        if description.split:
            page.text(0, 0.08, it.span, 8.5, _INK, weight="bold")
            page.y += 0.22
        _strip(page, it)
        for line in _lines(page, it.words):
            _words(page, it, line)
    page.axes.set(xlim=(-_MARGIN, _WIDTH + _MARGIN), ylim=(page.y, 0))
    page.axes.set_axis_off()
    figure.set_size_inches(_WIDTH + 2 * _MARGIN, page.y)
    figure.savefig(png := io.BytesIO(), format="png", dpi=_DPI, facecolor="white")
    return png.getvalue()


class _Page:
    """Draws below the height `y`, which moves down the figure."""

    def __init__(self, axes: Axes, letters: str) -> None:
        self.axes = axes
        self.y = 0.0
        self.families = _families(letters)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        points: float,
        colour: str,
        ha: str = "left",
        weight: str = "normal",
    ) -> None:
        font = {"family": self.families, "size": points, "weight": weight}
        self.axes.text(
            x,
            self.y + y + points / 200,
            printable(text),
            font,
            color=colour,
            ha=ha,
            parse_math=False,
        )

    def box(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        self.axes.add_patch(Rectangle((x, self.y + y), width, height, facecolor=colour))

    def width(self, word: str) -> float:
        font = font_manager.FontProperties(family=self.families, size=_WORD_POINTS, weight="bold")
        return (
            float(text_to_path.get_text_width_height_descent(printable(word), font, False)[0]) / 72
        )


def _families(letters: str) -> list[str]:
    """Matplotlib's own font, then installed ones for the letters that it lacks."""
    families: list[str] = []
    missing = set(printable(letters)) | {shape for _, shape in LEGEND}
    fonts = [font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name]
    for font in sorted(fonts, key=lambda font: font.name != "DejaVu Sans"):
        face = ft2font.FT2Font(font.fname)
        if found := {letter for letter in missing if face.get_char_index(ord(letter))}:
            families.append(font.name)
            missing -= found
        if not missing:
            break
    return families


def _strip(page: _Page, it: Explanation) -> None:
    if not it.pictures:
        return
    columns = 8 if len(it.moments) > 4 else 4
    pitch, ratio = (_WIDTH + 0.03) / columns, it.pictures[0].width / it.pictures[0].height
    height = min((pitch - 0.03) / ratio, 1.7)
    for number, (moment, picture) in enumerate(zip(it.moments, it.pictures, strict=True)):
        row, column = divmod(number, columns)
        x, y = column * pitch, row * (height + 0.22)
        extent = (x, x + height * ratio, page.y + y + height, page.y + y)
        page.axes.imshow(picture, extent=extent, aspect="auto")
        page.text(x, y + height + 0.1, str(number + 1), 7, _INK, weight="bold")
        page.text(x + 0.17, y + height + 0.1, it.time(moment), 7, _GREY)
    page.y += ceil(len(it.moments) / columns) * (height + 0.22)


def _lines(page: _Page, words: Sequence[Attribution]) -> list[list[tuple[Attribution, float]]]:
    """The words with their columns' widths, in lines of about equal length that fit the figure."""
    room = _WIDTH - _LABELS
    widths = [min(max(page.width(word.text) + 0.1, _COLUMN), room) for word in words]
    fair = sum(widths) / max(ceil(sum(widths) / room), 1)
    lines: list[list[tuple[Attribution, float]]] = []
    used = room
    for word, width in zip(words, widths, strict=True):
        if used + width > room or used >= fair:
            lines.append([])
            used = 0
        lines[-1].append((word, width))
        used += width
    # The spare room goes to the narrowest columns, which makes them as even as they can be.
    least = 2 * _COLUMN
    while least > _COLUMN and any(sum(max(w, least) for _, w in line) > room for line in lines):
        least -= 0.01
    return [[(word, max(width, least)) for word, width in line] for line in lines]


def _words(page: _Page, it: Explanation, line: Sequence[tuple[Attribution, float]]) -> None:
    words = [word for word, _ in line]
    width = min(room for _, room in line) - 0.08  # every bar has one scale
    starts, left = [], _LABELS
    for _, room in line:
        starts.append(left + (room - width) / 2)
        left += room

    for (word, room), x in zip(line, starts, strict=True):
        colour, shape = LEGEND[it.legend[word.pathway]] if word.pathway else (_INK, "")
        points = _WORD_POINTS * min(room / (page.width(word.text) + 0.05), 1)
        page.text(x + width / 2, 0.2, word.text, points, colour, "center", "bold")
        page.text(x + width / 2, 0.4, shape, 8, colour, "center")
    page.y += 0.5 if words[0].pathways else 0.38

    def label(name: str, y: float) -> str:
        colour, shape = LEGEND[it.legend[name]]
        page.text(0, y, shape, 7.5, colour)
        page.text(0.15, y, name, 7.5, _INK)
        return colour

    def bars(shares: Sequence[float], colour: str) -> None:
        for share, x in zip(shares, starts, strict=True):
            page.box(x, 0.02, width, _ROW - 0.04, _FAINT)
            page.box(x, 0.02, width * share, _ROW - 0.04, colour + "80")
            page.text(x + width / 2, _ROW / 2, f"{share:.2f}", 6.5, _INK, "center")
        page.y += _ROW

    for name in words[0].pathways:
        bars([word.pathways[name] for word in words], label(name, _ROW / 2))
    page.y += 0.04
    page.text(0.15, _ROW / 2, "probability", 7.5, _INK)
    bars([word.probability for word in words], NEUTRAL)

    top, count = it.top, len(it.moments)
    for name in words[0].attention:
        colour = label(name, _CHART - 0.2)
        page.text(0.15, _CHART - 0.07, "attention", 7.5, _GREY)
        for word, x in zip(words, starts, strict=True):
            page.box(x, _CHART, width, 0.006, _GREY)
            for moment, weight in word.attention[name].items():
                at, height = it.moments.index(moment) + 0.1, weight / top * (_CHART - 0.07)
                page.box(
                    x + at * width / count, _CHART - height, 0.8 * width / count, height, colour
                )
        page.y += _CHART
    if words[0].attention:
        page.text(0.15, 0.08, "frame", 6.5, _GREY)
        for x in starts:
            for number in {1, count}:
                page.text(x + (number - 0.5) * width / count, 0.08, str(number), 6, _GREY, "center")
        page.y += 0.12
    page.y += _MARGIN
