"""One method a file, each with its spec. A solver names no backend and no input type."""

from .covariance_eigh import COVARIANCE_EIGH, GRAM_EIGH
from .full import FULL
from .lanczos import ARPACK, LANCZOS
from .power import GRADIENT, POWER
from .randomized import RANDOMIZED
from .request import Request
from .spec import Solver

__all__ = ["COVARIANCE_EIGH", "FULL", "GRAM_EIGH", "LANCZOS", "SOLVERS", "Request", "Solver"]

SOLVERS = {
    solver.name: solver
    for solver in (
        COVARIANCE_EIGH,
        GRAM_EIGH,
        FULL,
        RANDOMIZED,
        LANCZOS,
        ARPACK,
        POWER,
        GRADIENT,
    )
}
