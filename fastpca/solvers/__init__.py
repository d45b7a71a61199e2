"""One method a file. Each sees an operator and a request, and names no backend or input type."""

from collections.abc import Callable

from ..operators import Operator
from .covariance import covariance_eigh
from .full import full
from .lanczos import lanczos
from .power import gradient, power
from .problem import Request, Spectrum
from .randomized import randomized

__all__ = ["SOLVERS", "Request", "Solver", "Spectrum"]

Solver = Callable[[Operator, Request], Spectrum]
SOLVERS: dict[str, Solver] = {
    "covariance_eigh": covariance_eigh,
    "gram_eigh": covariance_eigh,  # on the transposed operator
    "full": full,
    "randomized": randomized,
    "lanczos": lanczos,
    "arpack": lanczos,  # asked for machine precision
    "power": power,
    "gradient": gradient,
}
