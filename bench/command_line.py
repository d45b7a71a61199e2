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
BLOCK_ROWS = 20_000  # written at a time
POLL_SECONDS = 0.005
FASTPCA = ("-m", "fastpca")
PARSERS = {
    "pyarrow.csv.open_csv, streaming": "for batch in pyarrow.csv.open_csv(sys.argv[1]): pass",
    "pyarrow.csv.read_csv, whole": "pyarrow.csv.read_csv(sys.argv[1])",
}


def launch(*arguments: str | Path) -> tuple[float, int]:
    """Seconds and peak resident bytes of a fresh interpreter."""
    peak = 0
    start = time.perf_counter()
    process = psutil.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(POLL_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return time.perf_counter() - start, peak


def write_csv(path: Path, size: float) -> None:
    """Correlated columns, to at least this many bytes."""
    rng = np.random.default_rng(0)
    names = [f"x{index}" for index in range(COLUMNS)]
    mixing = rng.standard_normal((COLUMNS, COLUMNS)) * 0.9 ** np.arange(COLUMNS)[:, None]
    with path.open("wb") as file:
        while file.tell() < size:
            rows = (rng.standard_normal((BLOCK_ROWS, COLUMNS)) @ mixing).round(6)
            options = pyarrow.csv.WriteOptions(include_header=file.tell() == 0)
            pyarrow.csv.write_csv(pa.table(list(rows.T), names), file, options)


def _start_up(path: Path) -> None:
    np.savetxt(path, load_iris().data, fmt="%.1f", delimiter=",", header="a,b,c,d", comments="")
    seconds = best_seconds(lambda: launch(*FASTPCA, "--help"))
    print(f"--help: {seconds:.2f} s")
    seconds = best_seconds(lambda: launch(*FASTPCA, "fit", path), budget=3)
    print(f"fit iris.csv: {seconds:.2f} s")


def _large_file(path: Path, size: float, repeats: int) -> None:
    write_csv(path, size)
    programs = {"fastpca fit -k 10": (*FASTPCA, "fit", "-k", "10")}
    for name, code in PARSERS.items():
        programs[name] = ("-c", f"import sys, pyarrow.csv\n{code}")
    print(f"\nA {path.stat().st_size / 1e9:.2f} GB CSV of {COLUMNS} columns:\n")
    print("| Program | Seconds | Peak MB |\n|---|---|---|")
    for name, arguments in programs.items():
        runs = [launch(*arguments, path) for _ in range(repeats)]
        seconds, peaks = zip(*runs, strict=True)
        print(f"| {name} | {min(seconds):.1f} | {max(peaks) / 1e6:.0f} |")


def run(size: float = 1e9, repeats: int = 3) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _start_up(Path(folder, "iris.csv"))
        _large_file(Path(folder, "large.csv"), size, repeats)


if __name__ == "__main__":
    run()
