"""Results as Markdown, and as a chart."""

import math
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

from . import isa
from .compare import Comparison

COLOURS = ("#2a6fb0", "#e08a2e")  # one for each run in a chart
BAR_INCHES = 0.22


def two_figures(value: float) -> str:
    return np.format_float_positional(value, precision=2, fractional=False, trim="-")


def print_table(rows: list[dict[str, str]]) -> None:
    print(f"\n| {' | '.join(rows[0])} |")
    print("|---" * len(rows[0]) + "|")
    for row in rows:
        print(f"| {' | '.join(row.values())} |")


def cells(comparison: Comparison) -> dict[str, str]:
    """The columns that every table of comparisons has."""
    return {
        "Shape": comparison.matrix,
        "k": "all" if comparison.k is None else str(comparison.k),
        "Seconds": two_figures(comparison.ours.seconds),
        "Extra MB": f"{comparison.ours.megabytes:.0f}",
        "Fastest accurate peer": f"{two_figures(comparison.best_seconds)} {comparison.best}",
        "Ratio": f"{comparison.ratio:.2f}",
    }


def print_conditions(comparisons: Collection[Comparison], only_fastpca: bool) -> None:
    print(f"\nInstruction set: {isa.in_use()}.")
    if only_fastpca:
        oldest = min(comparison.peers_timed for comparison in comparisons)
        print(f"Only fastpca was timed. The peers' times are from their last runs, since {oldest}.")


def mean_ratio(ratios: Iterable[float]) -> float:
    """The geometric mean, which is 0 if any ratio is. Jobs with no accurate peer are left out."""
    known = [ratio for ratio in ratios if not math.isnan(ratio)]
    if not known:
        return math.nan
    return geometric_mean(known) if all(known) else 0.0


def chart(runs: list[Mapping[str, Any]], path: Path) -> None:
    """Draw the ratios of one or two runs of the cpu suite, side by side."""
    from matplotlib.figure import Figure

    names = [name for name in runs[0]["workloads"] if all(name in run["workloads"] for run in runs)]
    figure = Figure((7, BAR_INCHES * len(names) * len(runs) + 1.2), layout="constrained")
    axes = figure.subplots()
    height = 0.8 / len(runs)
    for index, run in enumerate(runs):
        results = [run["workloads"][name] for name in names]
        bars = axes.barh(
            np.arange(len(names)) + index * height,
            [result["ratio"] for result in results],
            height=height,
            color=COLOURS[index],
            label=run["instructions"],
        )
        labels = [f"{result['ratio']:.1f}x  {result['best']}" for result in results]
        axes.bar_label(bars, labels, padding=4, size=8)
    axes.set_yticks(np.arange(len(names)) + (len(runs) - 1) * height / 2, names)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.margins(x=0.55, y=0.02)
    axes.set_xlabel("Times faster than the fastest accurate peer")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(runs), frameon=False)
    figure.savefig(path, dpi=110)
