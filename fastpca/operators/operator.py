"""What a solver, and the driver above it, may ask of the data."""

from typing import Protocol

from ..accuracy import Precision
from ..backends import Backend, Costs
from ..blocks import Array
from .covariance import Covariance


class Symmetric(Protocol):
    """A'A on a space of `size` coordinates. Vectors are rows, of the backend's kind.

    This is all that an iterative solver needs.
    """

    backend: Backend
    costs: Costs
    size: int
    precision: Precision  # of its products

    def times(self, vectors: Array) -> Array:
        """vectors @ A'A."""


class Operator(Symmetric, Protocol):
    """What the direct solvers and deflation need as well."""

    def covariance(self) -> Covariance:
        """A'A, written out. Asking again takes no second pass."""

    def factor(self) -> Array:
        """A matrix R with R'R = A'A, found without squaring A."""

    def sum_of_squares(self, vectors: Array) -> float:
        """Of A @ vectors.T."""

    def cross_products(self, left: Array, right: Array) -> Array:
        """left @ A'A @ right.T, with no term larger than a row's scores on both make it."""

    def deflated(self, head: Array) -> "Deflation":
        """The operator on what is orthogonal to these orthonormal vectors."""


class Deflation(Operator, Protocol):
    def to_parent(self, vectors: Array) -> Array:
        """The same vectors in the coordinates of the operator that was deflated."""


class DataOperator(Operator, Protocol):
    """An operator whose eigenvectors lead to the principal axes."""

    rank: int  # at most

    @property
    def passes(self) -> int:
        """Over the data, so far."""

    def axes(self, vectors: Array, tol: float) -> Array:
        """The principal axes, on the columns that vary, that go with these eigenvectors."""
