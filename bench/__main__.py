"""python -m bench [cpu | grid | calls | large | limits | cli | gpu] [names] [options]"""

import argparse
import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

QUICK_WORKLOADS = ("digits", "gpt2")
GRID_SEEDS = range(200, 240)
GPU_TESTS = (
    "tests/solvers/test_cross_check.py",
    "tests/accuracy/test_hard_inputs.py",
    "tests/estimators/test_published.py",
    "tests/accuracy/test_properties.py",
    "tests/backends/test_gpu.py",
)


def pytest(*arguments: str, **environment: str) -> None:
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    subprocess.run(command, env=os.environ | environment, check=True)


def cpu(options: argparse.Namespace) -> dict[str, Any]:
    from . import compare
    from .workloads import WORKLOADS

    names = options.names
    if not names:
        layout = ("--benchmark-columns=min", "--benchmark-name=short")
        pytest("bench/test_solvers.py", *layout, FASTPCA_BENCH_QUICK="1" if options.quick else "")
        names = QUICK_WORKLOADS if options.quick else WORKLOADS
    results = {name: compare.compare(name, WORKLOADS[name], options.quick) for name in names}
    compare.summarise(results)
    if options.chart:
        compare.chart(results, options.chart)
    return results


def gpu(options: argparse.Namespace) -> dict[str, Any]:
    os.environ["SCIPY_ARRAY_API"] = "1"  # for scikit-learn on CuPy arrays
    from . import gpu

    if not options.names:
        pytest(*GPU_TESTS, "-k", "cupy or test_gpu.py")
    card = gpu.card()
    ceilings = gpu.ceilings()
    solvers = {} if options.names else gpu.solvers()
    workloads = {name: gpu.compare(name) for name in options.names or gpu.WORKLOADS}
    print("\n", card, {name: round(rate) for name, rate in ceilings.items()})
    for name, result in workloads.items():
        milliseconds = 1e3 * result["rows"]["fastpca"]["seconds"]
        print(f"{name:17}{milliseconds:9.1f} ms{result['ratio']:6.1f}x {result['best']}")
    return {"card": card, "ceilings": ceilings, "solvers": solvers, "workloads": workloads}


def grid(options: argparse.Namespace) -> Any:
    seeds = map(int, options.names) if options.names else GRID_SEEDS
    return import_module("bench.grid").run(seeds)


SUITES = {
    "cpu": cpu,
    "gpu": gpu,
    "grid": grid,
    "calls": lambda options: import_module("bench.calls").run(*options.names),
    "large": lambda _: import_module("bench.large").run(),
    "limits": lambda _: import_module("bench.limits").run(),
    "cli": lambda _: import_module("bench.command_line").run(),
}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("suite", nargs="?", default="cpu", choices=SUITES)
    parser.add_argument("names", nargs="*", help="workloads, seeds or calls to run instead of all")
    parser.add_argument("--quick", action="store_true", help="cpu: about a minute")
    parser.add_argument("--chart", type=Path, help="cpu: where to draw the ratios")
    parser.add_argument("--json", type=Path, help="default: .benchmarks/SUITE.json")
    options = parser.parse_args()
    results = SUITES[options.suite](options)
    path = options.json or Path(".benchmarks", f"{options.suite}.json")
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
