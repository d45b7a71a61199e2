"""What a solver is asked for."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..accuracy.contract import residual_goal
from ..blocks import Array, Namespace


def likely_count(most: int) -> int:
    """A guess, for planning, at how many of `most` components a variance fraction will take."""
    return math.ceil(min(most / 16, 4 * math.sqrt(most)))


@dataclass(frozen=True, kw_only=True)
class Request:
    count: int  # eigenpairs, or the most that are wanted if there is a target sum
    tol: float
    rng: Callable[[], np.random.Generator]  # seeding costs more than a small direct solve can spare
    target_sum: float | None = None  # keep eigenvalues until their sum exceeds this
    top: float = 0.0  # the largest eigenvalue, if it has been deflated away
    max_iter: int | None = None
    oversamples: int = 10
    power_iterations: int | None = None
    time_budget: float = math.inf  # modelled seconds after which another method would be quicker

    @property
    def likely_count(self) -> int:
        return self.count if self.target_sum is None else likely_count(self.count)

    @property
    def least_count(self) -> int:
        return self.count if self.target_sum is None else 1

    def needed(self, values: np.ndarray) -> int:
        """How many eigenpairs are wanted, judging by the leading values found so far."""
        if self.target_sum is None:
            return self.count
        below_target = int(np.searchsorted(np.cumsum(values), self.target_sum, side="right"))
        return min(self.count, below_target + 1)

    def goal(self, values: np.ndarray) -> np.ndarray:
        """The residuals at which to stop."""
        return residual_goal(values, self.tol, self.top)

    def random(self, xp: Namespace, count: int, size: int) -> Array:
        """Vectors with uniform entries of mean 0 and variance 1 / 12."""
        return xp.asarray(self.rng().random((count, size)) - 0.5)

    def probes(self, xp: Namespace, count: int, size: int) -> Array:
        """Random vectors whose squared products with a vector add up to about its own square."""
        return self.random(xp, count, size) * math.sqrt(12 / count)
