"""The loss and score log, as a table, a line of text and a plot."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from vidtell.files import atomic_path
from vidtell.output.plots import figure, pathway_styles

Log = Sequence[Mapping[str, float]]


def write_log(log: Log, folder: Path) -> None:
    with (
        atomic_path(folder / "log.csv") as temporary,
        temporary.open("w", encoding="utf-8", newline="") as file,
    ):
        table = csv.DictWriter(file, list(log[0]))
        table.writeheader()
        table.writerows({name: round(value, 4) for name, value in row.items()} for row in log)


def format_entry(row: Mapping[str, float]) -> str:
    text = f"epoch {row['epoch']:.1f}: loss {row['likelihood']:.2f}"
    if "cider" in row:
        text += f", validation CIDEr {row['cider']:.1f}"
    if "validation_loss" in row:
        text += f", validation loss {row['validation_loss']:.2f}"
    if "detailed" in row:
        text += f", detailed reward {row['detailed']:.1f}"
    shares = [f"{name} {row[key]:.0%}" for name, key in _selections(row).items()]
    return f"{text} ({', '.join(shares)})" if shares else text


def plot_log(log: Log, folder: Path) -> None:
    panels = {
        "Training loss (nats a caption)": {"": "likelihood"},
        "Validation CIDEr": {"": "cider"} if "cider" in log[0] else {},
        "Validation loss": {"": "validation_loss"} if "validation_loss" in log[0] else {},
        "Mean selection": _selections(log[0]),
    }
    panels = {title: lines for title, lines in panels.items() if lines}
    epochs = [row["epoch"] for row in log]
    with figure(folder / "log.png", 4 * len(panels), 3.2, len(panels)) as all_axes:
        for axes, (title, lines) in zip(all_axes, panels.items(), strict=True):
            for name, key in lines.items():
                colour, marker = pathway_styles(lines)[name] if name else ("#333333", ".")
                axes.plot(
                    epochs, [row[key] for row in log], color=colour, marker=marker, label=name
                )
            axes.set(title=title, xlabel="Epoch")
            if len(lines) > 1:
                axes.set_ylim(-0.02, 1.02)
                axes.legend(frameon=False)


def _selections(row: Mapping[str, float]) -> dict[str, str]:
    return {key.removeprefix("selected_"): key for key in row if key.startswith("selected_")}
