"""Operators that read the rows of A in every product, and their deflation."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from operator import iadd
from typing import TypeVar

from ..accuracy import CORRECTED_INT16, Precision
from ..accuracy.rounding import ScatterRounding
from ..backends import Backend, Costs
from ..blocks import Array
from ..moments import CentredRows, stack_factors
from .complement import complement_of
from .corrected import CorrectedCovariance
from .covariance import Covariance

T = TypeVar("T")
SCORE_SLABS = 16  # of scores at a time: enough rows to occupy the threads
PROJECTED_PRODUCTS = 3  # for each one in X'X: two in projecting the rows, and one in their squares


class RowOperator(ABC):
    """An `Operator`, given `fold` and a way to write out A'A."""

    def __init__(self, backend: Backend, costs: Costs, size: int, precision: Precision) -> None:
        self.backend = backend
        self.costs = costs
        self.size = size
        self.precision = precision
        self._covariance: Covariance | None = None

    @abstractmethod
    def fold(self, function: Callable[[CentredRows], T], merge: Callable[[T, T], T]) -> T:
        """One pass over the rows of A."""

    @abstractmethod
    def _write_covariance(self) -> Covariance: ...

    def to_columns(self, vectors: Array) -> Array:
        """From this operator's coordinates to the columns of the rows that `fold` gives."""
        return vectors

    def from_columns(self, vectors: Array) -> Array:
        """The transpose of `to_columns`."""
        return vectors

    def times(self, vectors: Array) -> Array:
        """This plain form centres the scores, so no large terms cancel."""
        images = self._sum_over_slabs(vectors, lambda slab, scores: slab.T.project(scores))
        return self.from_columns(images)

    def covariance(self) -> Covariance:
        if self._covariance is None:
            self._covariance = self._write_covariance()
        if self.precision is CORRECTED_INT16:
            return CorrectedCovariance(self._covariance, exact_times=self.times)
        return self._covariance

    def covariance_seconds(self) -> float:
        """Modelled, for the next call of `covariance`."""
        return self._writing_seconds() if self._covariance is None else 0.0

    def _writing_seconds(self) -> float:
        return self.costs.covariance()

    def factor(self) -> Array:
        factor = self.fold(CentredRows.factor, partial(stack_factors, self.backend))
        return self.from_columns(factor)

    def sum_of_squares(self, vectors: Array) -> float:
        return float(self._sum_over_slabs(vectors, lambda _, scores: (scores * scores).sum()))

    def cross_products(self, left: Array, right: Array) -> Array:
        both = self.backend.xp.concatenate([left, right])
        count = len(left)
        return self._sum_over_slabs(both, lambda _, scores: scores[:count] @ scores[count:].T)

    def deflated(self, head: Array) -> "Deflated":
        return Deflated(self, head)

    def _sum_over_slabs(self, vectors: Array, term: Callable[[CentredRows, Array], Array]) -> Array:
        """The sum of term(slab, the slab's scores on vectors)."""
        on_columns = self.to_columns(vectors)
        height = SCORE_SLABS * self.backend.slab_rows(len(vectors))

        def of_block(rows: CentredRows) -> Array:
            return sum(term(slab, slab.project(on_columns)) for slab in rows.split(height))  # type: ignore[return-value]

        return self.fold(of_block, iadd)


class Deflated(RowOperator):
    """An operator with its largest directions taken out, to show what their rounding had hidden.

    Rows are projected before anything is squared, so rounding is relative to what is left.
    """

    def __init__(self, parent: RowOperator, head: Array) -> None:
        self.parent = parent
        self.complement = complement_of(parent.backend, head)
        super().__init__(parent.backend, parent.costs, self.complement.size, parent.precision)

    def fold(self, function: Callable[[CentredRows], T], merge: Callable[[T, T], T]) -> T:
        return self.parent.fold(function, merge)

    def to_parent(self, vectors: Array) -> Array:
        return self.complement.to_parent(vectors)

    def to_columns(self, vectors: Array) -> Array:
        return self.parent.to_columns(self.to_parent(vectors))

    def from_columns(self, vectors: Array) -> Array:
        return self.complement.from_parent(self.parent.from_columns(vectors))

    def _writing_seconds(self) -> float:
        """Projected rows are dense and in float64, whatever the data is."""
        projected = self.costs._replace(density=None, stored_bytes=8, product_bytes=8)
        return PROJECTED_PRODUCTS * projected.covariance()

    def _write_covariance(self) -> Covariance:
        identity = self.backend.xp.eye(self.size)
        matrix = self._sum_over_slabs(identity, lambda _, scores: scores @ scores.T)
        return Covariance(self.backend, matrix, ScatterRounding(self.backend.diagonal(matrix)))
