"""What every block of rows has, whether it is dense or sparse."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from .._utils.spans import spans
from .arrays import Array, Namespace, namespace, on_device, to_host
from .dtypes import EXACT_INTEGERS, coarsest, is_long_integer
from .remainders import Remainders, of_matrix, transposed

CHECKED_CELLS = 1 << 22  # searched for NaN at a time, so that the mask stays small
COPIED_VALUES = 1 << 21  # at a time, where kernels cannot shift them in place
COPIED_VALUE_BYTES = 128  # of the memory limit for each of them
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
    places: np.ndarray | None = None  # their positions in the source, if it has others too
    roots: np.ndarray | None = None  # square roots of the rows' weights
    masked: bool = False  # whether masked cells have become NaN
    storage: Sequence[np.dtype] | None = None  # each column's dtype, where they were not all one
    remainders: Remainders = field(default_factory=dict)  # of integers that became floats
    fill: np.ndarray | None = None  # what NaN stands for in each column, in dense rows on the host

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

    def weights(self) -> np.ndarray:
        """Of each row."""
        return np.ones(len(self)) if self.roots is None else self.roots**2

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

    def written_out(self) -> Self:
        """The same rows, with no `fill` left to apply."""
        if self.fill is None:
            return self
        values = np.where(np.isnan(self.values), self.fill.astype(self.dtype), self.values)
        return replace(self, values=values, fill=None)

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

    @abstractmethod
    def minus(self, shift: np.ndarray) -> "Block":
        """A float64 copy with a shift subtracted from every cell, and rounded only then."""

    def rounds_before(self, shift: np.ndarray) -> bool:
        """Whether kernels, which convert a value and then shift it, would lose its last digits."""
        may_be_long = is_long_integer(self.dtype) or bool(self.remainders)
        return may_be_long and bool(abs(shift).max() > EXACT_INTEGERS / 2)

    def lacks_values(self, columns: np.ndarray) -> bool:
        """Whether any column that a mask selects has implicit zeros, which kernels cannot shift."""
        return False

    def has_long_integers(self) -> bool:
        """Whether float64 cannot hold some of its values."""
        if not is_long_integer(self.dtype) or not self.stored.size:
            return False
        return max(int(self.stored.max()), -int(self.stored.min())) > EXACT_INTEGERS

    def parts_to_copy(self, memory_limit: int | None) -> Iterator[Self]:
        """The same rows, a few at a time."""
        stored = COPIED_VALUES
        if memory_limit:
            stored = min(stored, memory_limit // COPIED_VALUE_BYTES)
        return self.split(int(stored / (self.density or 1)))

    def shifted_parts(self, shift: np.ndarray, memory_limit: int | None) -> Iterator["Block"]:
        return (part.minus(shift) for part in self.parts_to_copy(memory_limit))

    def ranges(self, columns: Sequence[int]) -> np.ndarray:
        """From the least to the greatest value of some columns, in the rows that have a weight."""
        least = np.full(len(columns), np.inf)
        greatest = -least
        for part in self.split(CHECKED_CELLS):
            values = part.on_host().with_columns(columns).sample(slice(None))
            values = values if part.roots is None else values[part.roots > 0]
            least = np.minimum(least, values.min(axis=0, initial=np.inf))
            greatest = np.maximum(greatest, values.max(axis=0, initial=-np.inf))
        return greatest - least

    def _of_columns(self, values: Any, indices: Sequence[int]) -> Self:
        """With the values of those columns."""
        names = None if self.names is None else [self.names[index] for index in indices]
        storage = None if self.storage is None else [self.storage[index] for index in indices]
        remainders = {
            place: self.remainders[index]
            for place, index in enumerate(indices)
            if index in self.remainders
        }
        return replace(
            self,
            values=values,
            names=names,
            places=None if self.places is None else self.places[indices],
            storage=storage,
            remainders=remainders,
            fill=None if self.fill is None else self.fill[indices],
        )

    @abstractmethod
    def _transposed_values(self) -> Any: ...

    def transposed(self) -> Self:
        """Its columns as rows, without names. Each counts as rounded like the coarsest column."""
        storage = None if self.storage is None else [coarsest(self.storage)] * len(self)
        block = type(self)(
            self._transposed_values(), label=self.label, masked=self.masked, storage=storage
        )
        return block.with_remainders(transposed(self.remainders, self.shape))

    def on_host(self) -> Self:
        return replace(self, values=to_host(self.values)) if self.on_device else self

    def rows(self, span: slice) -> Self:
        return replace(
            self,
            values=self.values[span],
            roots=None if self.roots is None else self.roots[span],
            remainders=self.remainders_of(span),
            start=self.start + span.start,
            position=self.position + span.start,
        )

    def with_remainders(self, remainders: Remainders) -> Self:
        """Their columns then count as stored exactly."""
        if not remainders:
            return self
        storage = list(self.storage or [self.dtype] * self.shape[1])
        for column in remainders:
            storage[column] = np.dtype(np.int64)
        return replace(self, remainders={**self.remainders, **remainders}, storage=storage)

    def with_floats(self, values: Any) -> Self:
        """The same cells as floats, some of which may have become gaps."""
        return replace(self, values=values).with_remainders(of_matrix(self.values, values))

    def remainders_of(self, rows: slice | np.ndarray) -> Remainders:
        return {column: cells[rows] for column, cells in self.remainders.items()}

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
        few = type(self)(to_host(self.values[rows]), fill=self.fill)
        return few.written_out().dense().values.astype(np.float64)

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
        for part in map(Block.written_out, self._parts_to_check()):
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
        return f"{found} Drop it, or give PCA missing='mean' or missing='em'."

    def describe(self, what: str, row: int, column: int) -> str:
        """A sentence that says where a cell is."""
        name = f" ({self.names[column]!r})" if self.names else ""
        return (
            f"{self.label} contains {what} at row {self.start + row}, column "
            f"{self.place(column)}{name}, counting from 0."
        )

    def place(self, column: int) -> int:
        """The position of one of its columns in the source."""
        return column if self.places is None else int(self.places[column])
