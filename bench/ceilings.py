"""The machine's physical limits, and the least time that they allow a fit."""

from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .measure import best_seconds
from .trial import Outcome
from .workloads import Matrix

GEMM_SIDE = 4000
GEMV_SHAPE = (250_000, 1024)  # 1 GB in float32, far beyond any cache
# Over float32, by a value's bytes: 8-bit products are four times as fast, and int16 ones twice.
GEMM_SPEEDUP = {1: 4, 2: 2, 4: 2, 8: 2}
GENOTYPE_SPEEDUP = 8  # values from 0 to 2 are multiplied by counting bits, or by table look-up


class Ceilings(NamedTuple):
    gemm: float  # float32 operations a second
    memory: float  # bytes a second


def measure() -> Ceilings:
    """BLAS's rate, and the memory's as gemv sees it."""
    square = np.full((GEMM_SIDE, GEMM_SIDE), 1 / 3, "f4")
    tall = np.ones(GEMV_SHAPE, "f4")
    gemm_seconds = best_seconds(partial(np.matmul, square, square.copy()))
    gemv_seconds = best_seconds(partial(np.matmul, tall, tall[0]), budget=0.3)
    return Ceilings(gemm=2 * GEMM_SIDE**3 / gemm_seconds, memory=tall.nbytes / gemv_seconds)


def least_seconds(x: Matrix, fit: Outcome, ceilings: Ceilings) -> dict[str, float]:
    """The time of a direct method's products at the gemm rate, and of reading at the memory rate.

    A direct method must read once. An iterative one reads in every pass.
    """
    n, d = x.shape
    values = x.size  # the stored ones, if it is sparse
    stored = x.data.nbytes + x.indices.nbytes if sp.issparse(x) else x.nbytes
    if fit.solver == "covariance_eigh":
        operations = values**2 / n
    elif fit.solver == "gram_eigh":
        operations = values**2 / d + 2 * values * fit.components
    else:
        return {"memory": fit.passes * stored / ceilings.memory}
    return {"gemm": operations / (ceilings.gemm * _speedup(x)), "memory": stored / ceilings.memory}


def _speedup(x: Matrix) -> int:
    if x.dtype.itemsize == 1 and x.min() >= 0 and x.max() <= 2:
        return GENOTYPE_SPEEDUP
    return GEMM_SPEEDUP[x.dtype.itemsize]
