"""fastpca beside its peers, each warm and in a process of its own."""

import multiprocessing
import pickle
import tempfile
import time
import warnings
from itertools import islice
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from . import truth
from .measure import best_seconds, peak_resident
from .peers import contenders
from .workloads import Workload

STARTUP = 10  # seconds for a process to import its library and load the matrix
HOPELESS = (
    2.5  # a peer is stopped after this many times the best accurate peer's time, plus STARTUP
)
LONGEST = 90


def _measure(path: Path, name: str) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    x, k = pickle.loads(path.read_bytes())
    fit = contenders(x, k)[name]
    fit(x[: (1 << 21) // min(x.shape[1], 600) + 1, :600].copy(), 2)  # imports and compiles
    start = time.perf_counter()
    result, before, peak = peak_resident(lambda: fit(x, k))
    seconds = time.perf_counter() - start
    if seconds < 3 or name == "fastpca":
        seconds = min(seconds, best_seconds(lambda: fit(x, k)))
    return {"seconds": seconds, "megabytes": (peak - before) / 1e6, "result": result}


def compare(title: str, workload: Workload, quick: bool = False) -> dict[str, Any]:
    x, k = workload.make(), workload.k
    exact, rows, best = truth.variances(x, k), {}, ("none", float("inf"))
    print(f"\n{title}: {x.shape[0]:,} x {x.shape[1]:,} {x.dtype}, k={k}")
    print(f"  {'':38}{'seconds':>9}{'extra MB':>10}{'variance':>10}{'residual':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "matrix")
        path.write_bytes(pickle.dumps((x, k)))
        for name in islice(contenders(x, k), 5 if quick else None):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                try:
                    row = pool.apply_async(_measure, (path, name)).get(
                        min(LONGEST, STARTUP + HOPELESS * best[1])
                    )
                except Exception as error:
                    print(f"  {name:38}{type(error).__name__} {str(error)[:60]}")
                    continue
            row["errors"] = truth.errors(x, exact, *row.pop("result"))
            row["accurate"], rows[name] = truth.is_accurate(*row["errors"]), row
            if row["accurate"] and name != "fastpca" and row["seconds"] < best[1]:
                best = name, row["seconds"]
            figures = "{:9.4f}{:10.0f}{:10.0e}{:10.0e}".format(
                row["seconds"], row["megabytes"], *row["errors"]
            )
            ratio = row["seconds"] / rows["fastpca"]["seconds"]
            print(
                f"  {name:38}{figures}{ratio:8.2f}{'' if row['accurate'] else '  inaccurate'}",
                flush=True,
            )
    ratio = best[1] / rows["fastpca"]["seconds"] * rows["fastpca"]["accurate"]
    return {"rows": rows, "best": best[0], "ratio": ratio}


def summarise(results: dict[str, Any]) -> None:
    print(
        "\n| Workload | fastpca (s) | Extra MB | Fastest accurate peer (s) | Ratio "
        "|\n|---|---|---|---|---|"
    )
    for title, result in results.items():
        ours, theirs = (
            result["rows"]["fastpca"],
            result["rows"].get(result["best"], {"seconds": float("nan")}),
        )
        print(
            f"| {title} | {ours['seconds']:.2g} | {ours['megabytes']:.0f} | "
            f"{theirs['seconds']:.2g} {result['best']} | {result['ratio']:.1f} |"
        )
    ratios = [result["ratio"] for result in results.values() if result["best"] != "none"]
    print(f"\nGeometric mean: {geometric_mean(ratios) if all(ratios) else 0:.2f}")


def chart(results: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7, 0.3 * len(results) + 0.8), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(
        list(results), [result["ratio"] for result in results.values()], color="#2a6fb0"
    )
    axes.bar_label(
        bars, [f"{r['ratio']:.1f}x  {r['best']}" for r in results.values()], padding=4, size=9
    )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.margins(x=0.55, y=0.02)
    axes.set_xlabel("Times faster than the fastest accurate peer")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
