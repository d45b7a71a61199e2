"""A source over anything on disk whose rows can be sliced, and adapters that make things so."""

import math
import mmap
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..._utils.spans import spans
from ...blocks import Block, as_block, canonical_csr, check_form
from ..stream import Stream, read_ahead
from .errors import Unreadable, reading

BLOCK_ROWS, LEAST_BYTES = 32_768, 64 << 20
DISK = 1e9  # bytes a second. The planner cannot know what is cached, or compressed.


class Stored(Stream):
    """`opened()` gives an array with a shape and a dtype, to be sliced or asked for `batches`."""

    def __init__(
        self, opened: Callable[[], AbstractContextManager[Any]], path: Path | None
    ) -> None:
        self.opened, self.label, self.paths = opened, str(path or "X"), [path] if path else []
        self.row_names: Callable[[], list[str] | None] = lambda: None
        with opened() as array:
            try:
                check_form(array, self.label, allow_no_rows=True)
            except ValueError as error:
                raise Unreadable(error) from None
            (self.rows, self.columns), self.dtype = array.shape, np.dtype(array.dtype)
            self.density = (
                array.nnz / max(1, math.prod(array.shape)) if hasattr(array, "nnz") else None
            )
            self.chunk_rows = (getattr(array, "chunks", None) or (1,))[0]
        self.fetch_seconds = (self.rows or 0) * self.row_bytes / DISK

    def blocks(self) -> Iterator[Block]:
        # Past these, longer blocks only delay the first and fall out of cache.
        step = max(
            1,
            int(
                min(
                    self.block_bytes / self.row_bytes, max(BLOCK_ROWS, LEAST_BYTES / self.row_bytes)
                )
            ),
        )
        return self._read(step) if step >= (self.rows or 0) else read_ahead(self._read(step))

    def _named(self, block: Block) -> Block:
        return replace(block, names=self.names)

    def _read(self, step: int) -> Iterator[Block]:
        start = 0
        step -= (
            step % self.chunk_rows if step > self.chunk_rows else 0
        )  # or a chunk is decoded twice
        with self.opened() as array:
            batches = (
                array.batches(step)
                if hasattr(array, "batches")
                else (array[s] for s in spans(array.shape[0], step))
            )
            while True:
                with reading(self.label, start):
                    values = next(batches, None)
                if values is None:
                    return
                yield self._named(as_block(values, self.label, start))
                start += values.shape[0]


class Reopened:
    """A mapped file, mapped anew for each slice so that what has been read leaves memory."""

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype, read: Callable[[slice], np.ndarray]
    ) -> None:
        self.shape, self.dtype, self.read = shape, dtype, read

    def __getitem__(self, rows: slice) -> np.ndarray:
        values = self.read(rows)
        # Touching each page is what reads it, and that should happen on this thread, ahead of use.
        values[
            tuple(
                slice(None, None, max(1, mmap.PAGESIZE // (step or 1))) for step in values.strides
            )
        ].copy()
        return values


class Member:
    """A .npy stream, such as a compressed one in a zip file, read only as far as is asked."""

    def __init__(self, file: IO[bytes]) -> None:
        old = np.lib.format.read_magic(file) == (1, 0)
        read_header = (
            np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        )
        self.shape, self.fortran, self.dtype = read_header(file)
        self.file, self.start = file, file.tell()

    def whole(self) -> np.ndarray:
        self.file.seek(0)
        return np.lib.format.read_array(self.file, allow_pickle=False)

    def _values(self, start: int, count: int) -> np.ndarray:
        self.file.seek(self.start + start * self.dtype.itemsize)
        return np.frombuffer(self.file.read(count * self.dtype.itemsize), self.dtype, count)

    def __getitem__(self, rows: slice) -> np.ndarray:
        count, width = rows.stop - rows.start, math.prod(self.shape[1:])
        if self.fortran and len(self.shape) == 2:
            return np.array(
                [self._values(j * self.shape[0] + rows.start, count) for j in range(width)]
            ).T
        return self._values(rows.start * width, count * width).reshape(count, *self.shape[1:])


class Compressed:
    """CSR or CSC whose three arrays can be sliced. Each block of CSC costs a whole scan."""

    def __init__(self, arrays: Any, shape: Any, form: str) -> None:
        self.arrays, self.shape, self.form = arrays, tuple(map(int, shape)), form
        self.dtype, self.nnz = arrays["data"].dtype, arrays["data"].shape[0]

    def batches(self, rows: int) -> Iterator[Any]:
        from scipy import sparse

        (n, d), by_rows = self.shape, self.form == "csr"
        indptr = self.arrays["indptr"][0 : (n if by_rows else d) + 1]

        def lines(span: slice) -> Any:
            stored = slice(int(indptr[span.start]), int(indptr[span.stop]))
            parts = (
                self.arrays["data"][stored],
                self.arrays["indices"][stored],
                indptr[span.start : span.stop + 1] - stored.start,
            )
            return sparse.csr_array(parts, (span.stop - span.start, d if by_rows else n))

        for span in spans(n, rows):
            if by_rows:
                yield lines(span)
            else:
                columns = (
                    canonical_csr(lines(part), "It")[:, span] for part in spans(d, d * rows // n)
                )
                yield sparse.vstack(list(columns), "csr").T
