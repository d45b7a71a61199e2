"""An array whose values lie one after another in a file.

They are read and not mapped: a mapped file that shrinks kills the process with SIGBUS.
"""

import math
import weakref
from typing import Any
from zipfile import ZipExtFile

import numpy as np

from ..._utils.spans import spans

READ_BYTES = 4 << 20  # at a time
ZIP_READ_BYTES = 256 << 10  # a zip file's member reads into a copy, which should stay in cache
SKIPPED_BYTES = 16 << 10  # reading past fewer is quicker than seeking past them


class RawArray:
    """Slices of its first axis, from a binary file in which it begins at `offset`."""

    def __init__(
        self, file: Any, offset: int, shape: tuple[int, ...], dtype: np.dtype, fortran: bool = False
    ) -> None:
        self.file = file
        self.offset = offset
        self.shape = shape
        self.dtype = dtype
        self.fortran = fortran and len(shape) == 2
        self.is_zipped = isinstance(file, ZipExtFile)
        self.spare: list[np.ndarray] = []  # the memory of a slice that is no longer in use

    @property
    def by_columns(self) -> bool:
        return self.fortran

    @property
    def chunks(self) -> tuple[int, ...] | None:
        """A zip file's member cannot skip bytes, so any row of it in Fortran order costs all."""
        return self.shape if self.fortran and self.is_zipped else None

    @property
    def T(self) -> "RawArray":
        """Of a matrix."""
        return RawArray(self.file, self.offset, self.shape[::-1], self.dtype, not self.fortran)

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(self.shape[0])
        width = math.prod(self.shape[1:])
        values = self._empty((stop - start) * width)
        if self.fortran:
            columns = values.reshape(width, stop - start)
            self._read_columns(columns, slice(start, stop))
            return columns.T
        self._read_into(values, start * width)
        return values.reshape(stop - start, *self.shape[1:])

    def whole(self) -> np.ndarray:
        """Of an array of any shape that is not in Fortran order."""
        values = np.empty(math.prod(self.shape), self.dtype)
        self._read_into(values, 0)
        return values.reshape(self.shape)

    def rows_within(self, file_bytes: int) -> int:
        """How many whole rows a file of this size holds."""
        count = max(0, file_bytes - self.offset) // self.dtype.itemsize
        n = self.shape[0]
        width = math.prod(self.shape[1:])
        if count >= n * width:
            return n
        return max(0, count - n * (width - 1)) if self.fortran else count // width

    def _empty(self, count: int) -> np.ndarray:
        """Reused memory if possible: the system takes as long to clear pages as to fill them."""
        size = count * self.dtype.itemsize
        memory = self.spare.pop() if self.spare else None
        if memory is None or len(memory) < size:
            memory = np.empty(size, np.uint8)
        values = np.frombuffer(memory.data, self.dtype, count)  # the base of every view of it
        weakref.finalize(values, self.spare.append, memory)
        return values

    def _read_columns(self, columns: np.ndarray, rows: slice) -> None:
        n, d = self.shape
        skipped_bytes = (n - columns.shape[1]) * self.dtype.itemsize
        column_bytes = n * self.dtype.itemsize
        if not skipped_bytes:
            self._read_into(columns.reshape(-1), 0)
        elif skipped_bytes < SKIPPED_BYTES and column_bytes < READ_BYTES:
            for span in spans(d, READ_BYTES // column_bytes):
                whole_columns = np.empty((span.stop - span.start, n), self.dtype)
                self._read_into(whole_columns.reshape(-1), span.start * n)
                columns[span] = whole_columns[:, rows]
        else:
            for index, column in enumerate(columns):
                self._read_into(column, index * n + rows.start)

    def _read_into(self, values: np.ndarray, first: int) -> None:
        """Fill a vector with the values from number `first` on."""
        self.file.seek(self.offset + first * self.dtype.itemsize)
        memory = values.view(np.uint8)
        for span in spans(len(memory), ZIP_READ_BYTES if self.is_zipped else READ_BYTES):
            if self.file.readinto(memory[span].data) != span.stop - span.start:
                raise EOFError("it ends too soon.")
