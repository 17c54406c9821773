"""The chart of speed-ups in docs/performance.md."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

AHEAD = "#2a6fb0"
BEHIND = "#c8502a"


def draw(speedups: dict[str, float], mean: float, path: Path) -> None:
    names = sorted(speedups, key=lambda name: speedups[name])
    values = [speedups[name] for name in names]
    # Text stays text, and equal figures give an equal file.
    matplotlib.rcParams.update(
        {"svg.fonttype": "none", "svg.hashsalt": "strida", "font.size": 9}
    )
    figure = Figure(figsize=(8, 0.8 + 0.2 * len(names)), layout="constrained")
    axes = figure.subplots()
    colours = [AHEAD if value >= 1 else BEHIND for value in values]
    bars = axes.barh(names, [value - 1 for value in values], left=1, color=colours)
    axes.bar_label(bars, [f"{value:.2f}x" for value in values], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.set_xlim(min(values[0], 1) / 1.35, values[-1] * 1.35)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.margins(y=0.01)
    axes.tick_params(axis="y", length=0)
    axes.spines[["left", "right", "top"]].set_visible(False)
    figure.suptitle(
        f"strida's speed-up over the faster of NumPy and PyTorch (geometric mean {mean:.2f}x)"
    )
    figure.savefig(path, metadata={"Date": None, "Creator": None})
