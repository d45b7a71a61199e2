"""Every public call, on a small and a large input, beside what users would call instead.

python -m bench calls ['SUBJECT:PATTERN' [small] [large] [narrow] [wide]]
"""

import re
import time
import warnings
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any, NamedTuple, TypeAlias

from .. import isa
from ..measure import SPIN, best_seconds
from . import analyses, files, fits, integrations, methods, plots, storage
from .pairs import SIZES, Case, Pair

SUBJECTS = {
    "fits": fits.pairs,
    "files": files.pairs,
    "methods": methods.pairs,
    "storage": storage.pairs,
    "analysis": analyses.pairs,
    "plots": plots.pairs,
    "integrations": integrations.pairs,
}
USUAL_SIZES = ("small", "large")
BUDGET_SECONDS = {True: 0.05, False: 0.2}  # for one call's repeats, by whether the case is small

Table: TypeAlias = dict[str, dict[str, "Timing"]]  # by call and size


class Timing(NamedTuple):
    """In seconds."""

    ours: float
    theirs: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    def as_json(self) -> dict[str, float]:
        return self._asdict() | {"ratio": self.ratio}


def _seconds(call: Callable[[], Any], case: Case) -> float:
    time.sleep(SPIN)
    return best_seconds(call, BUDGET_SECONDS[case.is_small])


def _timing(pair: Pair, case: Case) -> Timing:
    pair.prepare()
    pair.ours()  # imports and compiles
    ours = _seconds(pair.ours, case)
    pair.theirs()
    return Timing(ours=ours, theirs=_seconds(pair.theirs, case))


def _chosen(case: Case, only: str) -> Iterator[Pair]:
    subjects, _, names = only.rpartition(":")
    for subject, pairs in SUBJECTS.items():
        if re.search(subjects, subject):
            yield from (pair for pair in pairs(case) if re.search(names, pair.name))


def _summary(table: Table, size: str) -> dict[str, Any]:
    ratios = {name: row[size].ratio for name, row in table.items() if size in row}
    worst = min(ratios, key=ratios.__getitem__)
    return {
        "median": median(ratios.values()),
        "worst": ratios[worst],
        "worst_call": worst,
        "slower": sum(ratio < 1 for ratio in ratios.values()),
        "calls": len(ratios),
    }


def _cells(timing: Timing | None) -> str:
    """Our milliseconds to two figures, and the ratio."""
    if timing is None:
        return " | "
    milliseconds = float(f"{1e3 * timing.ours:.2g}")
    return f"{milliseconds:g} | {timing.ratio:.1f}"


def _print(table: Table, summaries: dict[str, dict[str, Any]]) -> None:
    headings = ["Call", *(f"{size.title()} (ms) | Ratio" for size in summaries)]
    print(f"| {' | '.join(headings)} |\n|---|{'---|---|' * len(summaries)}")
    for name, row in table.items():
        print(f"| {name} | {' | '.join(_cells(row.get(size)) for size in summaries)} |")
    line = (
        "{size}: median {median:.2f}, worst {worst:.2f} ({worst_call}), {slower} of {calls} slower"
    )
    for size, summary in summaries.items():
        print("\n" + line.format(size=size, **summary))


def run(only: str = "", *sizes: str) -> dict[str, Any]:
    """Timings of the calls that "PATTERN" or "SUBJECT:PATTERN" matches, and each size's summary."""
    sizes = sizes or USUAL_SIZES
    if not set(sizes) <= SIZES.keys():
        raise SystemExit(f"The sizes are {', '.join(SIZES)}. Got {', '.join(sizes)} instead.")
    warnings.simplefilter("ignore")
    table: Table = {}
    for size in sizes:
        case = Case.of(size)
        for pair in _chosen(case, only):
            table.setdefault(pair.name, {})[size] = _timing(pair, case)
    if not table:
        raise SystemExit(f"No call matches {only!r}.")
    summaries = {size: _summary(table, size) for size in sizes}
    _print(table, summaries)
    calls = {
        name: {size: timing.as_json() for size, timing in row.items()}
        for name, row in table.items()
    }
    return {"instructions": isa.in_use(), "sizes": summaries, "calls": calls}
