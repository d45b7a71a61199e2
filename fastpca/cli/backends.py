"""`fastpca backends`."""

from argparse import Namespace
from typing import Any

import numpy as np

from .. import BasePCA
from ..backends import NAMES, BackendUnavailable, get_backend

TOLERANCE = 1e-6  # the accuracy contract's, for float64


def run(arguments: Namespace) -> int:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 40)) * 0.8 ** np.arange(40) @ rng.standard_normal((40, 40)) + 100
    reference = BasePCA(5, backend="numpy", svd_solver="full").fit(X).transform(X)
    status = 0
    name: Any
    for name in NAMES:
        try:
            get_backend(name)
            scores = BasePCA(5, backend=name).fit(X).transform(X)
        except BackendUnavailable as error:
            print(f"{name:6} unavailable  {str(error).partition('not available: ')[2] or error}")
        except (RuntimeError, OSError, MemoryError) as error:
            print(f"{name:6} BROKEN       {type(error).__name__}: {error}")
            status = 1
        else:
            gap = abs(scores - reference).max() / abs(reference).max()
            verdict = "available" if gap <= TOLERANCE else "WRONG"
            print(f"{name:6} {verdict:12} scores differ from NumPy's SVD by {gap:.0e}")
            status |= verdict == "WRONG"
    return status
