"""When a run of Lanczos takes a Rayleigh-Ritz step, and when it stops or gives up.

Nothing here changes the answer, only how soon it is reached.
"""

import numpy as np

from . import lanczos_costs
from .krylov import Krylov, Ritz

MAX_ITER = 5_000
TRIAL = 0.15  # of the time budget. Early forecasts are rough, so they count only after this.
SHORT_TRIAL = 0.03
FEWEST_STEPS = 3  # before which a forecast may be ten times too long
OVERRUN = 2  # times the budget, after which it gives up whatever the forecast
LONGEST_WAIT = 0.15  # of the steps so far, that a costly Rayleigh-Ritz step may be put off
LONE_WEIGHT = 2  # a Ritz value of less weight is taken to stand for one eigenvalue
SMALLEST_GAP = 5e-3  # what the edge of a spectrum of pure noise behaves like
WIDEST_GAP = 1e3
TINY = 1e-300


class Schedule:
    def __init__(self, krylov: Krylov) -> None:
        self.krylov = krylov
        self.request = krylov.request
        self.costs = krylov.operator.costs
        self.width = krylov.width
        self.count = self.request.least_count  # pairs wanted, as far as is known
        self.steps = 0
        self.spent = 0.0  # modelled seconds
        self.step_seconds = 0.0  # of the last step
        self.steps_left = np.inf
        self.seconds_left = np.inf
        self.next_ritz: float = self._first_ritz()

    def _first_ritz(self) -> int:
        """An early one lets it give up early, which pays only where a step costs more."""
        ritz = lanczos_costs.ritz_seconds(self.costs, 2 * self.count)
        step = lanczos_costs.step_seconds(self.costs, self.width, self.count)
        return self.count + self.width if ritz < step else 2 * self.count + 3 * self.width

    def room_to_reserve(self) -> int:
        count = self.count if self.request.target_sum is None else 2 * self.count
        return min(lanczos_costs.capacity(count, self.width), self.krylov.operator.size)

    def count_step(self) -> None:
        self.steps += 1
        self.step_seconds = lanczos_costs.step_seconds(self.costs, self.width, self.krylov.known)
        self.spent += self.step_seconds

    def basis_is_full(self) -> bool:
        return self.krylov.filled >= lanczos_costs.capacity(self.count, self.width)

    def _is_last_step(self) -> bool:
        return self.steps >= (self.request.max_iter or MAX_ITER)

    def ritz_is_due(self) -> bool:
        known = self.krylov.known
        if known >= self.krylov.operator.size:
            return True
        if known < self.count:
            return False
        return known >= self.next_ritz or self.basis_is_full() or self._is_last_step()

    def update(self, ritz: Ritz) -> None:
        """Forecast what is left to do."""
        self.count = self.request.needed(ritz.values)
        if self.count <= self.krylov.known:
            self.steps_left = self._steps_to_converge(ritz, np.cumsum(self._weights(ritz)))
            self.seconds_left = self.steps_left * self.step_seconds
            return
        likely = self._likely_count(ritz)
        self.steps_left = max(1, lanczos_costs.steps(likely, self.width) - self.steps)
        self.seconds_left = lanczos_costs.forecast(self.costs, likely).seconds - self.spent

    def _weights(self, ritz: Ritz) -> np.ndarray:
        """How many eigenvalues each Ritz value stands for.

        By Gauss quadrature, its share of the first block says so. After a restart that block is
        gone, and each is taken to stand for itself.
        """
        if self.krylov.known != self.steps * self.width:
            return np.ones(self.krylov.known)
        return np.maximum(1, self.krylov.operator.size * ritz.shares / self.width)

    def _likely_count(self, ritz: Ritz) -> int:
        """For a target sum not yet reached, if the spectrum runs straight between Ritz values."""
        weights = self._weights(ritz)
        # Weights are random, and the largest values hold too much of the sum to be left to chance.
        weights[weights < LONE_WEIGHT] = 1
        middles = np.cumsum(weights) - (weights - 1) / 2
        spectrum = np.interp(np.arange(1, self.request.count + 1), middles, ritz.values)
        return self.request.needed(spectrum)

    def _steps_to_converge(self, ritz: Ritz, ranks: np.ndarray) -> float:
        """By Chebyshev's rate, from each value's gap to the first one beyond the block."""
        goal = self.request.goal(ritz.values[: self.count])
        goal = np.maximum(goal, ritz.rounding / 3) + TINY  # far below the rounding is of no use
        late = np.flatnonzero(ritz.unfinished > goal)
        values = np.interp(late + 1, ranks, ritz.values)
        beyond = np.interp(late + 1 + self.width, ranks, ritz.values)
        gaps = (values - beyond) / np.maximum(beyond, abs(values) / WIDEST_GAP + TINY)
        rates = np.arccosh(1 + 2 * np.maximum(gaps, SMALLEST_GAP))
        return float(np.max(np.log(ritz.unfinished[late] / goal[late]) / rates, initial=0))

    def has_converged(self) -> bool:
        return not self.steps_left

    def should_give_up(self) -> bool:
        budget = self.request.time_budget
        if self._is_last_step() and self.count <= self.krylov.known:
            return True
        if self.steps < FEWEST_STEPS:
            return self.spent > OVERRUN * budget
        # How many pairs a target sum takes is foreseen earlier than how soon they converge.
        is_far_short = self.count > self.krylov.known and self.seconds_left > OVERRUN * budget
        trial = SHORT_TRIAL if is_far_short else TRIAL
        informed = self.spent + self.step_seconds > trial * budget
        return (informed and self.seconds_left > budget) or self.spent > OVERRUN * budget

    def plan_next_ritz(self, last_size: int) -> None:
        """For when it may be done, or halfway there if that is cheap, but not at every step."""
        ritz_cost = lanczos_costs.ritz_seconds(self.costs, last_size) / self.step_seconds
        wait = min(self.steps_left, last_size / self.width)
        if ritz_cost < 1:
            wait /= 2
        wait = max(wait, min(ritz_cost, LONGEST_WAIT * self.steps))
        self.next_ritz = self.krylov.known + self.width * wait
