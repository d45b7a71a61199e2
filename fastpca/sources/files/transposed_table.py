"""A table with a sample in each column, and a variable in each row."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from ..stream import BLOCK_BYTES
from ..tables import reasons
from ..tables.options import Options, Wanted, refers_to
from ..tables.part import Part
from .array_file import ArrayFile
from .stored import StoredUnordered
from .transposing import PartRows

SAMPLE_COLUMN = "sample"  # the heading for the samples' names


def open_transposed(
    path: Path, open_table: Callable[[Path, Options], Part], options: Options
) -> ArrayFile:
    """`columns` and `match` choose among the file's rows. `exclude` may name rows or columns."""
    table = open_table(path, replace(options, columns=None, match=None))
    count, variables = _variables(table)
    array = PartRows(table, count).T
    stored = StoredUnordered(lambda: nullcontext(array), path, watched=())
    stored.names = variables
    stored.fetch_seconds = table.fetch_seconds
    identifiers = {SAMPLE_COLUMN: table.names} if table.names else {}
    stored.identifiers = lambda: {**identifiers, **table.column_labels}
    stored.name_column = SAMPLE_COLUMN

    excluded = _excluded_variables(path, options.exclude, table, variables or [])
    chosen = Options(columns=options.columns, match=options.match, exclude=excluded)
    transposed = ArrayFile(path, stored, chosen)
    transposed.description = f"{table.description}, samples in columns"
    transposed.label_column = next(iter(table.column_labels), None)
    transposed.set_aside = _set_aside(table) | transposed.set_aside
    return transposed


def _variables(table: Part) -> tuple[int, list[str] | None]:
    """How many rows the file has, and their names."""
    column = table.name_column
    if column is None:
        return table.rows or sum(map(len, table.batches(BLOCK_BYTES, identifiers=()))), None
    names = []
    for cells in table.column(column):
        names += cells.cast("string").to_pylist()
    return len(names), [name or f"x{position}" for position, name in enumerate(names)]


def _excluded_variables(path: Path, exclude: Wanted, table: Part, variables: list[str]) -> Wanted:
    """The items that did not set a column of the file aside."""
    of_file = refers_to(exclude, list(table.set_aside))
    for item in refers_to(of_file, variables):
        raise ValueError(f"{path} has both a row and a column {item!r}. Rename one to exclude it.")
    return [item for item in exclude if item not in of_file]


def _set_aside(table: Part) -> dict[str, str]:
    aside = {name: why.removesuffix(reasons.AS_LABEL) for name, why in table.set_aside.items()}
    if table.name_column is not None:
        aside[table.name_column] = reasons.VARIABLE_NAMES
    return aside | dict.fromkeys(table.column_labels, reasons.LABEL)
