"""python -m bench [SUITE] [names] [options]"""

import argparse
import faulthandler
import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from . import isa

QUICK_WORKLOADS = ("digits", "gpt2")
COMPARISONS = ("cpu", "grid", "large-grid", "cases", "calls")  # the suites that may run in part
GPU_SECONDS = 590  # after which the gpu suite is stopped, even inside a library's call


def pytest(*arguments: str, **environment: str) -> None:
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    subprocess.run(command, env=os.environ | environment, check=True)


def cpu(options: argparse.Namespace) -> dict[str, Any]:
    from . import cpu, report
    from .workloads import WORKLOADS

    names = options.names or (QUICK_WORKLOADS if options.quick else WORKLOADS)
    results = cpu.run(names, options.only_fastpca)
    if options.chart:
        report.chart([results], options.chart)
    return results


def gpu(options: argparse.Namespace) -> dict[str, Any]:
    os.environ["SCIPY_ARRAY_API"] = "1"  # for scikit-learn on CuPy arrays
    faulthandler.dump_traceback_later(GPU_SECONDS, exit=True)
    return import_module("bench.gpu").run(options.names)


def grid(options: argparse.Namespace) -> dict[str, Any]:
    from .grid import GRIDS, parse_seeds, run

    chosen = GRIDS[options.suite]
    seeds = parse_seeds(options.names) or chosen.seeds
    return run(chosen, seeds, options.only_fastpca, options.quick)


def cases(options: argparse.Namespace) -> dict[str, Any]:
    from .cases import CASES, run

    return run(options.names or CASES)


def solvers(options: argparse.Namespace) -> None:
    layout = ("--benchmark-columns=min", "--benchmark-name=short")
    pytest("bench/test_solvers.py", *layout, FASTPCA_BENCH_QUICK="1" if options.quick else "")


def chart(options: argparse.Namespace) -> None:
    from . import report

    if not options.chart or len(options.names) not in (1, 2):
        sys.exit("usage: python -m bench chart RUN.json [OTHER.json] --chart FILE")
    report.chart([json.loads(Path(name).read_text()) for name in options.names], options.chart)


SUITES = {
    "cpu": cpu,
    "gpu": gpu,
    "grid": grid,
    "large-grid": grid,
    "cases": cases,
    "solvers": solvers,
    "chart": chart,
    "calls": lambda options: import_module("bench.calls").run(*options.names),
    "large": lambda _: import_module("bench.large").run(),
    "limits": lambda _: import_module("bench.limits").run(),
    "growth": lambda _: import_module("bench.growth").growth(),
    "cli": lambda _: import_module("bench.command_line").run(),
    "genotypes": lambda _: import_module("bench.genotypes").run(),
}


def _json_path(options: argparse.Namespace) -> Path:
    """A comparison of some workloads, or of fastpca alone, does not replace the full one."""
    name = options.suite
    if options.suite in COMPARISONS:
        name += f"-{options.isa}"
        if options.names or options.quick or options.only_fastpca:
            name += "-partial"
    return Path(".benchmarks", f"{name}.json")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("suite", nargs="?", default="cpu", choices=SUITES)
    parser.add_argument(
        "names",
        nargs="*",
        help="workloads, cases, calls or seeds (7 10-19) to run instead of all; chart: JSON files",
    )
    parser.add_argument("--isa", choices=isa.CHOICES, default="native", help="instruction set")
    parser.add_argument(
        "--only-fastpca",
        action="store_true",
        help="cpu and grids: keep the peers' times from their last run on this instruction set",
    )
    parser.add_argument(
        "--quick",
        action="store_true",
        help="cpu and solvers: under a minute; grids: only the likeliest peers",
    )
    parser.add_argument("--chart", type=Path, help="cpu and chart: where to draw the ratios")
    parser.add_argument("--json", type=Path, help="default: a file in .benchmarks/")
    options = parser.parse_intermixed_args()
    isa.select(options.isa)
    results = SUITES[options.suite](options)
    if results is not None:
        path = options.json or _json_path(options)
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
