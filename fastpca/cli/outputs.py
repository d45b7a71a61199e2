"""Result files, written a piece at a time in the format that their extension names."""

import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._utils.atomic import atomic
from .._utils.extras import require

SHEET_ROWS, SHEET_COLUMNS = 1 << 20, 1 << 14
# A spreadsheet would run such text as a formula. A plain signed number is safe.
FORMULA, SIGNED = r"^\s*[-+=@]|^[\t\r]", r"^[-+]\d+(\.\d+)?$"


class Rows(NamedTuple):
    """Results, and the row names and labels that go to their left."""

    text: dict[str, Any]
    values: np.ndarray


def check_targets(
    tables: Iterable[Path | None], others: Iterable[Path | None], inputs: Sequence[Path]
) -> None:
    """Refuse, before any work, what could not be written or would destroy an input."""
    targets = [path for path in tables if path]
    for path in targets:
        if path.suffix.lower() not in _WRITERS:
            raise ValueError(f"{path} must end in one of {', '.join(_WRITERS)}.")
    targets += [path for path in others if path]
    for path in targets:
        if any(_same(place, source) for source in inputs for place in _within(path)):
            raise ValueError(f"{path} is an input, and would be overwritten. Choose another name.")
        if path.is_dir():
            raise ValueError(f"{path} is a folder. Name a file.")
        if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise ValueError(f"{path} cannot be written: its folder is missing or read-only.")
    for first, second in combinations(targets, 2):
        if _same(first, second):
            raise ValueError(f"{first} is named for two outputs.")


def _within(path: Path) -> list[Path]:
    """The path and its folders, since a Zarr input is a folder."""
    return [path, *path.resolve().parents]


def _same(first: Path, second: Path) -> bool:
    both = first.exists() and second.exists()
    return first.samefile(second) if both else first.resolve() == second.resolve()


def write_table(path: Path, names: Sequence[str], pieces: Iterable[Rows]) -> None:
    with atomic(path) as temporary:
        _WRITERS[path.suffix.lower()](temporary, list(names), pieces)


def _tables(names: list[str], pieces: Iterable[Rows]) -> tuple[Any, Iterator[Any]]:
    """The first piece, and all of them, as Arrow tables."""
    pa = require("pyarrow", "cli")

    def table(rows: Rows) -> Any:
        taken = set(names)
        headings = [f"{name}_input" if name in taken else name for name in rows.text]
        return pa.table([*rows.text.values(), *rows.values.T], [*headings, *names])

    tables = map(table, pieces)
    first = next(tables)
    return first, chain([first], tables)


def _delimited(path: Path, names: list[str], pieces: Iterable[Rows], delimiter: str = ",") -> None:
    pa, pc, arrow_csv = (require(f"pyarrow{part}", "cli") for part in ("", ".compute", ".csv"))

    def inert(cells: Any) -> Any:
        if cells.type != pa.string():
            return cells
        risky = pc.and_not(*(pc.match_substring_regex(cells, p) for p in (FORMULA, SIGNED)))
        return pc.if_else(risky, pc.binary_join_element_wise("'", cells, ""), cells)

    first, tables = _tables(names, pieces)
    heading = io.StringIO()
    # Quoted, so that a spreadsheet that splits at another character sees no formula either.
    plain = all(name.replace("_", "").isalnum() for name in first.column_names)
    csv.writer(
        heading,
        delimiter=delimiter,
        lineterminator="\n",
        quoting=csv.QUOTE_MINIMAL if plain else csv.QUOTE_ALL,
    ).writerow(inert(pa.array(first.column_names)).to_pylist())
    texts = [column for column in first.columns if column.type == pa.string()]
    ascii_only = all(pc.all(pc.string_is_ascii(column)).as_py() for column in texts)
    options = arrow_csv.WriteOptions(include_header=False, delimiter=delimiter)
    with path.open("wb") as file:
        # Excel reads UTF-8 only after a byte-order mark, which trips simpler readers.
        marked = not (ascii_only and heading.getvalue().isascii())
        file.write(heading.getvalue().encode("utf-8-sig" if marked else "utf-8"))
        for table in tables:
            safe = pa.table([inert(column) for column in table.columns], table.column_names)
            arrow_csv.write_csv(safe, file, options)


def _parquet(path: Path, names: list[str], pieces: Iterable[Rows]) -> None:
    first, tables = _tables(names, pieces)
    with require("pyarrow.parquet", "cli").ParquetWriter(path, first.schema) as writer:
        for table in tables:
            writer.write_table(table.cast(first.schema))


def _workbook(path: Path, names: list[str], pieces: Iterable[Rows]) -> None:
    xlsxwriter, (first, tables) = require("xlsxwriter", "cli"), _tables(names, pieces)
    # In memory and written by us, since the library hides a full disk in an error of its own.
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"constant_memory": True}) as book:
        sheet, row = book.add_worksheet(), 0
        for column, name in enumerate(first.column_names):
            sheet.write_string(0, column, name)
        for table in tables:
            if row + len(table) >= SHEET_ROWS or table.num_columns > SHEET_COLUMNS:
                raise ValueError("The result is too large for a sheet. Write .csv or .parquet.")
            texts = table.num_columns - len(names)
            for cells in zip(*(column.to_pylist() for column in table.columns), strict=True):
                row += 1
                for column, cell in enumerate(cells[:texts]):
                    sheet.write_string(row, column, "" if cell is None else str(cell))
                sheet.write_row(row, texts, cells[texts:])
    path.write_bytes(content.getvalue())


def _npy(path: Path, names: list[str], pieces: Iterable[Rows]) -> None:
    header: dict[str, Any] = {"descr": "<f8", "fortran_order": False, "shape": (0, len(names))}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)  # it leaves room for the row count
        for _, values in pieces:
            file.write(values.tobytes())
            header.update(
                descr=values.dtype.str, shape=(header["shape"][0] + len(values), len(names))
            )
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header)


_WRITERS: dict[str, Any] = {
    ".csv": _delimited,
    ".tsv": lambda *arguments: _delimited(*arguments, delimiter="\t"),  # type: ignore[misc]
    ".xlsx": _workbook,
    ".parquet": _parquet,
    ".npy": _npy,
}
