"""Draws ratios beside their targets."""

from dataclasses import dataclass
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure


@dataclass
class Bar:
    title: str
    ratio: float
    by_round: list[float]
    least: float | None
    most: float | None
    holds: bool


def draw(bars: list[Bar], title: str, path: Path) -> None:
    if not bars:
        return
    figure = Figure(figsize=(9, 1 + 0.36 * len(bars)), layout="tight")
    axes = figure.subplots()
    for place, bar in enumerate(bars):
        axes.barh(place, bar.ratio, 0.6, color="#7fb3d5" if bar.holds else "#f0b27a")
        axes.plot(bar.by_round, [place] * len(bar.by_round), ".", color="#555555", markersize=3)
        axes.vlines([x for x in (bar.least, bar.most) if x], place - 0.42, place + 0.42, "black")
    axes.set_yticks(range(len(bars)), [f"{bar.title}: {bar.ratio:.2f}" for bar in bars])
    axes.invert_yaxis()
    axes.set_title(title)
    axes.set_xlabel("ndcm ÷ peer. Dots: each round. Line: the target.")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ndcm"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
