"""The command line's start-up, and a large CSV's fit beside the parser alone.

Run it with `python -m bench.command_line`. It writes a temporary file of about 1 GB.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
from sklearn.datasets import load_iris

from .measure import best_seconds

COLUMNS = 100
FASTPCA = ("-m", "fastpca")
PARSERS = {
    "pyarrow.csv.open_csv, streaming": "for batch in pyarrow.csv.open_csv(sys.argv[1]): pass",
    "pyarrow.csv.read_csv, whole": "pyarrow.csv.read_csv(sys.argv[1])",
}


def launch(*arguments: str | Path) -> tuple[float, int]:
    """Seconds and peak resident bytes of a fresh interpreter."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.005)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return time.perf_counter() - start, peak


def write_csv(path: Path, size: float) -> None:
    rng, names = np.random.default_rng(0), [f"x{index}" for index in range(COLUMNS)]
    mixing = rng.standard_normal((COLUMNS, COLUMNS)) * 0.9 ** np.arange(COLUMNS)[:, None]
    with path.open("wb") as file:
        while file.tell() < size:
            rows = (rng.standard_normal((20_000, COLUMNS)) @ mixing).round(6)
            options = pyarrow.csv.WriteOptions(include_header=not file.tell())
            pyarrow.csv.write_csv(pa.table(list(rows.T), names), file, options)


def run(size: float = 1e9, repeats: int = 3) -> None:
    with tempfile.TemporaryDirectory() as folder:
        iris, large = Path(folder, "iris.csv"), Path(folder, "large.csv")
        np.savetxt(iris, load_iris().data, "%.1f", ",", header="a,b,c,d", comments="")
        print(f"--help: {best_seconds(lambda: launch(*FASTPCA, '--help')):.2f} s")
        print(f"fit iris.csv: {best_seconds(lambda: launch(*FASTPCA, 'fit', iris), 3):.2f} s")
        write_csv(large, size)
        print(f"\nA {large.stat().st_size / 1e9:.2f} GB CSV of {COLUMNS} columns:\n")
        print("| Program | Seconds | Peak MB |\n|---|---|---|")
        programs = {"fastpca fit -k 10": (*FASTPCA, "fit", "-k", "10")} | {
            name: ("-c", f"import sys, pyarrow.csv\n{code}") for name, code in PARSERS.items()
        }
        for name, arguments in programs.items():
            seconds, peaks = zip(*(launch(*arguments, large) for _ in range(repeats)), strict=True)
            print(f"| {name} | {min(seconds):.1f} | {max(peaks) / 1e6:.0f} |")


if __name__ == "__main__":
    run()
