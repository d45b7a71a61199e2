"""What the driver needs of whatever is being fitted."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ..backends import Backend
from ..moments import Columns
from ..operators import DataOperator
from ..planning import Plan, Settings
from ..sources import Source


class Sample(NamedTuple):
    """What the user's data was, beyond its columns."""

    dtype: np.dtype  # of the results
    rows: int | None
    weight: float | None
    divisor: float  # which makes variances of the operator's eigenvalues
    rounding: np.ndarray  # the sum of squares that storage may have added to each varying column

    @property
    def n(self) -> float | None:
        """The number of observations. Whole weights are repeated rows."""
        return self.weight if isinstance(self.weight, int) and self.weight > 1 else self.rows


class Prepared(NamedTuple):
    operator: DataOperator
    columns: Columns
    sample: Sample


class Problem(ABC):
    is_data = True  # whether the source's rows are read, and not just taken as a matrix

    def __init__(self, source: Source, settings: Settings) -> None:
        self.source = source
        self.settings = settings

    @abstractmethod
    def plan(self, source: Source, backend: Backend) -> Plan:
        """`source` is this problem's, placed for the backend."""

    @abstractmethod
    def prepare(self, source: Source, backend: Backend, plan: Plan) -> Prepared:
        """Survey the data, at the lowest precision of the plan's ladder."""
