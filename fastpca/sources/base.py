"""What the algorithms know of their input: blocks of rows, to fold or to map."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..backends import Backend, Costs
from ..blocks import Array, Block, result_dtype

T = TypeVar("T")
INDEX_BYTES = 4  # beside each stored value of a sparse matrix
POINTER_BYTES = 8  # for each of its rows


class Source(ABC):
    """A matrix of real numbers that is read in blocks of rows, as `open_data` returns.

    Attributes
    ----------
    shape : tuple
        `(rows, columns)`. `rows` is None where only reading all of them would tell.
    dtype : numpy.dtype
        Of the values as they are stored.
    names : list or None
        Of the columns.

    Examples
    --------
    >>> import numpy as np
    >>> from fastpca import open_data
    >>> np.save("x.npy", np.ones((100, 3), "float32"))
    >>> open_data("x.npy")
    <fastpca source: 100 x 3 float32, from x.npy>
    """

    rows: int | None
    columns: int
    dtype: np.dtype
    density: float | None = None  # None if it is dense
    device: Any = None  # the GPU that holds it
    one_pass: bool = False
    resident: bool = False  # whether all of it is in memory
    converted: bool = False  # whether it is in memory in a form that is converted as it is read
    distributed: bool = False  # whether other threads or machines compute on its blocks
    by_columns: bool = False  # whether blocks of its columns are quicker to read than of its rows
    names: Sequence[Hashable] | None = None
    paths: Sequence[Path] = ()  # the files it reads
    na: Sequence[str] = ()  # what it was told to read as missing
    alleles: Sequence[str] = ()  # of each column, if the values are certain to count the first
    fetch_seconds: float = 0.0  # of a pass, before any arithmetic
    mapped_rows: int | None = None  # the most that `map` and `fill` give their function at once

    @abstractmethod
    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        """Apply function to every block, and merge the results, which merge may overwrite."""

    @abstractmethod
    def map(self, function: Callable[[Block], Array], width: int) -> Any:
        """Stack function's `width` columns for every block, in the caller's kind of array."""

    @abstractmethod
    def fill(self, function: Callable[[Block], Array], out: Any) -> None:
        """Write what `map` would return to out."""

    @abstractmethod
    def whole(self) -> Block:
        """All the rows, in memory."""

    def column_blocks(self) -> Iterator[Block]:
        """One pass, in blocks that have all the rows, and their columns' `places`.

        Unless the source is stored `by_columns`, there is one block, which needs no places.
        """
        yield self.whole()

    def first_rows(self, size: int) -> Block:
        """Those in about this many bytes, or all that are in memory, if it `has_first_rows`."""
        return self.whole()

    def placed(self, backend: Backend) -> "Source":
        """The same rows, where the backend reads them fastest."""
        return self

    def counted(self) -> "Source":
        """The same rows, with each block's `position` known."""
        return self

    def cut(self, rows: int) -> "Source":
        """The same rows, of which `map` and `fill` take at most this many at a time."""
        cut = copy(self)
        cut.mapped_rows = rows
        return cut

    def arrays(self) -> list[Any]:
        """The caller's arrays that it reads, and strings that may name its files, if known."""
        return []

    @property
    def shape(self) -> tuple[int | None, int]:
        return self.rows, self.columns

    @property
    def is_wide_by_columns(self) -> bool:
        """Whether blocks of columns are the way to read it. Tall data has long runs of rows."""
        return self.by_columns and self.rows is not None and self.rows < self.columns

    @property
    def has_first_rows(self) -> bool:
        """Whether its first rows can be read without the others, and without using them up."""
        return self.resident

    @property
    def row_bytes(self) -> float:
        if self.density is None:
            return self.columns * self.dtype.itemsize
        return self.columns * self.density * (self.dtype.itemsize + INDEX_BYTES) + POINTER_BYTES

    @property
    def result_dtype(self) -> np.dtype:
        return result_dtype(self.dtype)

    def costs(self, backend: Backend, rows: int, product_dtype: type) -> Costs:
        return Costs(
            speeds=backend.speeds,
            rows=rows,
            columns=self.columns,
            stored_bytes=self.dtype.itemsize,
            product_bytes=np.dtype(product_dtype).itemsize,
            density=self.density,
            fetch=self.fetch_seconds,
        )

    def __repr__(self) -> str:
        rows = "?" if self.rows is None else f"{self.rows:,}"
        facts = [f"{rows} x {self.columns:,} {self.dtype}"]
        if self.density is not None:
            facts.append(f"sparse ({self.density:.2%} full)")
        if self.paths:
            more = f" and {len(self.paths) - 1} more" if len(self.paths) > 1 else ""
            facts.append(f"from {self.paths[0].name}{more}")
        return f"<fastpca source: {', '.join(facts)}>"


def pieces(block: Block, rows: int | None) -> Iterator[Block]:
    """The block, in pieces of at most this many rows."""
    return block.split((rows or len(block)) * block.shape[1])
