"""Gaps are filled in float64, which cannot hold the last digits of integers beyond 2^53."""

from operator import or_

import numpy as np

from ...accuracy import Contract
from ...blocks import Block
from ...blocks.dtypes import EXACT_INTEGERS, FLOAT64
from ...planning import Settings
from ...sources import Source
from .tally import Tally


def require_fillable(source: Source, counted: Tally, settings: Settings) -> None:
    """Raise if such a column varies so little that rounding it would show in the result."""
    sizes = abs(counted.means)
    at_risk = sizes >= EXACT_INTEGERS
    if not (counted.has_gaps and at_risk.any()):
        return
    tol = Contract.of(FLOAT64, None).tol
    with np.errstate(over="ignore", invalid="ignore"):
        at_risk &= tol * (counted.most - counted.least) < np.spacing(sizes)
    if settings.missing == "mean":  # which leaves a column without gaps as it is
        at_risk &= ~counted.is_complete
    if not at_risk.any():
        return
    for column in sorted(source.fold(_rounded_columns, or_)):
        if at_risk[column]:
            name = column if source.names is None else source.names[column]
            raise ValueError(
                f"Column {name!r} holds integers beyond 2^53. missing={settings.missing!r} rounds "
                "them to float64, which would change its variance. Subtract a constant such as its "
                "first value."
            )


def _rounded_columns(block: Block) -> set[int]:
    return {column for column, cells in block.remainders.items() if cells.any()}
