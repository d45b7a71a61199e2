"""The words that parameters accept. This imports no NumPy, so `fastpca --help` can list them."""

from typing import Literal

SolverName = Literal[
    "auto",
    "covariance_eigh",
    "gram_eigh",
    "full",
    "randomized",
    "lanczos",
    "arpack",
    "power",
    "gradient",
]
BackendName = Literal["auto", "numpy", "numba", "cupy"]
CountRule = Literal["mle", "gavish-donoho"]
ScaleRule = Literal["pareto", "hwe"]
Missing = Literal["raise", "mean", "em"]
Normalizer = Literal["auto", "QR", "LU", "none"]
Auto = Literal["auto"]
