"""A call beside its peer, and the inputs that the calls share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA as SklearnPCA

from fastpca import PCA

from .. import workloads

# Rows, columns, dtype and components.
SIZES = {
    "small": (3_000, 40, "float64", 5),
    "large": (120_000, 300, "float32", 20),
    "narrow": (600_000, 20, "float64", 6),
    "wide": (1_200, 2_500, "float32", 30),
}
GAP_SHARE = 0.1
SPARSE_SHARE = 0.02


class Pair(NamedTuple):
    """A call of ours, and what users would call or write instead."""

    name: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    prepare: Callable[[], Any] = lambda: None  # untimed, and only if the pair was chosen


def same_method(name: str, method: str, ours: Any, theirs: Any, *arguments: Any) -> Pair:
    return Pair(
        name,
        ours=partial(getattr(ours, method), *arguments),
        theirs=partial(getattr(theirs, method), *arguments),
    )


def with_gaps(x: np.ndarray) -> np.ndarray:
    return np.where(np.random.default_rng(0).random(x.shape, "f4") < GAP_SHARE, np.nan, x)


@dataclass
class Case:
    """A matrix and a count of components. What follows from them is made when it is first used."""

    x: np.ndarray
    k: int
    is_small: bool

    @classmethod
    def of(cls, size: str) -> "Case":
        n, d, dtype, k = SIZES[size]
        return cls(x=workloads.dense(n, d, dtype, seed=1), k=k, is_small=size == "small")

    @cached_property
    def pca(self) -> PCA:
        return PCA(self.k).fit(self.x)

    @cached_property
    def peer(self) -> SklearnPCA:
        return SklearnPCA(self.k).fit(self.x)

    @cached_property
    def gappy(self) -> np.ndarray:
        return with_gaps(self.x)

    @cached_property
    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.x).add_prefix("c")

    @cached_property
    def counts(self) -> workloads.Matrix:
        """CSR, with ten times the columns."""
        n, d = self.x.shape
        return workloads.counts(n, 10 * d, self.x.dtype.name, density=SPARSE_SHARE)
