"""python -m bench [cpu | grid | calls | large | limits | cli | gpu] [names] [options]"""

import argparse
import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

QUICK = ("digits", "gpt2")


def pytest(*arguments: str, **environment: str) -> None:
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    subprocess.run(command, env=os.environ | environment, check=True)


def cpu(options: Any) -> Any:
    from . import compare
    from .workloads import WORKLOADS

    if not options.names:
        columns = "--benchmark-columns=min", "--benchmark-name=short"
        pytest("bench/test_solvers.py", *columns, FASTPCA_BENCH_QUICK="1" * options.quick)
    names = options.names or (QUICK if options.quick else WORKLOADS)
    results = {name: compare.compare(name, WORKLOADS[name], options.quick) for name in names}
    compare.summarise(results)
    if options.chart:
        compare.chart(results, options.chart)
    return results


def gpu(options: Any) -> Any:
    os.environ["SCIPY_ARRAY_API"] = "1"  # for scikit-learn on CuPy arrays
    from . import gpu

    if not options.names:
        files = [
            f"tests/test_{name}.py"
            for name in ("cross_check", "hard_inputs", "published", "properties", "gpu")
        ]
        pytest(*files, "-k", "cupy or test_gpu.py")
    results = {
        "card": gpu.card(),
        "ceilings": gpu.ceilings(),
        "solvers": {} if options.names else gpu.solvers(),
    }
    rows = results["workloads"] = {
        name: gpu.compare(name) for name in options.names or gpu.WORKLOADS
    }
    print("\n", results["card"], {name: round(rate) for name, rate in results["ceilings"].items()})
    for name, row in rows.items():
        print(
            f"{name:17}{1e3 * row['rows']['fastpca']['seconds']:9.1f} ms{row['ratio']:6.1f}x "
            f"{row['best']}"
        )
    return results


SUITES = {
    "cpu": cpu,
    "gpu": gpu,
    "grid": lambda options: import_module("bench.grid").run(
        map(int, options.names or range(200, 240))
    ),
    "calls": lambda options: import_module("bench.calls").run(*options.names),
    "large": lambda _: import_module("bench.large").run(),
    "limits": lambda _: import_module("bench.limits").run(),
    "cli": lambda _: import_module("bench.command_line").run(),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("suite", nargs="?", default="cpu", choices=SUITES)
    parser.add_argument("names", nargs="*", help="workloads, seeds or calls to run instead of all")
    parser.add_argument("--quick", action="store_true", help="cpu: about a minute")
    parser.add_argument("--chart", type=Path, help="cpu: where to draw the ratios")
    parser.add_argument("--json", type=Path, help="default: .benchmarks/SUITE.json")
    options = parser.parse_args()
    results, path = (
        SUITES[options.suite](options),
        options.json or Path(".benchmarks", f"{options.suite}.json"),
    )
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(results, indent=1))
