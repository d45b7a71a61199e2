"""fastpca beside its peers on one workload."""

import json
import math
import time
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import scipy.sparse as sp

from . import isa, peers, store, trial
from .trial import Outcome, Trial
from .workloads import Components, Matrix, Workload


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Every contender's outcome on one workload."""

    matrix: str  # its description
    k: Components
    ours: Outcome
    peers: dict[str, Outcome]
    peers_timed: str  # when

    @property
    def best(self) -> str:
        """The fastest accurate peer."""
        accurate = {name: peer.seconds for name, peer in self.peers.items() if peer.accurate}
        return min(accurate, key=accurate.__getitem__, default="none")

    @property
    def best_seconds(self) -> float:
        return self.peers.get(self.best, Outcome()).seconds

    @property
    def ratio(self) -> float:
        """0 if fastpca is not accurate, and NaN if no peer is."""
        return self.best_seconds / self.ours.seconds if self.ours.accurate else 0.0

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"best": self.best, "ratio": self.ratio}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(
            matrix=record["matrix"],
            k=record["k"],
            ours=Outcome(**record["ours"]),
            peers={name: Outcome(**fields) for name, fields in record["peers"].items()},
            peers_timed=record["peers_timed"],
        )


def describe(x: Matrix) -> str:
    n, d = x.shape
    shape = f"{n:,} x {d:,} {x.dtype}"
    if sp.issparse(x):
        return f"{shape} {x.format.upper()}, {100 * x.nnz / (n * d):.2g}% full"
    return shape if x.flags.c_contiguous else f"{shape}, Fortran order"


def announce(title: str, workload: Workload) -> None:
    print(f"\n{title}: {describe(store.mapped(workload))}, k={workload.k}")
    print(f"  {'':38}{'seconds':>9}{'repeats':>8}{'extra MB':>9}{'variance':>9}{'residual':>9}")


def show(name: str, outcome: Outcome) -> None:
    figures = outcome.failure or (
        f"{outcome.seconds:9.4f}{outcome.repeats:8}{outcome.megabytes:9.0f}"
        f"{outcome.variance_error:9.0e}{outcome.residual:9.0e}"
    )
    if outcome.solver:
        figures += f"  {outcome.solver}, passes: {outcome.passes}"
    if not (outcome.accurate or outcome.failure):
        figures += "  inaccurate"
    print(f"  {name:38}{figures}", flush=True)


def run_and_show(name: str, contender: Trial) -> Outcome:
    outcome = trial.run(contender)
    show(name, outcome)
    return outcome


def _with_peers(workload: Workload, quick: bool) -> Comparison:
    x = store.mapped(workload)
    ours = Trial(workload=workload, fit=peers.fastpca, must_be_accurate=False)
    outcome = run_and_show("fastpca", ours)
    outcomes = {}
    fastest = math.inf  # of the accurate peers: fastpca's time has no part in stopping one
    choose = peers.likeliest if quick else peers.peers
    for name, fit in choose(x, workload.k).items():
        peer = Trial(
            workload=workload, fit=fit, repeats=outcome.repeats or None, rival_seconds=fastest
        )
        outcomes[name] = run_and_show(name, peer)
        if outcomes[name].accurate:
            fastest = min(fastest, outcomes[name].seconds)
    return Comparison(
        matrix=describe(x),
        k=workload.k,
        ours=outcome,
        peers=outcomes,
        peers_timed=time.strftime("%Y-%m-%d %H:%M"),
    )


def _against_earlier(workload: Workload, earlier: Comparison) -> Comparison:
    repeats = earlier.ours.repeats or None
    ours = Trial(workload=workload, fit=peers.fastpca, repeats=repeats, must_be_accurate=False)
    outcome = run_and_show("fastpca", ours)
    show("fastpca, earlier", earlier.ours)
    show(f"{earlier.best}, earlier", earlier.peers.get(earlier.best, Outcome()))
    return replace(earlier, ours=outcome)


def compare(
    title: str, workload: Workload, only_fastpca: bool = False, quick: bool = False
) -> Comparison:
    """With `only_fastpca`, the peers keep the times of their last run, if they have had one.

    With `quick`, only the likeliest peers run.
    """
    announce(title, workload)
    path = store.last_comparison(workload, isa.in_use())
    if only_fastpca and path.exists():
        return _against_earlier(workload, Comparison.from_json(json.loads(path.read_text())))
    comparison = _with_peers(workload, quick)
    path.write_text(json.dumps(comparison.to_json(), indent=1))
    return comparison
