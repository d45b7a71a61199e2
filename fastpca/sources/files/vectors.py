"""A Parquet column of vectors as a matrix, with the other columns as its rows' identifiers."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ...blocks import as_block, vector_types
from ..ahead import read_ahead
from ..errors import Unreadable
from ..tables import reasons
from ..tables.batch import Batch
from ..tables.errors import naming
from ..tables.layout import column_names
from ..tables.options import Options, among
from ..tables.parquet import cell_type, converter
from ..tables.parquet_files import ParquetFiles
from .matrix import Matrix, refuse_options

SAMPLE_ROWS = 32  # that show how long the vectors are, how sparse, and which column names the rows
BUFFER_BYTES = 1 << 20
BATCHES_IN_BLOCK = 4  # decoding takes several times the memory of what it gives
BATCH_ROWS = 8192  # past both of these, longer batches only delay the first and fall out of cache
BATCH_BYTES = 16 << 20
SPARSE_CELL_BYTES = 40  # a value and its index, and the arrays that put them in place
BYTES_PER_SECOND = 1e9  # of values, as for any array on disk


class Vectors(Matrix):
    """The column at `position` holds lists of equal length, tensors or Spark ML vectors."""

    def __init__(self, parquet: ParquetFiles, position: int, options: Options) -> None:
        refuse_options(parquet.path, options, has_other_columns=True)
        self._keeps_columns = options.keep_columns
        self._parquet = parquet
        self._position = position
        headings = column_names([field.name for field in parquet.fields])
        self._others = {name: at for at, name in enumerate(headings) if at != position}

        self.path = parquet.path
        self.description = f"{parquet.description}, vectors in {headings[position]!r}"
        self.rows = parquet.rows
        self.names = None
        self._width, self.density = measure_vectors(parquet, position)
        if not self._width:
            raise Unreadable(f"{self.path} has no values in {headings[position]!r}.")
        self.columns = self._width
        self.dtype = np.dtype(vector_types.value_dtype(parquet.fields[position].type))
        self._is_sparse = self.density is not None
        self._row_bytes = self._width * self.dtype.itemsize
        if self.density is not None:
            self._row_bytes = int(max(1, self._width * self.density) * SPARSE_CELL_BYTES)
        self.fetch_seconds = self.rows * self._row_bytes / BYTES_PER_SECOND

        stated = parquet.stated_reasons
        aside = {name: stated.get(at, reasons.BESIDE_VECTORS) for name, at in self._others.items()}
        named = self._apply_beside(_as_stored(options, list(aside)), aside)
        with naming(self.path):
            self._name_column = named or self._likely_row_names(self.set_aside)
        if self._name_column is not None:
            self.set_aside[self._name_column] = reasons.ROW_NAMES

    def _likely_row_names(self, aside: dict[str, str]) -> str | None:
        """A pandas index, or else the first column of text or integers whose first cells differ."""
        levels = [name for name, why in aside.items() if why == reasons.PANDAS_INDEX]
        if levels:
            return levels[-1]
        for name, kind in self._flat_columns().items():
            if aside[name] == reasons.BESIDE_VECTORS and not pa.types.is_floating(kind):
                at = self._others[name]
                _, (cells,) = next(self._parquet.batches([at], SAMPLE_ROWS))
                if len(converter(self._parquet.fields[at])(cells).unique()) == len(cells):
                    return name
        return None

    @property
    def name_column(self) -> str | None:
        return self._name_column

    def other_columns(self) -> dict[str, pa.DataType]:
        if self._keeps_columns:
            return {name: self._parquet.fields[at].type for name, at in self._others.items()}
        return self._flat_columns()

    def _flat_columns(self) -> dict[str, pa.DataType]:
        return {
            name: cell_type(self._parquet.fields[at])
            for name, at in self._others.items()
            if self._parquet.stated_reasons.get(at) != reasons.NESTED
        }

    def _stored_batches(self, block_bytes: int, identifiers: Collection[str]) -> Iterator[Batch]:
        row_bytes = max(self._row_bytes, self._parquet.row_bytes if identifiers else 0)
        allowed_rows = block_bytes / BATCHES_IN_BLOCK / row_bytes
        rows = int(min(allowed_rows, max(BATCH_ROWS, BATCH_BYTES / row_bytes)))
        with self._parquet.snapshot.unchanged():
            yield from read_ahead(self._read(rows, list(identifiers)), self.fetch_seconds)

    def _read(self, rows: int, identifiers: list[str]) -> Iterator[Batch]:
        positions = [self._others[name] for name in identifiers]
        converters = [converter(self._parquet.fields[at]) for at in positions]
        unread = self._parquet.batches([self._position, *positions], rows, BUFFER_BYTES)
        with naming(self.path):
            for numbers, (vectors, *others) in unread:
                start = int(numbers[0]) - 1
                self._require_width(vectors, start)
                values = vector_types.as_matrix(vectors, self._width, self._is_sparse)
                cells = {}
                for name, convert, column in zip(identifiers, converters, others, strict=True):
                    cells[name] = column if self._keeps_columns else convert(column)
                yield Batch(as_block(values, str(self.path), start), self.path, numbers, cells)

    def _require_width(self, vectors: pa.Array, start: int) -> None:
        lengths = vector_types.lengths(vectors)
        odd = np.flatnonzero((lengths != self._width) & (lengths >= 0))
        if len(odd):
            name = self._parquet.fields[self._position].name
            raise Unreadable(
                f"{self.path} has {lengths[odd[0]]} values at row {start + odd[0]}, counting from "
                f"0, but {self._width} in the first vector of {name!r}. If these lists are not the "
                f"data, set them aside with --exclude {name!r}."
            )


def _as_stored(options: Options, others: list[str]) -> Options:
    """Under `transpose`, only what names a column beside the vectors is for the file itself."""
    if not options.transpose:
        return options
    if options.label is not None:
        raise ValueError("--label names a row of a transposed table, which vectors do not have.")
    return replace(options, exclude=among(options.exclude, others))


def measure_vectors(parquet: ParquetFiles, position: int) -> tuple[int, float | None]:
    """The length of the first vector that has any values, and the density of those near it."""
    for _, (vectors,) in parquet.batches([position], SAMPLE_ROWS):
        lengths = vector_types.lengths(vectors)
        if lengths.max() > 0:
            width = int(lengths[lengths > 0][0])
            return width, vector_types.density(vectors, width)
    return 0, None
