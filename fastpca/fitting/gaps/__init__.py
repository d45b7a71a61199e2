"""Fitting rows that have gaps."""

from .by_columns import FilledByColumns
from .completion import Estimate
from .long_integers import require_fillable
from .maximum_likelihood import maximum_likelihood
from .means import mean_filled
from .tally import Tally, tally

__all__ = [
    "Estimate",
    "FilledByColumns",
    "Tally",
    "maximum_likelihood",
    "mean_filled",
    "require_fillable",
    "tally",
]
