"""Workloads drawn from a seed, with any shape, dtype, memory order, spectrum and k."""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from .workloads import Components, Workload, counts, dense, genotypes

T = TypeVar("T")

SPARSE_SHARE = 0.2
CLUSTERS = 20
DECAYS = (0.0, 0.5, 1.0, 2.0)
ORDERS = ("C", "C", "F")
FORMS = ("csr", "csc")
FLOATS = ("float32", "float64")
SMALL_DTYPES = ("float32", "float32", "float64", "uint8")
LARGE_DTYPES = (*FLOATS, *FLOATS, "float32", "float16", "uint8", "int16", "int8")
MIN_SIDE = 3
WHOLE_SPECTRUM_SIDE = 3000  # past this, much of the spectrum takes every contender many seconds


def _pick(rng: Generator, options: Sequence[T]) -> T:
    return options[rng.integers(len(options))]


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    """Between those powers of ten."""
    return 10 ** rng.uniform(low, high)


def _shape(cells: float, aspect: float) -> tuple[int, int]:
    return int((cells * aspect) ** 0.5), max(MIN_SIDE, int((cells / aspect) ** 0.5))


def _components(rng: Generator, side: int, many: bool) -> Components:
    choices: list[Components] = [1, 2, min(10, side - 1), min(50, side - 1)]
    if many:
        choices += [side // 4 + 1, 0.9, None]
    return _pick(rng, choices)


def small(seed: int) -> Workload:
    """1e5 to 3e7 cells, or nine times as many if they are sparse."""
    rng = np.random.default_rng(seed)
    n, d = _shape(cells=_log_uniform(rng, 5, 7.5), aspect=_log_uniform(rng, -2, 4))
    if rng.random() < SPARSE_SHARE:
        dtype = _pick(rng, FLOATS)
        density = _log_uniform(rng, -2.3, -0.8)
        make = partial(counts, 3 * n, 3 * d, dtype, density, CLUSTERS, seed, _pick(rng, FORMS))
        return Workload(make, k=_components(rng, 3 * min(n, d), many=False))
    dtype = _pick(rng, SMALL_DTYPES)
    make = partial(dense, n, d, dtype, _pick(rng, DECAYS), seed, _pick(rng, ORDERS))
    return Workload(make, k=_components(rng, min(n, d), many=True))


def large(seed: int) -> Workload:
    """2e7 to 2e8 dense values, or 1e6 to 2e7 sparse ones."""
    rng = np.random.default_rng(seed)
    if rng.random() < SPARSE_SHARE:
        density = _log_uniform(rng, -3, -0.8)
        n, d = _shape(cells=_log_uniform(rng, 6, 7.3) / density, aspect=_log_uniform(rng, -1, 3))
        make = partial(counts, n, d, _pick(rng, FLOATS), density, CLUSTERS, seed, _pick(rng, FORMS))
        return Workload(make, k=_components(rng, min(n, d), many=False))
    n, d = _shape(cells=_log_uniform(rng, 7.3, 8.3), aspect=_log_uniform(rng, -3, 5))
    dtype = _pick(rng, LARGE_DTYPES)
    if dtype == "int8":
        make = partial(genotypes, n, d, seed)
    else:
        make = partial(dense, n, d, dtype, _pick(rng, DECAYS), seed, _pick(rng, ORDERS))
    return Workload(make, k=_components(rng, min(n, d), many=min(n, d) <= WHOLE_SPECTRUM_SIDE))
