"""What the driver needs of whatever is being fitted."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ..accuracy.storage import StorageRounding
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
    observations: float | None  # see `Block.observations`
    effective_rows: float | None  # see `Model.effective_rows`
    divisor: float  # which makes variances of the operator's eigenvalues
    rounding: StorageRounding

    def most_components(self, settings: Settings, columns: int) -> int:
        """Rows of weight 0 add none, though they allow more to be asked for by number."""
        if self.rows is None or self.observations is None or settings.count is not None:
            return settings.most_components(self.rows, columns)
        return settings.most_components(min(self.rows, round(self.observations)), columns)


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
