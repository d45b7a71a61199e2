"""Named solvers, streams, awkward data and gaps, each beside the one call that it should match."""

import os
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from . import isa, peers, report, store
from .compare import announce, describe, run_and_show
from .peers import Fit
from .trial import Outcome, Trial
from .workloads import Workload, dense

GAP_SHARE = 0.1
YEAR_MILLISECONDS = 365 * 24 * 3600 * 1000
START_MILLISECONDS = 1_700_000_000_000  # November 2023


def with_timestamp(n: int, d: int) -> np.ndarray:
    """Float64 data whose first column is a year of Unix times in milliseconds."""
    x = dense(n, d, "float64")
    x[:, 0] = START_MILLISECONDS + np.sort(np.random.default_rng(0).choice(YEAR_MILLISECONDS, n))
    return x


def low_rank(n: int, d: int, rank: int) -> np.ndarray:
    """Float32 data with nothing but its own rounding beyond that rank."""
    rng = np.random.default_rng(0)
    return (rng.standard_normal((n, rank)) @ rng.standard_normal((rank, d))).astype("f4")


def with_gaps(x: np.ndarray) -> np.ndarray:
    """The same cells are missing in every matrix of one shape."""
    return np.where(np.random.default_rng(0).random(x.shape) < GAP_SHARE, np.nan, x)


def filled(n: int, d: int) -> np.ndarray:
    """Float32 data with its column's mean in each cell that `with_gaps` removes."""
    x = with_gaps(dense(n, d, "float32"))
    return np.where(np.isnan(x), np.nanmean(x, axis=0, dtype=float), x).astype("f4")


def stream(module: str, batch_rows: int, x: np.ndarray, k: int) -> Any:
    """Fit each batch and then transform it, on one thread."""
    os.environ["OMP_NUM_THREADS"] = "1"  # for fastpca's own threads
    pca = import_module(module).IncrementalPCA(k)
    with threadpool_limits(1):
        for batch in np.array_split(x, max(1, len(x) // batch_rows)):
            pca.partial_fit(batch)
            pca.transform(batch)
    return pca


class Case(NamedTuple):
    """A call of ours and its peer, which is timed whether or not it is accurate."""

    title: str
    workload: Workload
    ours: Fit
    peer_name: str
    peer: Fit
    prepare: Callable[[np.ndarray], np.ndarray] | None = None  # makes our input from the peer's


def _named_solver(solver: str) -> Case:
    return Case(
        title=f"`{solver}`",
        workload=Workload(partial(dense, 120_000, 300, "float32", seed=1), k=2),
        ours=partial(peers.fastpca, svd_solver=solver),
        peer_name="scikit-learn arpack",
        peer=peers.arpack,
    )


def _stream(batches: int, batch_rows: int) -> Case:
    return Case(
        title=f"`partial_fit` then `transform`, {batch_rows:,} rows at a time, one thread",
        workload=Workload(partial(dense, batches * batch_rows, 1000, "float32"), k=10),
        ours=partial(stream, "fastpca", batch_rows),
        peer_name="scikit-learn IncrementalPCA",
        peer=partial(stream, "sklearn.decomposition", batch_rows),
    )


def _defaults(title: str, make: Callable[[], np.ndarray], k: int) -> Case:
    return Case(
        title=title,
        workload=Workload(make, k=k),
        ours=peers.fastpca,
        peer_name="scikit-learn",
        peer=peers.sklearn,
    )


TIMESTAMP = "One column is a timestamp in milliseconds"
CASES = {
    "power": _named_solver("power"),
    "gradient": _named_solver("gradient"),
    "stream": _stream(batches=40, batch_rows=100),
    "stream-long": _stream(batches=8, batch_rows=1000),
    "timestamp": _defaults(TIMESTAMP, partial(with_timestamp, 100_000, 200), k=5),
    "timestamp-wide": _defaults(TIMESTAMP, partial(with_timestamp, 10_000, 1000), k=5),
    "rank": _defaults("k above the rank, 10", partial(low_rank, 100_000, 200, rank=10), k=20),
    "rank-wide": _defaults("k above the rank, 30", partial(low_rank, 5000, 2000, rank=30), k=50),
    "missing": Case(
        title=f'`missing="mean"`, {GAP_SHARE:.0%} missing',
        workload=Workload(partial(filled, 120_000, 300), k=20),
        ours=partial(peers.fastpca, missing="mean"),
        peer_name="fastpca, filled beforehand",
        peer=peers.fastpca,
        prepare=with_gaps,
    ),
}


def _measure(name: str, case: Case) -> tuple[Outcome, Outcome]:
    announce(name, case.workload)
    timed = partial(Trial, workload=case.workload, must_be_accurate=False)
    ours = run_and_show("fastpca", timed(fit=case.ours, prepare=case.prepare))
    peer = run_and_show(case.peer_name, timed(fit=case.peer, repeats=ours.repeats or None))
    return ours, peer


def _cells(case: Case, ours: Outcome, peer: Outcome) -> dict[str, str]:
    remark = "" if peer.accurate else " (not accurate)"
    ratio = peer.seconds / ours.seconds if ours.accurate else 0
    return {
        "Job": case.title,
        "Shape": describe(store.mapped(case.workload)),
        "k": str(case.workload.k),
        "Seconds": report.two_figures(ours.seconds),
        "Beside": f"{report.two_figures(peer.seconds)} {case.peer_name}{remark}",
        "Ratio": f"{ratio:.2f}",
    }


def run(names: Iterable[str]) -> dict[str, Any]:
    results = {name: _measure(name, CASES[name]) for name in names}
    report.print_table([_cells(CASES[name], *outcomes) for name, outcomes in results.items()])
    report.print_conditions([], only_fastpca=False)
    cases = {
        name: {"ours": asdict(ours), "peer": asdict(peer)} for name, (ours, peer) in results.items()
    }
    return {"instructions": isa.in_use(), "cases": cases}
