"""How many factors EM fits.

Too few leave structure in what the model takes for noise, which biases the variances that are
kept. Too many fit the noise of the present cells, which inflates them.
"""

import numpy as np

from ...accuracy.gaps import NULL_NOISE
from ...model.factors import Factors
from .maximisation import Known

SPARE_FACTORS = 6  # beyond the components that are kept: these add little to a round's cost
MOST_FACTORS = 32  # unless more are asked for by number: the cost grows as their square
CELLS_PER_PARAMETER = 1.5  # at least, beyond those that the factors' own values take up
HARMLESS = 1.15  # a component that is asked for is fitted, if noise would be inflated no more
MARGIN = 1.5  # on how far above its mean the largest variance of noise lies


def supported(known: Known) -> int:
    """The most factors that the present cells can determine."""
    d = np.count_nonzero(known.varies)
    q = np.arange(1, d)
    unexplained = known.cells[known.varies].sum() - known.observations * q
    is_supported = unexplained >= CELLS_PER_PARAMETER * q * (d - q)
    return int(is_supported.cumprod().sum())


def harmless(known: Known) -> int:
    """The most factors that can be fitted to noise without inflating it much."""
    count = np.arange(1, np.count_nonzero(known.varies))
    complete, with_gaps = _noise_excess(known, count)
    return int((1 + with_gaps <= HARMLESS * (1 + complete)).cumprod().sum())


def standing_out(factors: Factors, known: Known) -> int:
    """How many of the leading factors have more variance than fitting noise would give."""
    signal = np.linalg.svd(factors.loadings, compute_uv=False) ** 2
    count = np.arange(1, len(signal) + 1)
    later_signal = np.cumsum(signal[::-1])[::-1] - signal
    noise = factors.noise + later_signal / (np.count_nonzero(known.varies) - count)
    _, excess = _noise_excess(known, count)
    edge = np.maximum(noise * (1 + MARGIN * excess), NULL_NOISE * known.least_noise)
    return int(count[signal + factors.noise > edge].max(initial=0))


def _noise_excess(known: Known, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far above its mean the variance of noise lies along factor number `count`, relatively.

    With no gaps that is Marchenko and Pastur's edge. It grows as a column has fewer spare cells.
    """
    n = known.observations
    complete = (1 + np.sqrt((np.count_nonzero(known.varies) - count) / n)) ** 2 - 1
    spare_cells = (known.cells[known.varies].mean() - count).clip(1)
    return complete, complete * (n - count).clip(1) / spare_cells
