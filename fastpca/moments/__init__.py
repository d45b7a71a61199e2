"""What one pass finds out about the columns: shift, mean, scale and scatter."""

from .columns import Columns
from .measure import Survey
from .moments import Moments
from .reduced import Reduced
from .rows import CentredRows, Centring, stack_factors
from .scaling import Divisors, Scaling
from .summary import Summary

__all__ = [
    "CentredRows",
    "Centring",
    "Columns",
    "Divisors",
    "Moments",
    "Reduced",
    "Scaling",
    "Summary",
    "Survey",
    "stack_factors",
]
