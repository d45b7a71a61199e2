"""PCA of a PLINK fileset, from the command to its .eigenvec file, beside plink2.

Run it with `python -m bench.genotypes [FOLDER]`. It needs plink2 on the PATH and the `plink` extra,
and writes a .bed of 250 MB, which a named folder keeps for the next run.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from bed_reader import create_bed

from fastpca.backends.host import host_threads

SAMPLES = 5000
VARIANTS = 200_000
COMPONENTS = 10
POPULATIONS = 6  # so five components show structure, and five are noise
FIXATION_INDEX = 0.02  # F_ST: a little more than between the peoples of Europe
MISSING_SHARE = 0.01
MISSING_CALL = -127  # as bed-reader writes int8
MEMORY_LIMIT = "1GB"


def write_bed(path: Path, samples: int, variants: int) -> None:
    """Admixed samples, with allele frequencies from Balding and Nichols's model."""
    rng = np.random.default_rng(0)
    ancestry = rng.dirichlet(np.linspace(0.1, 0.4, POPULATIONS), samples).astype(np.float32)
    concentration = (1 - FIXATION_INDEX) / FIXATION_INDEX
    properties = {
        "fid": [f"family{index // 2}" for index in range(samples)],
        "iid": [f"sample{index}" for index in range(samples)],
        "sid": [f"rs{index}" for index in range(variants)],
        "chromosome": ["1"] * variants,
        "bp_position": np.arange(variants) + 1,
        "allele_1": ["A"] * variants,
        "allele_2": ["G"] * variants,
    }
    with create_bed(path, samples, variants, properties) as bed:
        for ancestral in rng.uniform(0.05, 0.5, variants):
            shape = concentration * np.array([ancestral, 1 - ancestral])
            frequencies = ancestry @ rng.beta(*shape, POPULATIONS).astype(np.float32)
            calls = (rng.random((2, samples), np.float32) < frequencies).sum(axis=0, dtype=np.int8)
            calls[rng.random(samples, np.float32) < MISSING_SHARE] = MISSING_CALL
            bed.write(calls)


def run_program(*arguments: str | Path) -> tuple[float, int]:
    """Seconds, and the peak resident bytes of it or a child: Debian's plink2 is a script."""
    start = time.perf_counter()
    process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return time.perf_counter() - start, 1024 * usage.ru_maxrss  # which Linux gives in KiB


def _eigenpairs(stem: Path) -> tuple[np.ndarray, np.ndarray]:
    vectors = np.loadtxt(f"{stem}.eigenvec", usecols=range(2, 2 + COMPONENTS))
    return np.loadtxt(f"{stem}.eigenval"), vectors


def _errors(stem: Path, exact: Path) -> tuple[float, float]:
    """The worst eigenvalue's relative error, and the worst unit vector's distance from its own."""
    values, vectors = _eigenpairs(stem)
    exact_values, exact_vectors = _eigenpairs(exact)
    signs = np.sign(np.sum(vectors * exact_vectors, axis=0))
    distances = np.linalg.norm(vectors * signs - exact_vectors, axis=0)
    return abs(values / exact_values - 1).max(), distances.max()


def compare(folder: Path, samples: int, variants: int) -> None:
    bed = folder / f"{samples}x{variants}.bed"
    if not bed.exists():
        write_bed(bed, samples, variants)
    plink = ["plink2", "--bfile", bed.with_suffix(""), "--threads", str(host_threads())]
    fastpca = [sys.executable, "-m", "fastpca", "fit", bed, "--memory-limit", MEMORY_LIMIT]
    programs = {
        "plink2 --pca meanimpute": [*plink, "--pca", "meanimpute", "--out"],
        "plink2 --pca approx": [*plink, "--pca", "approx", "--out"],
        f"fastpca fit --memory-limit {MEMORY_LIMIT}": [*fastpca, "--eigenvec"],
    }
    print(f"{samples:,} samples x {variants:,} variants, with errors against the first program:\n")
    print("| Program | Seconds | Peak MB | Eigenvalues | Eigenvectors |\n|---|---|---|---|---|")
    for index, (name, command) in enumerate(programs.items()):
        seconds, peak = run_program(*command, folder / f"out{index}")
        values, vectors = _errors(folder / f"out{index}", exact=folder / "out0")
        print(f"| {name} | {seconds:.1f} | {peak / 1e6:.0f} | {values:.0e} | {vectors:.0e} |")


def run(samples: int = SAMPLES, variants: int = VARIANTS) -> None:
    with tempfile.TemporaryDirectory() as folder:
        compare(Path(folder), samples, variants)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        compare(Path(sys.argv[1]), SAMPLES, VARIANTS)
    else:
        run()
