"""Seeded benchmark matrices. Real ones are fetched on demand into the user's cache."""

import gzip
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse as sp

Matrix = np.ndarray | sp.csr_matrix | sp.csc_matrix
Components = int | float | None  # a count, a fraction of the variance, or all

DEBIAN_FASHION = Path("/usr/share/datasets/fashion-mnist")
MAX_RANK = 1024
BLOCK_VALUES = 1 << 24  # drawn at a time
INTEGER_LEVELS = {"uint8": (128, 40), "int16": (0, 2000)}  # mean and deviation
POPULATIONS = 8


def dense(
    n: int, d: int, dtype: str, decay: float = 1.0, seed: int = 0, order: Literal["C", "F"] = "C"
) -> np.ndarray:
    """Variances i ** -decay along up to 1,024 random axes, noise at the last of them, and a mean.

    The mean is within one deviation, so it does not cost peers that centre late their accuracy.
    """
    rng = np.random.default_rng(seed)
    rank = min(n, d, MAX_RANK)
    deviations = np.arange(1, rank + 1) ** (-decay / 2)
    axes = (np.linalg.qr(rng.standard_normal((d, rank)))[0] * deviations).T.astype("f4")
    spread = np.sqrt(np.sum(deviations**2) / d + deviations[-1] ** 2)
    mean = rng.uniform(-spread, spread, d).astype("f4")
    out = np.empty((n, d), dtype, order)
    step = max(1, BLOCK_VALUES // d)
    for start in range(0, n, step):
        rows = min(step, n - start)
        block = rng.standard_normal((rows, rank), "f4") @ axes
        block += rng.standard_normal((rows, d), "f4") * np.float32(deviations[-1])
        if dtype in INTEGER_LEVELS:
            level, deviation = INTEGER_LEVELS[dtype]
            limits = np.iinfo(dtype)
            block = np.rint(level + deviation * block / block.std()).clip(limits.min, limits.max)
        else:
            block += mean
        out[start : start + rows] = block
    return out


def genotypes(n: int, d: int, seed: int = 0) -> np.ndarray:
    """0/1/2 calls from 8 populations, so that components past the seventh lie in flat noise."""
    rng = np.random.default_rng(seed)
    ancestral = rng.uniform(0.1, 0.9, d)
    frequencies = np.clip(ancestral + 0.05 * rng.standard_normal((POPULATIONS, d)), 0.01, 0.99)
    calls = ((rng.random((2, d)) < frequencies[row % POPULATIONS]).sum(axis=0) for row in range(n))
    return np.fromiter(calls, np.dtype((np.int8, d)), n)


def counts(
    n: int,
    d: int,
    dtype: str,
    density: float,
    clusters: int = 40,
    seed: int = 0,
    form: Literal["csr", "csc"] = "csr",
) -> Matrix:
    """Sparse log1p counts in clusters, with skewed column popularity."""
    rng = np.random.default_rng(seed)
    popularity = rng.gamma(0.4, 1, d)
    parts = []
    for rows in np.diff(np.linspace(0, n, clusters + 1).astype(int)):
        rates = popularity * np.exp(rng.standard_normal(d))
        rates *= density * d / rates.sum()
        for _ in range(20):  # until that share of cells has a count
            rates *= density / -np.expm1(-rates).mean()
        columns = np.repeat(np.arange(d), rng.poisson(rates * rows))
        cells = rng.integers(0, rows, len(columns)), columns
        parts.append(sp.csr_matrix((np.ones(len(columns), dtype), cells), (rows, d)))
    return sp.vstack(parts, "csr")[rng.permutation(n)].log1p().asformat(form)


def digits() -> np.ndarray:
    from sklearn.datasets import load_digits

    return np.ascontiguousarray(load_digits().data)


def _weights(model: str, tensor: str) -> np.ndarray:
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    with safe_open(hf_hub_download(model, "model.safetensors"), "np") as file:
        return np.array(file.get_tensor(tensor))


def gpt2() -> np.ndarray:
    """Token embeddings of OpenAI's GPT-2."""
    return _weights("openai-community/gpt2", "wte.weight")


def minilm() -> np.ndarray:
    """Token embeddings of Sentence Transformers' multilingual MiniLM: 250,037 x 384."""
    model = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    return _weights(model, "embeddings.word_embeddings.weight")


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
    """How to make a matrix, and the components wanted of it."""

    make: Callable[[], Any]
    k: Components


# The geometric mean is over these.
HEADLINE = {
    "digits": Workload(digits, k=32),
    "sensors": Workload(partial(dense, 4_000_000, 16, "float64"), k=3),
    "features": Workload(partial(dense, 2_000_000, 64, "float32"), k=10),
    "images": Workload(partial(dense, 70_000, 784, "uint8", decay=1.3), k=50),
    "gpt2": Workload(gpt2, k=64),
    "faces": Workload(partial(dense, 13_233, 2_914, "float32", decay=1.5), k=200),
    "faces95": Workload(partial(dense, 13_233, 2_914, "float32", decay=1.5), k=0.95),
    "square": Workload(partial(dense, 20_000, 10_000, "float32"), k=20),
    "genotypes": Workload(partial(genotypes, 2_000, 100_000), k=10),
    "cells": Workload(partial(counts, 100_000, 2_000, "float32", density=0.1, clusters=30), k=50),
    "text": Workload(
        partial(counts, 100_000, 50_000, "float64", density=0.0027, clusters=60), k=50
    ),
}
WORKLOADS = HEADLINE | {
    "fashion": Workload(fashion, k=50),
    "minilm": Workload(minilm, k=32),
    "doubles": Workload(partial(dense, 100_000, 600, "float64"), k=30),
    "wide": Workload(partial(dense, 1_000, 100_000, "float32"), k=20),
    "plateau": Workload(partial(dense, 8_000, 8_000, "float32", decay=0.3), k=3),
}
