"""Every public call, on a small and a large input, beside what users would call instead."""

import re
import time
import warnings
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any, NamedTuple

from ..measure import SPIN, best_seconds
from . import analyses, files, fits, integrations, methods, plots, storage
from .pairs import Case, Pair

SUBJECTS = {
    "fits": fits.pairs,
    "files": files.pairs,
    "methods": methods.pairs,
    "storage": storage.pairs,
    "analysis": analyses.pairs,
    "plots": plots.pairs,
    "integrations": integrations.pairs,
}
BUDGET_SECONDS = {"small": 0.1, "large": 0.2}  # for the repeats of one call


class Timing(NamedTuple):
    """In seconds."""

    ours: float
    theirs: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def _seconds(call: Callable[[], Any], size: str) -> float:
    time.sleep(SPIN)
    return best_seconds(call, BUDGET_SECONDS[size])


def _timing(pair: Pair, size: str) -> Timing:
    pair.prepare()
    pair.ours()  # imports and compiles
    if size == "small":
        pair.theirs()
    return Timing(ours=_seconds(pair.ours, size), theirs=_seconds(pair.theirs, size))


def _chosen(case: Case, only: str) -> Iterator[Pair]:
    subjects, _, names = only.rpartition(":")
    for subject, pairs in SUBJECTS.items():
        if re.search(subjects, subject):
            yield from (pair for pair in pairs(case) if re.search(names, pair.name))


def _cells(timing: Timing) -> str:
    """Our milliseconds to two figures, and the ratio."""
    milliseconds = float(f"{1e3 * timing.ours:.2g}")
    return f"{milliseconds:g} | {timing.ratio:.1f}"


def _print(table: dict[str, dict[str, Timing]], sizes: list[str]) -> None:
    headings = ["Call", *(f"{size.title()} (ms) | Ratio" for size in sizes)]
    print(f"| {' | '.join(headings)} |\n|---|{'---|---|' * len(sizes)}")
    for name, row in table.items():
        print(f"| {name} | {' | '.join(map(_cells, row.values()))} |")
    for size in sizes:
        ratios = {name: row[size].ratio for name, row in table.items()}
        worst = min(ratios, key=ratios.__getitem__)
        slower = sum(ratio < 1 for ratio in ratios.values())
        print(
            f"\n{size}: median {median(ratios.values()):.2f}, worst {ratios[worst]:.2f} ({worst}), "
            f"{slower} of {len(ratios)} slower"
        )


def run(only: str = "", *sizes: str) -> dict[str, Any]:
    """Timings by call and size, of the calls that "PATTERN" or "SUBJECT:PATTERN" matches."""
    warnings.simplefilter("ignore")
    table: dict[str, dict[str, Timing]] = {}
    chosen_sizes = list(sizes or BUDGET_SECONDS)
    for size in chosen_sizes:
        for pair in _chosen(Case.of(size), only):
            table.setdefault(pair.name, {})[size] = _timing(pair, size)
    if not table:
        raise SystemExit(f"No call matches {only!r}.")
    _print(table, chosen_sizes)
    return table
