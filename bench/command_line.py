"""Each command beside the script that a user would write, and a large CSV beside the parser.

Run it with `python -m bench.command_line [PART ...]`. The part "parser" writes a file of 1 GB.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv

from . import workloads
from .measure import best_seconds

COLUMNS = 100
BLOCK_ROWS = 20_000  # written at a time
POLL_SECONDS = 0.005
FASTPCA = ("-m", "fastpca")
PARSERS = {
    "pyarrow.csv.open_csv, streaming": "for batch in pyarrow.csv.open_csv(sys.argv[1]): pass",
    "pyarrow.csv.read_csv, whole": "pyarrow.csv.read_csv(sys.argv[1])",
}
TABLES = {"small": (500, 12), "large": (100_000, 60)}  # rows and numeric columns
READ = """
import pandas as pd
table = pd.read_csv("x.csv", index_col="name")
"""
FIT = f"""{READ}
from sklearn.decomposition import PCA
pca = PCA(5).fit(table)
print(pca.explained_variance_ratio_)
"""
SAVE = f"""{FIT}
import joblib
joblib.dump(pca, "model.joblib")
pd.DataFrame(pca.transform(table), table.index).to_csv("scores.csv")
pd.DataFrame(pca.components_.T, table.columns).to_csv("loadings.csv")
"""
PLOT = f"""{FIT}
from matplotlib import pyplot
scores = pca.transform(table)
figure, (scree, points, biplot) = pyplot.subplots(1, 3, figsize=(15, 5))
scree.plot(pca.explained_variance_ratio_, "o-")
points.scatter(scores[:, 0], scores[:, 1])
biplot.scatter(scores[:, 0], scores[:, 1])
for name, end in zip(table.columns, pca.components_[:2].T):
    biplot.annotate(name, (0, 0), end, arrowprops=dict(arrowstyle="<-"))
figure.savefig("report.png")
"""
TRANSFORM = f"""{READ}
import joblib
pca = joblib.load("model.joblib")
scores = pca.transform(table)
"""
COMMANDS = {  # in this order, since the later ones need the model
    "fit x.csv -k 5": FIT,
    "fit x.csv -k 5 --scores scores.csv --loadings loadings.csv --model model.npz": SAVE,
    "fit x.csv -k 5 --report report.html": PLOT,
    "transform model.npz x.csv -o scores.csv": (
        TRANSFORM + "pd.DataFrame(scores, table.index).to_csv('scores.csv')"
    ),
    "reconstruct model.npz x.csv -o back.csv": (
        TRANSFORM + "table[:] = pca.inverse_transform(scores)\ntable.to_csv('back.csv')"
    ),
}


def launch(*arguments: str | Path) -> tuple[float, int]:
    """Seconds and peak resident bytes of a fresh interpreter."""
    peak = 0
    start = time.perf_counter()
    process = psutil.Popen(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(POLL_SECONDS)
    if process.returncode:
        raise SystemExit(f"{arguments} failed:\n{process.stderr.read().decode()}")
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


def _start_up() -> None:
    for command in ("--help", "backends"):
        seconds = best_seconds(partial(launch, *FASTPCA, command))
        print(f"{command}: {seconds:.2f} s")


def _commands(rows: int, columns: int) -> None:
    values = workloads.dense(rows, columns, "float64").round(6)
    table = {"name": [f"row{index}" for index in range(rows)]}
    table |= {f"x{index}": column for index, column in enumerate(values.T)}
    pyarrow.csv.write_csv(pa.table(table), "x.csv")
    print(f"\nA CSV of {rows:,} x {columns}, beside pandas and scikit-learn:\n")
    print("| Command | Seconds | Script | Ratio |\n|---|---|---|---|")
    for command, script in COMMANDS.items():
        ours = best_seconds(partial(launch, *FASTPCA, *command.split()))
        theirs = best_seconds(partial(launch, "-c", script))
        print(f"| `{command}` | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} |", flush=True)


def _large_file(size: float = 1e9, repeats: int = 3) -> None:
    path = Path("large.csv")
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


PARTS = {
    "start": _start_up,
    **{size: partial(_commands, *shape) for size, shape in TABLES.items()},
    "parser": _large_file,
}


def run(*names: str) -> None:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in names or PARTS:
            PARTS[name]()


if __name__ == "__main__":
    run(*sys.argv[1:])
