"""A Parquet file, or a folder of them, as one Arrow table that is read in batches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..._utils.spans import spans
from ...blocks.vector_types import storage_type
from ..changes import Snapshot
from ..errors import Unreadable
from . import reasons
from .errors import NoRows
from .grid import VALUE_BYTES
from .paths import Partition, is_parquet_file, parquet_parts

BUFFER_BYTES = 1 << 16  # for each column that is read
HELD_BYTES = 16 << 20  # so few are decoded once, since the first rows alone cost as much as all
UNNAMED_INDEX = "__index_level_0__"  # as pandas calls one that it stores

NumberedColumns: TypeAlias = tuple[np.ndarray, list[pa.Array]]  # with row numbers from 1


class _File(NamedTuple):
    path: Path
    rows: int
    row_bytes: float  # before compression
    values: int  # with each of those in a list, which may take next to no bytes
    schema: pa.Schema
    partition: Partition
    index_columns: list[str]  # those of a pandas index that are stored
    ranges: dict[str, range]  # a pandas index of which only the start and the step are stored


class ParquetFiles:
    """Its columns are those that are stored, then a folder's partitions and any range index.

    Attributes
    ----------
    stated_reasons : dict
        Why a column is no variable, by its position, where the files themselves say so.
    row_bytes : float
        Roughly what a row of all columns takes in memory.
    """

    def __init__(self, path: Path, share: float) -> None:
        """`share` is its part of all the files that are opened together."""
        self.path = path
        parts = parquet_parts(path) if path.is_dir() else {path: {}}
        self.snapshot = Snapshot(list(parts), str(path))
        described = [_describe(file, partition) for file, partition in parts.items()]
        self._with_rows = [file for file in described if file.rows]
        if not self._with_rows:
            raise NoRows(f"{path}: It is empty.")
        self.rows = sum(file.rows for file in self._with_rows)
        self.fields = self._all_fields()
        self.row_bytes = max(file.row_bytes for file in self._with_rows)
        values = max(self.rows * len(self.fields), sum(file.values for file in self._with_rows))
        self._is_held = max(self.rows * self.row_bytes, values * VALUE_BYTES) < share * HELD_BYTES
        self._held: dict[tuple[int, ...], list[NumberedColumns]] = {}
        self.stated_reasons = self._stated_reasons()
        self.description = f"Parquet, {len(parts):,} file(s)" if path.is_dir() else "Parquet"

    def batches(
        self, positions: Sequence[int], rows: int, buffer_bytes: int = BUFFER_BYTES
    ) -> Iterator[NumberedColumns]:
        """The columns at those positions, at most `rows` at a time."""
        if not self._is_held:
            yield from self._decoded(positions, rows, buffer_bytes)
            return
        key = tuple(positions)
        if key not in self._held:
            self._held[key] = list(self._decoded(positions, self.rows, buffer_bytes))
        for numbers, columns in self._held[key]:
            for span in spans(len(numbers), rows):
                yield numbers[span], [column[span] for column in columns]

    def _decoded(
        self, positions: Sequence[int], rows: int, buffer_bytes: int
    ) -> Iterator[NumberedColumns]:
        fields = [self.fields[position] for position in positions]
        first = 1
        for file in self._with_rows:
            for count, columns in _read(file, fields, max(1, rows), buffer_bytes):
                yield np.arange(first, first + count), columns
                first += count

    def _all_fields(self) -> list[pa.Field]:
        schemas = [file.schema for file in self._with_rows]
        fields = list(schemas[0] if len(schemas) == 1 else self._unified(schemas))
        taken = {field.name for field in fields}
        for file in self._with_rows:
            implied = dict.fromkeys(file.partition, pa.string())
            implied |= dict.fromkeys(file.ranges, pa.int64())
            fields += [pa.field(name, kind) for name, kind in implied.items() if name not in taken]
            taken.update(implied)
        return fields

    def _unified(self, schemas: list[pa.Schema]) -> pa.Schema:
        try:
            return pa.unify_schemas(schemas, promote_options="permissive")
        except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
            raise Unreadable(f"The files in {self.path} have different columns: {error}") from None

    def _stated_reasons(self) -> dict[int, str]:
        by_name: dict[str, str] = {}
        for file in self._with_rows:
            by_name |= dict.fromkeys(file.partition, reasons.PARTITION)
            by_name |= dict.fromkeys(file.index_columns, reasons.PANDAS_INDEX)
            for name, index in file.ranges.items():
                if name == UNNAMED_INDEX and index == range(file.rows):
                    by_name.setdefault(name, reasons.DEFAULT_INDEX)
                else:
                    by_name[name] = reasons.PANDAS_INDEX
        stated = {}
        for position, field in enumerate(self.fields):
            if is_nested(field.type):
                stated[position] = reasons.NESTED
            elif field.name in by_name:
                stated[position] = by_name[field.name]
        return stated


def is_nested(kind: pa.DataType) -> bool:
    """Whether each cell holds several values."""
    return pa.types.is_nested(storage_type(kind))


@contextmanager
def _opened(path: Path, buffer_bytes: int = BUFFER_BYTES) -> Iterator[pq.ParquetFile]:
    try:
        # Arrow's default reads whole row groups ahead, and keeps them.
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=buffer_bytes) as file:
            yield file
    except pa.ArrowNotImplementedError as error:
        raise Unreadable(f"{path} needs what this pyarrow lacks: {error}") from None
    except (pa.ArrowInvalid, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # from the system, and not the decoder
            raise
        if path.stat().st_size and not is_parquet_file(path):
            raise Unreadable(f"{path} is not a Parquet file, or is an encrypted one.") from None
        raise Unreadable(
            f"{path} cannot be read; it may be truncated or damaged: {error}"
        ) from None


def _describe(path: Path, partition: Partition) -> _File:
    with _opened(path) as file:
        schema = file.schema_arrow
        metadata = file.metadata
    rows = metadata.num_rows
    groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    values = rows * metadata.num_columns
    if any(map(is_nested, schema.types)):
        leaves = range(metadata.num_columns)
        values = sum(group.column(leaf).num_values for group in groups for leaf in leaves)
    levels = (schema.pandas_metadata or {}).get("index_columns", [])
    return _File(
        path=path,
        rows=rows,
        row_bytes=sum(group.total_byte_size for group in groups) / max(1, rows),
        values=values,
        schema=schema,
        partition=partition,
        index_columns=[level for level in levels if isinstance(level, str)],
        ranges=_ranges(levels, rows, schema.names),
    )


def _ranges(levels: list[str | dict], rows: int, stored: list[str]) -> dict[str, range]:
    """The range index, if it fits the file. A partition's is that of the frame it was cut from."""
    ranges = {}
    for level in levels:
        if isinstance(level, dict):
            name = UNNAMED_INDEX if level["name"] is None else str(level["name"])
            index = range(level["start"], level["stop"], level["step"])
            if len(index) == rows and name not in stored:
                ranges[name] = index
    return ranges


