"""The spiked covariance model, of a few components in even noise: how far a fit overstates them."""

from typing import NamedTuple

import numpy as np

NOISE_ROUNDS = 5  # the noise and the components' true variances depend on each other only weakly


class Spikes(NamedTuple):
    noise: float  # the true variance in each direction that has no component
    true: np.ndarray  # the variance along each true axis
    kept: np.ndarray  # and along each fitted one, in new rows


def spikes(
    fitted: np.ndarray, left_out: float, free_columns: int, degrees: float, observed: float
) -> Spikes:
    """From the fitted variances, and their remainder in `free_columns` dimensions.

    A fit that sees a share of the cells errs like one that sees all of that share of the signal.
    """
    fitted_noise = left_out / free_columns
    seen = fitted_noise + observed * (fitted - fitted_noise)
    aspect = free_columns / degrees
    noise = fitted_noise * degrees / (degrees - len(fitted))
    for _ in range(NOISE_ROUNDS):
        true, _ = _in_unit_noise(seen / noise, aspect)
        absorbed = np.sum((seen - noise * true).clip(0)) / observed
        noise = fitted_noise + absorbed / free_columns
    true, kept = noise * (1 + (_in_unit_noise(seen / noise, aspect) - 1) / observed)
    return Spikes(noise=noise, true=np.minimum(true, fitted), kept=np.minimum(kept, fitted))


def _in_unit_noise(fitted: np.ndarray, aspect: float) -> np.ndarray:
    """The true and the kept variances, as two rows.

    A true v is fitted as f = v + aspect v / (v - 1), and new rows have v ** 2 / f along its axis.
    An f within the noise's own spectrum is noise.
    """
    middle = (fitted + 1 - aspect) / 2
    true = middle + np.sqrt((middle**2 - fitted).clip(0))
    stands_out = fitted > (1 + np.sqrt(aspect)) ** 2
    return np.where(stands_out, [true, true**2 / fitted], 1)
