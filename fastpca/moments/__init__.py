"""What one pass finds out about the columns: shift, mean, scale and scatter."""

from .columns import Columns
from .measure import measure, survey
from .moments import Moments
from .reduced import Reduced
from .rows import CentredRows, stack_factors
from .summary import Summary

__all__ = [
    "CentredRows",
    "Columns",
    "Moments",
    "Reduced",
    "Summary",
    "measure",
    "stack_factors",
    "survey",
]