def _read(
    file: _File, fields: list[pa.Field], rows: int, buffer_bytes: int
) -> Iterator[tuple[int, list[pa.Array]]]:
    """The count of rows and the columns of each batch, in the fields' types."""
    names = [field.name for field in fields]
    kinds = [field.type for field in fields]
    in_file = set(file.schema.names)
    wanted = [name for name in dict.fromkeys(names) if name in in_file]
    is_all = len(wanted) == len(in_file)  # looking each one up would slow a wide file
    start = 0
    with _opened(file.path, buffer_bytes) as opened:
        for batch in opened.iter_batches(rows, columns=None if is_all else wanted):
            stored = defaultdict(list)  # since several columns may have one name
            for name, column in zip(batch.schema.names, batch.columns, strict=True):
                stored[name].append(column)
            span = slice(start, start + len(batch))
            columns = []
            for name, kind in zip(names, kinds, strict=True):
                column = stored[name].pop(0) if stored[name] else _implied(file, name, span)
                columns.append(column if column.type == kind else column.cast(kind, safe=False))
            yield len(batch), columns
            start = span.stop


def _implied(file: _File, name: str, span: slice) -> pa.Array:
    """Some rows of a column that the file does not store."""
    if name in file.ranges:
        index = file.ranges[name][span]
        return pa.array(np.arange(index.start, index.stop, index.step))
    return pa.repeat(pa.scalar(file.partition.get(name)), span.stop - span.start)
