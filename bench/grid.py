"""`auto` on seeded random jobs, beside the peers and our own named solvers."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from . import isa, jobs, peers, report, store
from .compare import Comparison, compare, run_and_show
from .trial import Outcome, Trial
from .workloads import Workload

LANCZOS_COMPONENTS = 200  # for more, it is not worth trying
CLOSE = 1.25  # to the time of our best named solver


class Grid(NamedTuple):
    """A family of random jobs, and what is asked of fastpca on them."""

    draw: Callable[[int], Workload]
    seeds: range  # by default
    least_seconds: float  # that the fastest accurate peer must take for a job to count
    target: float


GRIDS = {
    "grid": Grid(draw=jobs.small, seeds=range(300, 340), least_seconds=0, target=1),
    "large-grid": Grid(draw=jobs.large, seeds=range(1100, 1124), least_seconds=0.05, target=2),
}


def parse_seeds(words: Iterable[str]) -> list[int]:
    """Seeds from words such as "7" and "10-19", which includes both ends."""
    seeds: list[int] = []
    for word in words:
        first, _, last = word.partition("-")
        seeds += range(int(first), int(last or first) + 1)
    return seeds


def _regret(workload: Workload, auto: Outcome) -> float:
    """The time of `auto` over that of our fastest solver."""
    n, d = store.mapped(workload).shape
    solvers = ["covariance_eigh" if n >= d else "gram_eigh"]
    if auto.components <= LANCZOS_COMPONENTS:
        solvers.append("lanczos")
    times = [auto.seconds]
    for solver in solvers:
        fit = partial(peers.fastpca, svd_solver=solver)
        named = Trial(workload=workload, fit=fit, repeats=auto.repeats, rival_seconds=auto.seconds)
        outcome = run_and_show(f"fastpca {solver}", named)
        if outcome.accurate:
            times.append(outcome.seconds)
    return auto.seconds / min(times)


def _summary(grid: Grid, results: list[Comparison], regrets: list[float]) -> dict[str, str]:
    too_quick = sum(result.best_seconds < grid.least_seconds for result in results)
    ratios = [result.ratio for result in results if result.best_seconds >= grid.least_seconds]
    met = sum(ratio >= grid.target for ratio in ratios)
    summary = {
        f"At least {grid.target}x the fastest accurate peer": f"{met} of {len(ratios)}",
        "Worst ratio": f"{min(ratios, default=math.nan):.2f}",
        "Geometric mean": f"{report.mean_ratio(ratios):.2f}",
        "fastpca not accurate": str(sum(not result.ours.accurate for result in results)),
    }
    if too_quick:
        summary[f"Left out: a peer took under {1e3 * grid.least_seconds:g} ms"] = str(too_quick)
    if peerless := len(results) - len(ratios) - too_quick:
        summary["Left out: no peer was accurate"] = str(peerless)
    if regrets:
        close = sum(regret <= CLOSE for regret in regrets)
        summary[f"`auto` within {CLOSE - 1:.0%} of our best named solver"] = (
            f"{close} of {len(regrets)}; at worst {max(regrets):.2f} times as long"
        )
    return summary


def run(grid: Grid, seeds: Iterable[int], only_fastpca: bool, quick: bool) -> dict[str, Any]:
    results = {}
    regrets = {}
    for seed in seeds:
        workload = grid.draw(seed)
        results[seed] = compare(f"Seed {seed}", workload, only_fastpca, quick)
        if results[seed].ours.accurate and not (only_fastpca or quick):
            regrets[seed] = _regret(workload, results[seed].ours)
    report.print_table(
        [
            {"Seed": str(seed), **report.cells(result), "Solver": result.ours.solver}
            for seed, result in results.items()
        ]
    )
    summary = _summary(grid, list(results.values()), list(regrets.values()))
    report.print_table([{"Measure": name, "Result": text} for name, text in summary.items()])
    report.print_conditions(results.values(), only_fastpca)
    return {
        "instructions": isa.in_use(),
        "only_fastpca": only_fastpca,
        "quick": quick,
        "jobs": {seed: result.to_json() for seed, result in results.items()},
        "regrets": regrets,
    }
