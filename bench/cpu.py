"""The named workloads: their ratios to the peers, and their shares of the physical limit."""

from collections.abc import Iterable
from typing import Any

from . import ceilings, isa, report, store
from .ceilings import Ceilings
from .compare import Comparison, compare
from .workloads import HEADLINE, WORKLOADS


def _share_of_limit(name: str, comparison: Comparison, machine: Ceilings) -> str:
    limits = ceilings.least_seconds(store.mapped(WORKLOADS[name]), comparison.ours, machine)
    binding = max(limits, key=limits.__getitem__)
    return f"{limits[binding] / comparison.ours.seconds:.0%} of {binding}"


def run(names: Iterable[str], only_fastpca: bool) -> dict[str, Any]:
    workloads = {name: WORKLOADS[name] for name in names}
    machine = ceilings.measure()
    results = {name: compare(name, workload, only_fastpca) for name, workload in workloads.items()}
    rows = []
    for name, result in results.items():
        title = name if name in HEADLINE else f"{name} †"
        share = _share_of_limit(name, result, machine)
        rows.append({"Workload": title, **report.cells(result), "Share of the limit": share})
    report.print_table(rows)
    report.print_conditions(results.values(), only_fastpca)
    print(
        f"The machine reaches {machine.gemm / 1e9:.0f} GFLOP/s in float32 gemm, and reads "
        f"{machine.memory / 1e9:.0f} GB/s."
    )
    ratios = [result.ratio for name, result in results.items() if name in HEADLINE]
    mean = report.mean_ratio(ratios)
    print(f"The geometric mean of the {len(ratios)} workloads without † is **{mean:.2f}**.")
    return {
        "instructions": isa.in_use(),
        "only_fastpca": only_fastpca,
        "ceilings": machine._asdict(),
        "geometric_mean": mean,
        "workloads": {name: result.to_json() for name, result in results.items()},
    }
