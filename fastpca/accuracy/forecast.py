"""Whether fixed-point products will meet the contract, told from a few rows before any pass.

A forecast only saves time. What a pass gives is still judged by the rounding that it measured.
"""

import math
from typing import NamedTuple

import numpy as np

from .contract import Contract
from .ladder import INT16
from .spectrum import Spectrum

ROUNDING = 1.4e-4  # of a column's deviation: sqrt(256 rows) / 46,000 steps / sqrt(6), if dithered
MARGIN = 3  # `ScatterRounding` allows 2 to 10 times what it measures
CORRECTABLE = 1e-4  # relative residuals, of which an exact pass leaves about the square
SPARE_ROWS = 16  # beyond the components, at least: they show what those leave unexplained


class Shares(NamedTuple):
    """Of the total variance."""

    top: float  # the largest eigenvalue's
    rest: float  # what the wanted components leave

    @classmethod
    def of_sample(cls, rows: np.ndarray, count: int) -> "Shares":
        """From centred rows that vary, `sample_rows(count)` of them."""
        values = np.linalg.eigvalsh(rows @ rows.T)[:0:-1]  # centring has made the least one 0
        values /= values.sum()
        # The leading directions of a sample take up whole rows, noise and all.
        unexplained = values[count:].mean() * len(values)
        return cls(top=values[0] - np.median(values), rest=unexplained)


def sample_rows(count: int) -> int:
    return count + max(SPARE_ROWS, count // 2)


def int16_may_suffice(
    shares: Shares, count: int, size: int, terms: int, contract: Contract
) -> bool:
    """For `count` eigenpairs of a size x size matrix, whose entries are sums of `terms`."""
    if shares.rest <= INT16.smallest_rest:
        return False
    if contract.dtype == np.float64:
        contract = contract._replace(tol=CORRECTABLE, default_tol=CORRECTABLE)
    least = shares.rest / (size - count)  # the last one kept is at least the mean of the others
    spread = MARGIN * ROUNDING / math.sqrt(terms)
    expected = Spectrum(
        values=np.array([least]),
        vectors=np.empty((1, 0)),
        residuals=np.zeros(1),
        hidden=np.array([spread * math.sqrt(max(1 / size, least))]),
        errors=np.array([spread / size]),
    )
    return bool(contract.resolves(expected, shares.top).all())
