"""`fastpca backends`."""

from argparse import Namespace
from typing import get_args

import numpy as np

from .. import BasePCA
from .._utils.choices import BackendName

TOLERANCE = 1e-6  # the accuracy contract's, for float64
# The test matrix has correlated columns, falling variances and a mean far from zero.
ROWS = 2000
COLUMNS = 40
DECAY = 0.8
MEAN = 100
COMPONENTS = 5


def run(arguments: Namespace) -> int:
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((ROWS, COLUMNS)) * DECAY ** np.arange(COLUMNS)
    X = factors @ rng.standard_normal((COLUMNS, COLUMNS)) + MEAN
    reference = BasePCA(COMPONENTS, backend="numpy", svd_solver="full").fit_transform(X)
    status = 0
    for name in get_args(BackendName):
        if name == "auto":
            continue
        verdict, detail = _check(name, X, reference)
        print(f"{name:6} {verdict:12} {detail}")
        if verdict in ("BROKEN", "WRONG"):
            status = 1
    return status


def _check(name: BackendName, X: np.ndarray, reference: np.ndarray) -> tuple[str, str]:
    """A word for the backend's state, and the evidence."""
    try:
        scores = BasePCA(COMPONENTS, backend=name).fit_transform(X)
    except ImportError as error:  # which is raised for missing hardware too
        return "unavailable", str(error).removeprefix(f"backend={name!r} is not available: ")
    except (RuntimeError, OSError, MemoryError) as error:
        return "BROKEN", f"{type(error).__name__}: {error}"
    difference = abs(scores - reference).max() / abs(reference).max()
    verdict = "available" if difference <= TOLERANCE else "WRONG"
    return verdict, f"scores differ from NumPy's SVD by {difference:.0e}"
