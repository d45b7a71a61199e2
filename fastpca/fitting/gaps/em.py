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
        change = _change(factors, stepped, known)
        if change <= tol or rounds >= max_rounds:
            squares *= (factors.scale / stepped.scale) ** 2
            return Settled(factors=stepped, squares=squares, rounds=rounds, change=change)
        velocity = stepped.loadings - previous.loadings
        pull = stepped.loadings - factors.loadings
        sizes = (factors.loadings**2).sum(axis=0) + _least_variance(factors, known)
        is_slow = streak > 0 or change > SLOW * previous_change
        streak = streak + 1 if is_slow and np.sum(pull * velocity / sizes) > 0 else 0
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


def _least_variance(factors: Factors, known: Known) -> float:
    """That of the noise, or what can just be told from none."""
    return factors.noise + NULL_NOISE * known.least_noise


def _change(old: Factors, new: Factors, known: Known) -> float:
    """The largest relative change in the covariance along an axis, the mean, a scale or the noise.

    The loadings themselves may go on turning within their span, which changes nothing.
    """
    axes, singular, turn = np.linalg.svd(old.loadings, full_matrices=False)
    variances = singular**2 + _least_variance(old, known)
    step = (new.loadings - old.loadings) @ turn.T
    within = axes.T @ step
    outside = np.linalg.norm(step - axes @ within, axis=0) / np.sqrt(variances)
    within *= singular
    within = abs(within + within.T) / 2 / np.sqrt(np.outer(variances, variances))
    mean = np.linalg.norm((new.mean - old.mean) / old.scale)
    scale = abs(new.scale / old.scale - 1).max()
    noise = abs(new.noise - old.noise) / _least_variance(old, known)
    return float(max(outside.max(initial=0), within.max(initial=0), mean, scale, noise))
