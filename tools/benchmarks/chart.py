"""Draws the run times."""

from pathlib import Path

from matplotlib.figure import Figure

from .speed import WYN, Outcome


def draw(outcomes: dict[str, Outcome], title: str, path: Path) -> None:
    """One row a workload, and a mark for each contender's time over Wyn's."""
    figure = Figure(figsize=(8, 1.9 + 0.3 * len(outcomes)), layout="constrained")
    axes = figure.subplots()
    names = dict.fromkeys(name for outcome in outcomes.values() for name in outcome.timings)
    del names[WYN]
    axes.axvline(1, color="black", linewidth=1, label=WYN)
    for name, marker in zip(sorted(names), "osD^vP", strict=False):
        points = [
            (outcome.timings[name].median / outcome.timings[WYN].median, row)
            for row, outcome in enumerate(outcomes.values())
            if name in outcome.timings
        ]
        axes.scatter(*zip(*points, strict=True), marker=marker, label=name, zorder=3)
    axes.set_yticks(range(len(outcomes)), list(outcomes))
    axes.set_ylim(len(outcomes) - 0.5, -0.5)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.set_xlabel("time over Wyn's: left of the line is faster than Wyn, right is slower")
    axes.set_title(title, fontsize="small")
    axes.grid(color="0.9")
    figure.legend(loc="outside lower center", ncols=len(names) + 1, frameon=False)
    figure.savefig(path, dpi=150)
