"""The loop of E and M steps, for a given number of factors."""

from typing import NamedTuple

import numpy as np

from ...accuracy.gaps import NULL_NOISE
from ...backends import Backend
from ...model.factors import Factors
from ...sources import Source
from .expectation import expectation
from .maximisation import Known, complete_squares, maximisation

SLOW = 0.5  # a round that leaves more than this share of the last change calls for momentum


class Settled(NamedTuple):
    factors: Factors
    squares: np.ndarray  # that each scaled column is expected to have with no gaps
    rounds: int
    change: float  # relative, in the last round


def settle(
    source: Source, backend: Backend, start: Factors, known: Known, tol: float, max_rounds: int
) -> Settled:
    """Rounds of EM from `start`, each one pass, until a round changes the factors by under tol.

    Weak factors settle slowly, so the loadings get Nesterov's momentum, which starts again
    whenever a round pulls against it. Extrapolation that solves for the fixed point is quicker,
    but is drawn to saddles, where a factor has collapsed.
    """
    factors = start
    previous = start
    previous_change = np.inf
    streak = 0
    rounds = 0
    while True:
        stepped, squares = _round(source, backend, factors, known)
        rounds += 1
        deviations = _deviations(factors, known)
        change = _change(factors, stepped, deviations, known)
        if change <= tol or rounds >= max_rounds:
            return Settled(factors, squares, rounds, change)
        velocity = stepped.loadings - previous.loadings
        pull = stepped.loadings - factors.loadings
        is_slow = streak > 0 or change > SLOW * previous_change
        streak = streak + 1 if is_slow and np.sum(pull * velocity / deviations**2) > 0 else 0
        momentum = streak / (streak + 3)
        factors = stepped._replace(
            loadings=stepped.loadings + momentum * velocity,
            mean=stepped.mean + momentum * (stepped.mean - previous.mean),
        )
        previous = stepped
        previous_change = change


def _round(
    source: Source, backend: Backend, factors: Factors, known: Known
) -> tuple[Factors, np.ndarray]:
    expected = expectation(source, backend, factors)
    squares = complete_squares(factors, expected, known)
    return maximisation(factors, expected, squares, known), squares


def _deviations(factors: Factors, known: Known) -> np.ndarray:
    """Along each factor, and no less than can be told from none."""
    signal = (factors.loadings**2).sum(axis=0)
    return np.sqrt(signal + factors.noise + NULL_NOISE * known.least_noise)


def _change(old: Factors, new: Factors, deviations: np.ndarray, known: Known) -> float:
    """The largest relative change in a factor's loadings, the mean, the scales or the noise."""
    loadings = np.linalg.norm(new.loadings - old.loadings, axis=0) / deviations
    mean = np.linalg.norm((new.mean - old.mean) / old.scale)
    scale = abs(new.scale / old.scale - 1).max()
    noise = abs(new.noise - old.noise) / (old.noise + NULL_NOISE * known.least_noise)
    return float(max(loadings.max(initial=0), mean, scale, noise))
