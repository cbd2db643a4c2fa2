"""Draws recall against speed."""

import math
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from harness.curves import frontier
from harness.results import PIVOTRY, K, SetResult

RECALL_TICKS = (0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.998)


def stretched(recall: float) -> float:
    """Gives each halving of the misses the same width. Any recall past the last tick is drawn at that tick."""
    return -math.log(1 - min(recall, RECALL_TICKS[-1]))


def draw(result: SetResult, title: str, path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, curves in result.curves.items():
        points = frontier(curves)
        (line,) = axes.plot(
            [stretched(point.recall) for point in points],
            [point.queries_per_second for point in points],
            marker=".",
            label=name,
        )
        if name == PIVOTRY:
            line.set(color="black", linewidth=2.5)
    axes.set(title=title, xlabel=f"Recall@{K}", ylabel="Queries a second, one thread", yscale="log")
    labels = [*map(str, RECALL_TICKS[:-1]), f"≥ {RECALL_TICKS[-1]}"]
    axes.set_xticks([stretched(tick) for tick in RECALL_TICKS], labels)
    axes.set_xlim(stretched(RECALL_TICKS[0]), 1.02 * stretched(RECALL_TICKS[-1]))
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False, reverse=True)
    # Text stays text, and the same figures give the same bytes.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": PIVOTRY}):
        figure.savefig(path, metadata={"Date": None})
