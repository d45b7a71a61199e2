"""What one pass finds out about the columns: shift, mean, scale and scatter."""

from .columns import Columns
from .measure import Survey
from .moments import Moments
from .reduced import Reduced
from .rows import CentredRows, Centring, stack_factors
from .summary import Summary

__all__ = [
    "CentredRows",
    "Centring",
    "Columns",
    "Moments",
    "Reduced",
    "Summary",
    "Survey",
    "stack_factors",
]
