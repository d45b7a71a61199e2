"""What the algorithms know of their input: blocks of rows, to fold or to map."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._utils.progress import finish_pass, within_pass
from ..backends import Backend, get_backend, on_device, spans, to_host

T = TypeVar("T")
FILL_VALUES = 1 << 22  # results held at a time on their way to `out`


class Block(NamedTuple):
    """Rows, dense or canonical CSR, on the host or a GPU, and where they came from."""

    values: Any
    start: int = 0
    roots: np.ndarray | None = None  # square roots of the rows' weights
    label: str = "X"
    names: list[Any] | None = None
    position: int = 0  # of its first row in the whole source; `start` is within `label`
    masked: bool = False  # whether masked cells have become NaN

    @property
    def weight(self) -> float:
        """Of all its rows: a whole number, if only square roots kept it from being one."""
        if self.roots is None:
            return self.values.shape[0]
        total = float(np.sum(self.roots**2))
        return round(total) if abs(total - round(total)) <= 1e-14 * total < 0.5 else total

    def product_dtype(self, dtype: Any) -> Any:
        """One batch of a float32 source may be wider than the first was."""
        return dtype if result_dtype(self.values.dtype) == np.float32 else np.float64

    def copied(self) -> "Block":
        """To keep: whoever gave the values may reuse their memory."""
        sparse = hasattr(self.values, "indptr")
        return self._replace(values=self.values.copy() if sparse else self.values.copy("K"))

    def split(self, values: int) -> Iterator["Block"]:
        """The same rows in blocks of about this many cells."""
        n, d = self.values.shape
        if n * d <= values:
            yield self
            return
        for span in spans(n, values // d):
            roots = None if self.roots is None else self.roots[span]
            yield self._replace(
                values=self.values[span],
                roots=roots,
                start=self.start + span.start,
                position=self.position + span.start,
            )

    def require_finite(self) -> None:
        """Raise at the first NaN or infinity."""
        sparse = hasattr(self.values, "indptr")
        if self.values.dtype.kind in "iub" or (sparse and np.isfinite(self.values.data).all()):
            return
        for part in self.split(1 << 22):
            if not np.isfinite(part.values.data if sparse else part.values).all():
                x = to_host(part.values).toarray() if sparse else to_host(part.values)
                row, column = np.argwhere(~np.isfinite(x))[0]
                what = (
                    "infinity"
                    if np.isinf(x[row, column])
                    else "NaN or a masked cell"
                    if self.masked
                    else "NaN"
                )
                advice = (
                    "Drop or replace it."
                    if what == "infinity"
                    else "Drop it, or pass missing='mean' or missing='em'."
                )
                raise ValueError(f"{part.describe(what, row, column)} {advice}")

    def describe(self, what: str, row: int, column: int) -> str:
        name = f" ({self.names[column]!r})" if self.names else ""
        return (
            f"{self.label} contains {what} at row {self.start + row}, column {column}{name}, "
            "counting from 0."
        )


class Source(ABC):
    """A matrix of real numbers."""

    rows: int | None  # None until it has been read once
    columns: int
    dtype: np.dtype
    density: float | None = None  # None if it is dense
    device: Any = None  # the GPU that holds it
    one_pass: bool = False
    resident: bool = False  # whether all of it is in memory
    distributed: bool = False  # whether other threads or machines compute on its blocks
    names: list[Any] | None = None
    paths: Sequence[Path] = ()  # the files it reads
    fetch_seconds: float = 0.0  # of a pass, before any arithmetic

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

    def counted(self) -> "Source":
        """The same rows, with each block's `position` known."""
        return self

    def arrays(self) -> list[Any]:
        """The caller's memory that it reads, as far as that is known."""
        return []

    @property
    def row_bytes(self) -> float:
        stored = self.columns * (1 if self.density is None else self.density)
        return (
            stored * (self.dtype.itemsize + (0 if self.density is None else 4))
            + (self.density is not None) * 8
        )

    @property
    def result_dtype(self) -> np.dtype:
        return result_dtype(self.dtype)


def stack(blocks: Iterable[Any]) -> Any:
    """Rows below rows, on the host unless all are dense and on a GPU."""
    if len(parts := list(blocks)) == 1:
        return parts[0]
    if any(hasattr(part, "indptr") for part in parts):
        from scipy import sparse

        return sparse.vstack([sparse.csr_array(to_host(part)) for part in parts], "csr")
    if all(map(on_device, parts)):
        return get_backend("cupy").xp.concatenate(parts)
    return np.concatenate([to_host(part) for part in parts])


def joined(blocks: list[Block]) -> Block:
    roots = None
    if any(block.roots is not None for block in blocks):
        roots = np.concatenate(
            [np.ones(b.values.shape[0]) if b.roots is None else b.roots for b in blocks]
        )
    return blocks[0]._replace(values=stack(block.values for block in blocks), roots=roots)


def write(out: Any, start: int, values: Any) -> int:
    """Put rows in out from `start` on, and return where the next go."""
    stop = start + len(values)
    if stop > out.shape[0]:
        raise ValueError(f"out has {out.shape[0]} rows, but the data has more.")
    if hasattr(out, "__cuda_array_interface__"):
        xp = get_backend("cupy").xp
        xp.asarray(out)[start:stop] = xp.asarray(values)
    else:
        (np.asarray(out) if hasattr(out, "__dlpack__") else out)[start:stop] = to_host(values)
    return stop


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
        with within_pass():
            result = function(self.block)
        finish_pass(self.rows)
        return result

    def map(self, function: Callable[[Block], Any], width: int) -> Any:
        return self.restore(function(self.block))

    def fill(self, function: Callable[[Block], Any], out: Any) -> None:
        for block in self.block.split(FILL_VALUES * self.columns // max(1, out.shape[1])):
            write(out, block.position, function(block))

    def arrays(self) -> list[Any]:
        x = self.block.values
        return [x if self.density is None else x.data]

    def whole(self) -> "Matrix":
        return self

    def placed(self, backend: Backend) -> "Matrix":
        values = backend.place(self.block.values)
        return (
            self
            if values is self.block.values
            else Matrix(self.block._replace(values=values), self.restore)
        )
