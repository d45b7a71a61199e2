"""What a solver is asked, and what it answers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..backends import Array
from ..operators import Operator

RESOLUTION = 1e-14  # of the largest singular value: float64 cannot place another more closely
AIM = 0.3  # iterations stop at this share of the allowed error, leaving the rest for rounding


def likely_count(most: int) -> int:
    """A guess, for planning, at the components that a variance fraction will take."""
    return math.ceil(min(most / 16, 4 * math.sqrt(most)))


def allowance(values: np.ndarray, tol: float, floor: float, top: float) -> np.ndarray:
    """The error in eigenvalues that moves their roots by tol * root + floor * largest root."""
    values = np.maximum(values, 0)
    return tol * values + floor * math.sqrt(top) * np.sqrt(values) + floor**2 * top


@dataclass
class Request:
    count: int  # eigenpairs, or the most that are wanted if there is a share
    tol: float
    rng: Callable[[], np.random.Generator]  # seeding costs more than a small direct solve can spare
    share: float | None = None  # keep eigenvalues until their sum exceeds this
    top: float = 0.0  # the largest eigenvalue, if it has been deflated away
    max_iter: int | None = None
    oversamples: int = 10
    power_iterations: int | None = None
    patience: float = math.inf  # modelled seconds after which another method would be quicker

    @property
    def likely_count(self) -> int:
        return self.count if self.share is None else likely_count(self.count)

    def needed(self, values: np.ndarray) -> int:
        """How many eigenpairs are wanted, judging by the leading values found so far."""
        if self.share is None:
            return self.count
        sums = np.cumsum(values)
        reached = int(np.searchsorted(sums, self.share, side="right"))
        return min(self.count, reached + 1)

    def goal(self, values: np.ndarray) -> np.ndarray:
        """The residuals at which to stop."""
        return AIM * allowance(values, self.tol, RESOLUTION, max(self.top, values[0], 0))

    def random(self, xp: Any, count: int, size: int) -> Array:
        return xp.asarray(self.rng().random((count, size)) - 0.5)


class Spectrum(NamedTuple):
    """Leading eigenpairs of A'A, largest first. Only the vectors stay with the backend."""

    values: np.ndarray
    vectors: Array
    residuals: np.ndarray  # |A'A w - value * w|, as the solver measured it
    errors: np.ndarray  # in the values
    noise: np.ndarray  # what rounding may have hidden from the residuals
    iterations: int = 1
    exhausted: bool = False  # it ran out of iterations or patience
    rest: float | None = (
        None  # the sum of the other eigenvalues, where it knows better than the trace
    )

    @classmethod
    def of(
        cls,
        operator: Operator,
        values: np.ndarray,
        vectors: Array,
        residuals: np.ndarray,
        iterations: int = 1,
        exhausted: bool = False,
    ) -> "Spectrum":
        """From residuals, which bound the errors in the values unless they round to less."""
        unseen = 1e-15 + 4 * np.finfo(operator.dtype).eps / operator.size
        errors = residuals + unseen * abs(values[0])
        return cls(
            np.maximum(values, 0),
            vectors,
            residuals,
            errors,
            np.zeros(len(values)),
            iterations,
            exhausted,
        )

    @classmethod
    def empty(cls, xp: Any, size: int) -> "Spectrum":
        return cls(np.empty(0), xp.empty((0, size)), np.empty(0), np.empty(0), np.empty(0))


class Stall:
    """Notices when residuals are down at the rounding of the products and no longer shrink."""

    PATIENCE = 5

    def __init__(self, operator: Operator, request: Request) -> None:
        self.eps, self.top = float(np.finfo(operator.dtype).eps), request.top
        self.best, self.idle = math.inf, 0

    def __call__(self, residual: float, largest: float) -> bool:
        rounding = (
            (16 * self.eps + 1e-13)
            * math.sqrt(max(self.top, abs(largest)))
            * math.sqrt(abs(largest))
        )
        self.idle = self.idle + 1 if self.best <= residual <= rounding else 0
        self.best = min(self.best, residual)
        return self.idle >= self.PATIENCE
