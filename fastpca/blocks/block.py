"""What every block of rows has, whether it is dense or sparse."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from .._utils.spans import spans
from .arrays import Array, Namespace, namespace, on_device, to_host

CHECKED_CELLS = 1 << 22  # searched for NaN at a time, so that the mask stays small
WHOLE_WEIGHT = 1e-14  # relative error of a sum of squared square roots


@dataclass(frozen=True, eq=False)
class Block(ABC):
    """Rows of real numbers, in which NaN marks a gap, and where a user would find them."""

    values: Any
    _: KW_ONLY
    label: str = "X"  # the file or argument that holds the rows
    start: int = 0  # the number of the first row there
    position: int = 0  # the number of the first row in the whole source
    names: Sequence[Hashable] | None = None  # of the columns
    roots: np.ndarray | None = None  # square roots of the rows' weights
    masked: bool = False  # whether masked cells have become NaN
    storage: Sequence[np.dtype] | None = None  # each column's dtype, where they were not all one

    sparse: ClassVar[bool]

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    def __len__(self) -> int:
        return self.values.shape[0]

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    @property
    def on_device(self) -> bool:
        return on_device(self.values)

    @property
    def device(self) -> Any:
        """The GPU that holds the values, or None."""
        return self.stored.device if self.on_device else None

    @property
    def xp(self) -> Namespace:
        return namespace(self.values)

    @property
    def weight(self) -> float:
        """Of all the rows. It is an int if only the square roots kept it from being whole."""
        if self.roots is None:
            return len(self)
        total = float(np.sum(self.roots**2))
        is_whole = abs(total - round(total)) <= WHOLE_WEIGHT * total < 0.5
        return round(total) if is_whole else total

    def observations(self) -> np.ndarray:
        """How many each row counts as: a weight above 1 is repeats, and one of 0 is no row."""
        if self.roots is None:
            return np.ones(len(self))
        return np.where(self.roots > 0, np.maximum(self.roots**2, 1), 0.0)

    @property
    @abstractmethod
    def stored(self) -> Array:
        """The values that take up memory, in an array of any shape."""

    @property
    @abstractmethod
    def density(self) -> float | None:
        """The share of cells that are stored, or None for a dense block."""

    @abstractmethod
    def dense(self) -> "Block":
        """The same rows, with every cell stored."""

    @abstractmethod
    def copied(self) -> Self:
        """A block to keep: whoever gave the values may reuse their memory."""

    @abstractmethod
    def with_columns(self, indices: Sequence[int]) -> Self:
        """Those columns, in that order."""

    @abstractmethod
    def rows_with_gaps(self) -> np.ndarray:
        """For each row, whether it holds a NaN."""

    def _of_columns(self, values: Any, indices: Sequence[int]) -> Self:
        """With the values of those columns."""
        names = None if self.names is None else [self.names[index] for index in indices]
        storage = None if self.storage is None else [self.storage[index] for index in indices]
        return replace(self, values=values, names=names, storage=storage)

    def on_host(self) -> Self:
        return replace(self, values=to_host(self.values)) if self.on_device else self

    def rows(self, span: slice) -> Self:
        return replace(
            self,
            values=self.values[span],
            roots=None if self.roots is None else self.roots[span],
            start=self.start + span.start,
            position=self.position + span.start,
        )

    def split(self, cells: int) -> Iterator[Self]:
        """The same rows in blocks of about this many cells."""
        n, d = self.shape
        if n * d <= cells:
            yield self
            return
        for span in spans(n, cells // d):
            yield self.rows(span)

    def sample(self, rows: slice | list[int]) -> np.ndarray:
        """A few of the rows, dense, in float64 and on the host."""
        few = type(self)(to_host(self.values[rows]))
        return few.dense().values.astype(np.float64)

    def require_columns(self, count: int, names: Sequence[Hashable] | None) -> None:
        """Raise unless the columns are those of the rows that came before."""
        if self.shape[1] != count:
            raise ValueError(
                f"{self.label} has {self.shape[1]} columns from row {self.start} on, but what "
                f"came before has {count}."
            )
        if self.names is None or names is None or self.names is names:
            return
        for name, expected in zip(self.names, names, strict=True):
            if name is not expected and name != expected:
                raise ValueError(
                    f"{self.label} has the column {name!r} where what came before has {expected!r}."
                )

    def has_gaps(self) -> bool:
        """Whether it may hold a NaN."""
        if self.dtype.kind in "iub" or not self.stored.size:
            return False
        with np.errstate(invalid="ignore"):
            return bool(self.xp.isnan(self.stored.max()))

    def require_finite(self) -> None:
        """Raise at the first NaN or infinity."""
        if self.dtype.kind in "iub":
            return
        for part in self._parts_to_check():
            if not np.isfinite(part.stored).all():
                raise ValueError(part._describe_first_fault())

    def _parts_to_check(self) -> Iterator[Self]:
        return self.split(CHECKED_CELLS)

    def _describe_first_fault(self) -> str:
        values = self.on_host().dense().values
        row, column = np.argwhere(~np.isfinite(values))[0]
        if np.isinf(values[row, column]):
            return f"{self.describe('infinity', row, column)} Drop or replace it."
        found = self.describe("NaN or a masked cell" if self.masked else "NaN", row, column)
        return f"{found} Drop it, or pass missing='mean' or missing='em'."

    def describe(self, what: str, row: int, column: int) -> str:
        """A sentence that says where a cell is."""
        name = f" ({self.names[column]!r})" if self.names else ""
        return (
            f"{self.label} contains {what} at row {self.start + row}, column {column}{name}, "
            "counting from 0."
        )
