"""A comparison of systems as Markdown, CSV and a plot."""

import csv
from pathlib import Path

from vidtell.experiments.summary import Cell, Table
from vidtell.files import atomic_path
from vidtell.output.plots import PATHWAY_STYLES, figure

_TITLES = {"bleu_4": "BLEU-4", "meteor": "METEOR", "rouge_l": "ROUGE-L", "cider": "CIDEr"}


def markdown(table: Table, scope: str) -> str:
    """The table, then a key to it. `scope` says which clips were scored."""
    first, cells = next(iter(table.items()))
    paper = any(cell.published for row in table.values() for cell in row.values())
    head = ["System", *(_TITLES[name] for name in cells), f"p against {first}"]
    head += ["The paper's"] * paper
    rows = [head, ["---"] * len(head)]
    for system, row in table.items():
        p_value = row["cider"].p_value
        line = [f"`{system}`", *map(_text, row.values())]
        line.append("" if p_value is None else f"{p_value:.3f}" if p_value >= 5e-4 else "< 0.001")
        figures = [f"{cell.published:.1f}" if cell.published else "–" for cell in row.values()]
        rows.append(line + [" / ".join(figures)] * paper)
    key = (
        f"{scope}. Mean ± standard deviation over {len(cells['cider'].seeds)} seeds, and in "
        "brackets the gain over the better single channel. p is for CIDEr, from a paired "
        "randomisation test over clips with the seeds pooled."
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{key}\n"


def _text(cell: Cell) -> str:
    spread = "" if cell.spread is None else f" ± {cell.spread:.1f}"
    gain = "" if cell.gain is None else f" ({cell.gain:+.1f}%)"
    return f"{cell.mean:.1f}{spread}{gain}"


def write_comparison(table: Table, scope: str, folder: Path) -> None:
    with atomic_path(folder / "table.md") as temporary:
        temporary.write_text(markdown(table, scope), encoding="utf-8")
    with atomic_path(folder / "table.csv") as temporary, temporary.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(("system", "metric", "mean", "sd", "gain_percent", "p", "published", "seeds"))
        for system, row in table.items():
            for name, cell in row.items():
                values = (cell.mean, cell.spread, cell.gain, cell.p_value, cell.published)
                numbers = (None if value is None else round(value, 4) for value in values)
                rows.writerow((system, name, *numbers, " ".join(f"{s:.2f}" for s in cell.seeds)))
    _plot(table, folder / "table.png")


def _plot(table: Table, path: Path) -> None:
    metrics = list(next(iter(table.values())))
    with figure(path, 2.6 * len(metrics) + 1, 0.3 * len(table) + 1.3, len(metrics)) as panels:
        for axes, name in zip(panels, metrics, strict=True):
            for place, (system, row) in enumerate(table.items()):
                colour = PATHWAY_STYLES["motion" if system == "tddf" else "appearance"][0]
                seeds = row[name].seeds
                axes.plot(seeds, [place] * len(seeds), "o", color=colour, alpha=0.5)
                axes.plot(row[name].mean, place, "|", color="black", markersize=14)
            axes.set_yticks(range(len(table)), list(table) if axes is panels[0] else [])
            axes.set(title=_TITLES[name], ylim=(len(table) - 0.5, -0.5))
            axes.grid(axis="y", alpha=0.25)
        panels[0].set_xlabel("Dots: seeds. Bar: their mean.")
