"""The matrices that turn a table of loadings by Kaiser's varimax, or by promax."""

import warnings
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._utils.caller import outside_level

MAX_STEPS = 5000
TOLERANCE = 1e-9  # of the criterion's slope, relative to its size
ROUNDING = 1e-14  # of the criterion: a step may seem to lose so much
ROUGH_GAIN = 1e-5  # at which R stops the usual iteration, which by then has chosen among the maxima
MEMORY = 7  # steps that L-BFGS learns the curvature from
HALVINGS = 10  # of a step that does not gain
PROMAX_POWER = 4  # Hendrickson and White's, and R's


def promax_turn(table: np.ndarray) -> np.ndarray:
    """From varimax loadings towards their signed powers, keeping each score's variance at 1."""
    sizes = abs(table).max(axis=0)  # so that a small column is solved for as well as a large one
    scaled = table / sizes
    target = scaled * abs(scaled) ** (PROMAX_POWER - 1)
    turn = np.linalg.lstsq(scaled, target, rcond=None)[0] / sizes[:, None]
    return turn * np.linalg.norm(np.linalg.inv(turn), axis=1)


class _Position(NamedTuple):
    """A turn, and how the criterion depends on the angle a of each pair of columns from there.

    It varies as (curvature cos 4a + slope sin 4a) / 4.
    """

    turn: np.ndarray
    criterion: float
    slope: np.ndarray  # antisymmetric
    curvature: np.ndarray  # symmetric

    @classmethod
    def of(cls, table: np.ndarray, turn: np.ndarray) -> "_Position":
        turned, spread = _turned_and_spread(table, turn)
        covariance = spread.T @ spread
        moments = turned.T @ (turned * spread)
        gram = turned.T @ turned
        own = covariance.diagonal()
        fourth = covariance + gram.diagonal() * gram.diagonal()[:, None] / len(table)
        curvature = own + own[:, None] - 2 * covariance - 4 * (fourth - gram * gram / len(table))
        np.fill_diagonal(curvature, 0)
        return cls(turn, own.sum(), slope=4 * (moments - moments.T), curvature=curvature)


class _Step(NamedTuple):
    angles: np.ndarray
    lost_slope: np.ndarray
    product: float  # of those two


def varimax_turn(table: np.ndarray) -> np.ndarray:
    """The maximum that the usual iteration heads for. It ends when no pair's own turn gains.

    That iteration is slow to settle, and stays at a symmetric start that is the criterion's
    minimum. So L-BFGS takes over from it, in the angles of all the pairs of columns.
    """
    size = np.sum(np.sum(table**2, axis=1) ** 2)
    least_gain = TOLERANCE * size / table.shape[1]
    here = _Position.of(table, _rough_turn(table))
    history: deque[_Step] = deque(maxlen=MEMORY)
    for _ in range(MAX_STEPS):
        amplitudes = np.hypot(here.slope, here.curvature)
        if np.hypot(here.slope, amplitudes - here.curvature).max() <= least_gain:
            return here.turn
        there = None
        if abs(here.slope).max() > least_gain:
            angles = _direction(here.slope, 4 * amplitudes + least_gain, history)
            there = _line_search(table, here, angles, floor=here.criterion - ROUNDING * size)
        if there is None:
            here = _Position.of(table, _with_best_pair_turned(here))
            history.clear()
            continue
        lost_slope = here.slope - there.slope
        if (product := np.vdot(angles, lost_slope)) > 0:
            history.append(_Step(angles=angles, lost_slope=lost_slope, product=product))
        else:
            history.clear()
        here = there
    warnings.warn(
        f"varimax had not settled after {MAX_STEPS} steps. Keep fewer components.",
        RuntimeWarning,
        stacklevel=outside_level(),
    )
    return here.turn


def _turned_and_spread(table: np.ndarray, turn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The spread is each square, less its column's mean square."""
    turned = table @ turn
    spread = turned * turned
    spread -= spread.sum(axis=0) / len(table)
    return turned, spread


def _rough_turn(table: np.ndarray) -> np.ndarray:
    """The usual iteration, as in R: each turn is the orthogonal matrix nearest the gradient."""
    turn = np.eye(table.shape[1])
    last = 0.0
    for _ in range(MAX_STEPS):
        turned, spread = _turned_and_spread(table, turn)
        left, values, right = np.linalg.svd(table.T @ (turned * spread))
        turn = left @ right
        if values.sum() <= last * (1 + ROUGH_GAIN):
            break
        last = values.sum()
    return turn


def _line_search(
    table: np.ndarray, start: _Position, angles: np.ndarray, floor: float
) -> _Position | None:
    """Halve the angles in place until they end above the floor."""
    for _ in range(HALVINGS):
        end = _Position.of(table, start.turn @ _cayley(angles))
        if end.criterion > floor:
            return end
        angles /= 2
    return None


def _direction(slope: np.ndarray, stiffness: np.ndarray, history: Sequence[_Step]) -> np.ndarray:
    """L-BFGS's two loops, around the angles that each pair would take if it were alone."""
    angles = slope.copy()
    weights = []
    for step in reversed(history):
        weights.append(np.vdot(step.angles, angles) / step.product)
        angles -= weights[-1] * step.lost_slope
    angles /= stiffness
    for step in history:
        angles += (weights.pop() - np.vdot(step.lost_slope, angles) / step.product) * step.angles
    return angles


def _cayley(angles: np.ndarray) -> np.ndarray:
    """An orthogonal matrix that turns each pair by about its angle."""
    identity = np.eye(len(angles))
    half = angles / 2
    return np.linalg.solve(identity - half, identity + half)


def _with_best_pair_turned(position: _Position) -> np.ndarray:
    turn, _, slope, curvature = position
    gains = np.hypot(slope, curvature) - curvature
    pair = np.unravel_index(gains.argmax(), gains.shape)
    angle = np.arctan2(slope[pair], curvature[pair]) / 4
    turn = turn.copy()
    turn[:, pair] @= np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return turn
