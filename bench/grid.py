"""`auto` on seeded random jobs, beside our own named solvers and scikit-learn's accurate ones."""

import time
import warnings
from collections.abc import Iterable
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastpca import PCA

from . import truth, workloads
from .measure import best_seconds
from .peers import contenders

SPIN = 0.15  # seconds for the last call's idle BLAS threads to go to sleep
IN_PROCESS_PEERS = ("scikit-learn", "PROPACK")


def job(seed: int) -> tuple[str, Any, Any]:
    rng = np.random.default_rng(seed)
    values, aspect = 10 ** rng.uniform(5, 7.5), 10 ** rng.uniform(-2, 4)
    n, d = int((values * aspect) ** 0.5), max(3, int((values / aspect) ** 0.5))
    if rng.random() < 0.2:
        dtype, density = rng.choice(["float32", "float64"]), 10 ** rng.uniform(-2.3, -0.8)
        n, d, form = 3 * n, 3 * d, rng.choice(["csr", "csc"])
        x, kind = (
            workloads.counts(n, d, dtype, density, 20, seed).asformat(form),
            f"{form} {density:.1%}",
        )
    else:
        dtype, decay = (
            rng.choice(["float32", "float32", "float64", "uint8"]),
            rng.choice([0, 0.5, 1, 2]),
        )
        order = rng.choice(["C", "C", "F"])
        x, kind = (
            np.asarray(workloads.dense(n, d, dtype, decay, seed), order=order),
            f"{order} i^-{decay:g}",
        )
    most = min(n, d)
    choices = [
        1,
        2,
        min(10, most - 1),
        min(50, most - 1),
        *([most // 4 + 1, 0.9, None] * (not sp.issparse(x))),
    ]
    k = choices[rng.integers(len(choices))]
    return f"{n} x {d} {dtype} {kind} k={k}", x, k


def _seconds(call: Any) -> float:
    time.sleep(SPIN)
    return best_seconds(call, 0.25)


def measure(seed: int) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    title, x, k = job(seed)
    auto, exact = PCA(k).fit(x), truth.variances(x, k)
    accurate = truth.is_accurate(
        *truth.errors(x, exact, auto.explained_variance_, auto.components_)
    )
    ours, named, theirs = _seconds(partial(auto.fit, x)), {}, {}
    direct = "covariance_eigh" if x.shape[0] >= x.shape[1] else "gram_eigh"
    for solver in (direct, "lanczos") if auto.n_components_ <= 200 else (direct,):
        named[solver] = _seconds(partial(PCA(k, svd_solver=solver).fit, x))
    for name, fit in contenders(x, k).items():
        beaten = any(seconds < 3 * ours for seconds in theirs.values())
        iterative = "arpack" in name or name == "PROPACK"
        slow = ("covariance" in name and x.shape[1] > 3000) or (
            iterative and beaten and k not in (1, 2, 10)
        )
        if name.startswith(IN_PROCESS_PEERS) and not slow:
            try:
                if truth.is_accurate(*truth.errors(x, exact, *fit(x, k))):
                    theirs[name] = _seconds(partial(fit, x, k))
            except (ImportError, np.linalg.LinAlgError):
                continue
    solver, peer = (
        min(named, key=named.__getitem__),
        min(theirs, key=theirs.__getitem__, default="none"),
    )
    row = {
        "title": title,
        "seconds": ours,
        "regret": ours / named[solver],
        "ratio": theirs.get(peer, np.nan) / ours * accurate,
    }
    print(
        f"{seed:3} {title:46}{1e3 * ours:9.2f} ms "
        f"{auto.fit_report_.solver:16}{auto.fit_report_.passes:3}{row['regret']:6.2f} of "
        f"{solver:16}{row['ratio']:6.2f}x {peer}",
        flush=True,
    )
    return row


def run(seeds: Iterable[int]) -> list[dict[str, Any]]:
    rows = [measure(seed) for seed in seeds]
    ratios = [row["ratio"] for row in rows if row["ratio"] == row["ratio"]]
    print(
        f"Within 25% of our best solver: {sum(row['regret'] <= 1.25 for row in rows)} of "
        f"{len(rows)}, at worst {max(row['regret'] for row in rows):.2f}"
    )
    print(
        f"Ahead of the best accurate peer: {sum(ratio >= 1 for ratio in ratios)} of {len(ratios)}, "
        f"at worst {min(ratios):.2f}, geometric mean {geometric_mean(ratios):.2f}"
    )
    return rows
