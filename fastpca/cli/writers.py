"""Result files, written a batch at a time in the format that their extension names."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._utils.extras import require
from .delimited import write_delimited
from .targets import replacing
from .workbook import write_workbook

if TYPE_CHECKING:
    import pyarrow as pa

DELIMITERS = {".csv": ",", ".tsv": "\t"}


class Results(NamedTuple):
    """Some rows of an output, from left to right."""

    origin: dict[str, np.ndarray]  # columns that the command adds, to say where rows are from
    identifiers: "dict[str, pa.Array]"  # columns of the input
    values: np.ndarray


class Storage(NamedTuple):
    """How values are written."""

    vector_column: str | None = None  # the heading of one column of lists that holds them all
    dtype: str | None = None

    def check(self, path: Path | None) -> None:
        """Raise unless a file of this name can hold them so."""
        suffix = "" if path is None else path.suffix.lower()
        if self.vector_column is not None and suffix != ".parquet":
            raise ValueError("--vector-column needs a .parquet file for the rows' results.")
        if self.dtype is not None and suffix not in (".parquet", ".npy"):
            raise ValueError("--dtype needs a .parquet or .npy file for the rows' results.")


AS_COMPUTED = Storage()


def write_table(
    path: Path, names: list[str], results: Iterable[Results], storage: Storage = AS_COMPUTED
) -> None:
    """`names` head the columns of the values."""
    suffix = path.suffix.lower()
    if storage.dtype is not None:
        results = map(partial(_in_dtype, storage.dtype), results)
    with replacing(path) as draft:
        if suffix == ".npy":
            _write_npy(draft, len(names), results)
            return
        tables = (_as_table(rows, names, storage.vector_column) for rows in results)
        first = next(tables)
        all_tables = chain([first], tables)
        if suffix == ".parquet":
            _write_parquet(draft, first.schema, all_tables)
        elif suffix == ".xlsx":
            write_workbook(draft, first.column_names, len(names), all_tables)
        else:
            write_delimited(draft, first, all_tables, DELIMITERS[suffix])


def _in_dtype(dtype: str, rows: Results) -> Results:
    with np.errstate(over="ignore"):
        values = rows.values.astype(dtype, copy=False)
    if np.isinf(values).any():
        largest = abs(rows.values).max()
        raise ValueError(f"A result of {largest:g} is too large for --dtype {dtype}.")
    return rows._replace(values=values)


def _as_table(rows: Results, names: list[str], vector_column: str | None) -> "pa.Table":
    """A column on the left gives way where its heading is taken."""
    arrow = require("pyarrow", "cli")
    values = list(rows.values.T)
    if vector_column is not None:
        values = [arrow.FixedSizeListArray.from_arrays(rows.values.ravel(), len(names))]
        names = [vector_column]
    taken = set(names)
    identifiers = [_unused(name, "_input", taken) for name in rows.identifiers]
    origin = [_unused(name, "_", taken) for name in rows.origin]
    columns = [*rows.origin.values(), *rows.identifiers.values(), *values]
    return arrow.table(columns, [*origin, *identifiers, *names])


def _unused(name: str, ending: str, taken: set[str]) -> str:
    """The name, with the ending added until it is new. It is then taken."""
    while name in taken:
        name += ending
    taken.add(name)
    return name


def _write_npy(path: Path, width: int, results: Iterable[Results]) -> None:
    def write_header(dtype: np.dtype, rows: int) -> None:
        """NumPy pads it, so that it keeps its length whatever the count of rows."""
        header = {"descr": dtype.str, "fortran_order": False, "shape": (rows, width)}
        np.lib.format.write_array_header_1_0(file, header)

    dtype = np.dtype(np.float64)
    count = 0
    with path.open("wb") as file:
        write_header(dtype, count)
        for rows in results:
            file.write(rows.values.tobytes())
            dtype = rows.values.dtype
            count += len(rows.values)
        file.seek(0)
        write_header(dtype, count)


def _write_parquet(path: Path, schema: "pa.Schema", tables: "Iterator[pa.Table]") -> None:
    with require("pyarrow.parquet", "cli").ParquetWriter(path, schema) as writer:
        for table in tables:
            writer.write_table(table)
