"""Seeded benchmark matrices. Real ones are fetched on demand into the user's cache."""

import gzip
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

DEBIAN_FASHION = Path("/usr/share/datasets/fashion-mnist")


def dense(n: int, d: int, dtype: str, decay: float = 1.0, seed: int = 0) -> np.ndarray:
    """Variances i ** -decay along up to 1,024 random axes, noise at the last of them, and a mean.

    The mean is within one deviation, so it does not cost peers that centre late their accuracy.
    """
    rng = np.random.default_rng(seed)
    rank = min(n, d, 1024)
    deviations = np.arange(1, rank + 1) ** (-decay / 2)
    axes = (np.linalg.qr(rng.standard_normal((d, rank)))[0] * deviations).T.astype("f4")
    spread = np.sqrt(np.sum(deviations**2) / d + deviations[-1] ** 2)
    mean, out = rng.uniform(-spread, spread, d).astype("f4"), np.empty((n, d), dtype)
    step = max(1, (1 << 24) // d)
    for start in range(0, n, step):
        rows = min(step, n - start)
        block = rng.standard_normal((rows, rank), "f4") @ axes
        block += rng.standard_normal((rows, d), "f4") * np.float32(deviations[-1])
        if dtype == "uint8":
            block = np.clip(np.rint(128 + 40 * block / block.std()), 0, 255)
        out[start : start + rows] = block + (mean if dtype != "uint8" else 0)
    return out


def genotypes(n: int, d: int) -> np.ndarray:
    """0/1/2 calls from 8 populations, so that components past the seventh lie in flat noise."""
    rng = np.random.default_rng(0)
    frequencies = np.clip(rng.uniform(0.1, 0.9, d) + 0.05 * rng.standard_normal((8, d)), 0.01, 0.99)
    calls = ((rng.random((2, d)) < frequencies[row % 8]).sum(axis=0) for row in range(n))
    return np.fromiter(calls, np.dtype((np.int8, d)), n)


def counts(n: int, d: int, dtype: str, density: float, clusters: int = 40, seed: int = 0) -> Any:
    """log1p counts in clusters, with skewed column popularity, as CSR."""
    rng = np.random.default_rng(seed)
    popularity, parts = rng.gamma(0.4, 1, d), []
    for rows in np.diff(np.linspace(0, n, clusters + 1).astype(int)):
        rates = popularity * np.exp(rng.standard_normal(d))
        rates *= density * d / rates.sum()
        for _ in range(20):  # until that share of cells has a count
            rates *= density / -np.expm1(-rates).mean()
        columns = np.repeat(np.arange(d), rng.poisson(rates * rows))
        cells = rng.integers(0, rows, len(columns)), columns
        parts.append(sp.csr_matrix((np.ones(len(columns), dtype), cells), (rows, d)))
    return sp.vstack(parts, "csr")[rng.permutation(n)].log1p()


def digits() -> np.ndarray:
    from sklearn.datasets import load_digits

    return np.ascontiguousarray(load_digits().data)


def gpt2() -> np.ndarray:
    """Token embeddings of OpenAI's GPT-2."""
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    with safe_open(hf_hub_download("openai-community/gpt2", "model.safetensors"), "np") as file:
        return np.array(file.get_tensor("wte.weight"))


def fashion() -> np.ndarray:
    """Zalando's Fashion-MNIST, from Debian's package where it is installed, else from OpenML."""
    if not DEBIAN_FASHION.exists():
        from sklearn.datasets import fetch_openml

        return np.ascontiguousarray(
            fetch_openml("Fashion-MNIST", version=1, as_frame=False).data, "u1"
        )
    files = [DEBIAN_FASHION / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k")]
    pixels = [np.frombuffer(gzip.decompress(file.read_bytes()), "u1", offset=16) for file in files]
    return np.concatenate(pixels).reshape(-1, 784)


class Workload(NamedTuple):
    make: Callable[[], Any]
    k: float | None


WORKLOADS = {
    "digits": Workload(digits, 32),
    "sensors": Workload(partial(dense, 4_000_000, 16, "float64"), 3),
    "features": Workload(partial(dense, 2_000_000, 64, "float32"), 10),
    "images": Workload(partial(dense, 70_000, 784, "uint8", 1.3), 50),
    "fashion": Workload(fashion, 50),
    "gpt2": Workload(gpt2, 64),
    "faces": Workload(partial(dense, 13_233, 2_914, "float32", 1.5), 200),
    "faces95": Workload(partial(dense, 13_233, 2_914, "float32", 1.5), 0.95),
    "square": Workload(partial(dense, 20_000, 10_000, "float32"), 20),
    "genotypes": Workload(partial(genotypes, 2_000, 100_000), 10),
    "cells": Workload(partial(counts, 100_000, 2_000, "float32", 0.1, 30), 50),
    "text": Workload(partial(counts, 100_000, 50_000, "float64", 0.0027, 60), 50),
}
