"""What the algorithms know of their input: blocks of rows, to fold or to map."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..backends import Backend, get_backend, on_device, spans, to_host

T = TypeVar("T")


class Block(NamedTuple):
    """Rows, dense or canonical CSR, on the host or a GPU, and where they came from."""

    values: Any
    start: int = 0
    roots: np.ndarray | None = None  # square roots of the rows' weights
    label: str = "X"
    names: list[Any] | None = None

    def require_finite(self) -> None:
        """Raise at the first NaN or infinity. It is slow: call it once a sum has shown one."""
        x = self.values
        for span in spans(x.shape[0], (1 << 22) // max(1, x.shape[1])):
            part = x[span]
            if not np.isfinite(part.data if hasattr(part, "indptr") else part).all():
                part = to_host(part)
                part = part.toarray() if hasattr(part, "indptr") else part
                row, column = np.argwhere(~np.isfinite(part))[0]
                what = "NaN" if np.isnan(part[row, column]) else "infinity"
                raise ValueError(self.describe(what, span.start + row, column))

    def describe(self, what: str, row: int, column: int) -> str:
        name = f" ({self.names[column]!r})" if self.names else ""
        return (
            f"{self.label} contains {what} at row {self.start + row}, column {column}{name}, "
            "counting from 0. Drop or fill such cells first."
        )


class Source(ABC):
    """A matrix of real numbers."""

    rows: int | None  # None until it has been read once
    columns: int
    dtype: np.dtype
    density: float | None = None  # None if it is dense
    device: Any = None  # the GPU that holds it
    one_pass = False
    resident = False  # whether all of it is in memory
    names: list[Any] | None = None
    fetch_seconds = 0.0  # of a pass, before any arithmetic

    @abstractmethod
    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        """Apply function to every block, and merge the results, which merge may overwrite."""

    @abstractmethod
    def map(self, function: Callable[[Block], Any], width: int) -> Any:
        """Stack function's `width` columns for every block, in the caller's kind of array."""

    @abstractmethod
    def fill(self, function: Callable[[Block], Any], out: Any) -> None:
        """Write what `map` would return to out."""

    @abstractmethod
    def whole(self) -> "Matrix":
        """All the rows, in memory."""

    def placed(self, backend: Backend) -> "Source":
        """The same rows, where the backend reads them fastest."""
        return self

    @property
    def result_dtype(self) -> np.dtype:
        return result_dtype(self.dtype)


def stack(parts: list[Any]) -> Any:
    """Rows below rows, on the host unless all are dense and on a GPU."""
    if len(parts) == 1:
        return parts[0]
    if any(hasattr(part, "indptr") for part in parts):
        from scipy import sparse

        return sparse.vstack([sparse.csr_array(to_host(part)) for part in parts], "csr")
    if all(map(on_device, parts)):
        return get_backend("cupy").xp.concatenate(parts)
    return np.concatenate([to_host(part) for part in parts])


def result_dtype(dtype: np.dtype) -> np.dtype:
    return np.dtype("f4" if dtype.kind in "fV" and dtype.itemsize <= 4 else "f8")


def epsilon(dtype: np.dtype) -> float:
    """The relative rounding of stored values. Integers round when they become float64."""
    if dtype.kind == "V":
        return 2.0**-7  # bfloat16
    return float(np.finfo(np.float64 if dtype.kind in "iub" else dtype).eps)


@dataclass
class Matrix(Source):
    """Rows that are in memory, as one block."""

    block: Block
    restore: Callable[[Any], Any] = to_host  # turns a result into the caller's kind of array

    def __post_init__(self) -> None:
        x = self.block.values
        (self.rows, self.columns), self.dtype, self.names = x.shape, x.dtype, self.block.names
        self.resident = True
        if on_device(x):
            self.device = (x.data if hasattr(x, "indptr") else x).device
        if hasattr(x, "indptr"):
            self.density = x.nnz / (x.shape[0] * x.shape[1])

    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        return function(self.block)

    def map(self, function: Callable[[Block], Any], width: int) -> Any:
        return self.restore(function(self.block))

    def fill(self, function: Callable[[Block], Any], out: Any) -> None:
        raise NotImplementedError

    def whole(self) -> "Matrix":
        return self

    def placed(self, backend: Backend) -> "Matrix":
        return replace(self, block=self.block._replace(values=backend.place(self.block.values)))
