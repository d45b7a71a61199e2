"""Fitting rows that have gaps."""

from .completion import Estimate
from .maximum_likelihood import maximum_likelihood
from .tally import Tally, mean_filled, tally

__all__ = ["Estimate", "Tally", "maximum_likelihood", "mean_filled", "tally"]
