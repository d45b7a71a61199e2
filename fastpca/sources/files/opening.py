"""`open_data`: from paths and options to a dataset."""

import glob
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from ..._utils.extras import require
from ..changes import Snapshot
from ..tables import reasons
from ..tables.errors import naming
from ..tables.options import Options
from ..tables.part import Part
from ..tables.paths import HIDDEN, PARQUET_SUFFIXES, is_parquet_file, natural_order
from . import plink
from .array_file import ArrayFile
from .dataset import Dataset, MissingRows
from .errors import reading
from .npy import npy
from .npz import npz
from .safetensors import safetensors
from .shards import open_shards
from .stored import Stored
from .transposed_table import open_transposed
from .trees import hdf5, zarr

PathLike: TypeAlias = str | os.PathLike[str]
Columns: TypeAlias = str | Iterable[str | int | bool]

OPENERS: dict[str, Callable[[Path, str | None], Stored]] = {
    ".npy": npy,
    ".npz": npz,
    ".h5": hdf5,
    ".hdf5": hdf5,
    ".h5ad": hdf5,
    ".nc": hdf5,
    ".zarr": zarr,
    ".safetensors": safetensors,
    ".bed": plink.bed,
}
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".raw", *WORKBOOK_SUFFIXES)
SUFFIXES = (*OPENERS, *PARQUET_SUFFIXES, *TABLE_SUFFIXES)


def open_data(
    path: PathLike | Sequence[PathLike],
    key: str | None = None,
    columns: Columns | None = None,
    *,
    transpose: bool = False,
    match: Iterable[str] | None = None,
    include: Columns = (),
    exclude: Columns = (),
    label: str | None = None,
    row_names: str | None = None,
    keep_columns: bool = False,
    na: str | float | Iterable[str | float] = (),
    missing: MissingRows = "keep",
    header: bool | None = None,
    skip_rows: Iterable[int] = (),
    keep_rows: Iterable[int] = (),
    decimal: Literal[".", ","] | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Open files as a source that `fit` and `transform` read in blocks, however large it is.

    A table's format, headings and numeric columns are guessed, and the parameters override each
    guess. Messages call them by their flags on the command line: `--skip-rows` is `skip_rows`.

    Parameters
    ----------
    path : str, path, or a list of them
        A .npy, .npz, Parquet, HDF5, .h5ad, NetCDF-4, Zarr, safetensors, PLINK .bed or .raw, text
        or workbook file, or a Parquet folder. The files of a glob or a list hold successive rows,
        and their columns are matched with those of the first.
    key : str, optional
        The array, or the Parquet column of vectors, where a file holds several.
    columns : list of str or int, or a mask, optional
        Analyse just these, in this order. Each is a name, a range such as "Jan:Dec", or a position
        from 0. An array's columns are x0, x1 and so on, unless its file names them. A mask has a
        bool for each column of the file, or for each that would be analysed without it.
    transpose : bool
        Whether the file has a sample in each column. `columns` and `match` then choose among its
        rows, `label` names one of them, and `exclude` may name rows or columns. The other
        parameters describe the file as it is.
    match : list of str, optional
        In place of `columns`: a model's `feature_names_in_`, which become the `names`. They are
        found in any order and letter case, or by position in an array that has no names.
    include : list of str or int
        Columns of a table to analyse although they would be set aside.
    exclude : list of str or int
        Columns to set aside.
    label, row_names : str, optional
        The column that puts rows into groups, and the one that names them.
    keep_columns : bool
        Whether the identifiers are all the columns that are neither analysed nor excluded, in the
        file's own types. Otherwise they are numbers or text, and hold no lists or measurements.
    na : str, number, or a list of them
        More spellings of a missing cell, such as -999. They become NaN.
    missing : {"keep", "drop", "raise"}
        What becomes of a row with a missing cell.
    header : bool, optional
        Whether a table starts with headings.
    skip_rows : list of int
        Rows of a table to leave out, counted from 1 as a spreadsheet shows them.
    keep_rows : list of int
        Rows to analyse although they look like headings or totals.
    decimal : {".", ","}, optional
        The decimal mark.
    delimiter : str, optional
        A character, or "tab", or "space" for any run of blanks.
    encoding : str, optional
        Such as "utf-8", "cp1250" or "gbk".
    sheet : str, optional
        The sheet of a workbook.

    Returns
    -------
    data : Dataset

    Examples
    --------
    >>> from pathlib import Path
    >>> from fastpca import PCA, open_data
    >>> _ = Path("part-1.csv").write_text("name,a,b\\nAda,0.5,0.5\\nBo,-999,2.5\\n")
    >>> _ = Path("part-2.csv").write_text("name,b,a\\nCy,4.5,3.5\\n")
    >>> data = open_data("part-*.csv", na=-999, missing="drop")
    >>> data.names, data.row_names()
    (['a', 'b'], ['Ada', 'Cy'])
    >>> PCA(1).fit(data).components_
    array([[0.6, 0.8]])
    """
    if missing not in get_args(MissingRows):
        raise ValueError(f"missing must be 'keep', 'drop' or 'raise', but is {missing!r}.")
    options = Options(
        columns=None if columns is None else _items(columns),
        match=None if match is None else _items(match),
        include=_items(include),
        exclude=_items(exclude),
        label=label,
        row_names=row_names,
        na=tuple(map(str, _items(na))),
        header=header,
        skip_rows=_items(skip_rows),
        keep_rows=_items(keep_rows),
        decimal=decimal,
        delimiter=delimiter,
        encoding=encoding,
        sheet=sheet,
        transpose=transpose,
        keep_columns=keep_columns,
    )
    paths = _files(path)
    total_bytes = sum(path.stat().st_size for path in paths)
    parts = open_shards(paths, partial(_open, key, total_bytes), options)
    return Dataset(paths, parts, options, missing)


def _items(given: object) -> tuple[Any, ...]:
    """One item or several, with NumPy's scalars as Python's. Text is one item."""
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(item.item() if isinstance(item, np.generic) else item for item in items)


def _files(given: PathLike | Sequence[PathLike]) -> list[Path]:
    """Without markers such as _SUCCESS, which a pattern picks up beside the data."""
    patterns = [given] if isinstance(given, str | os.PathLike) else given
    paths = [path for pattern in patterns for path in _matches(pattern)]
    if not paths:
        raise ValueError("open_data needs at least one file.")
    return [path for path in paths if not _is_marker(path)] or paths


def _matches(pattern: PathLike) -> list[Path]:
    path = Path(pattern).expanduser()
    if path.exists():
        return [path]
    matches = glob.glob(str(path), recursive=True)
    if not matches:
        raise FileNotFoundError(f"No file matches {str(pattern)!r}.")
    return sorted(map(Path, matches), key=natural_order)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _is_marker(path: Path) -> bool:
    return path.name.startswith(HIDDEN) and _suffix(path) not in SUFFIXES and path.is_file()


def _open(key: str | None, total_bytes: int, path: Path, options: Options) -> Part:
    """`total_bytes` is the size of all the files that are opened together."""
    suffix = _suffix(path)
    if suffix in OPENERS:
        with reading(path):
            stored = OPENERS[suffix](path, key)
        return ArrayFile(path, stored.transposed() if options.transpose else stored, options)
    if options.transpose:
        return open_transposed(path, partial(_open_table, key, total_bytes), options)
    return _open_table(key, total_bytes, path, options)


def _open_table(key: str | None, total_bytes: int, path: Path, options: Options) -> Part:
    """Arrow takes long to import, so only the formats that need it do."""
    suffix = _suffix(path)
    if suffix in TABLE_SUFFIXES and not path.is_dir():
        if key is not None:
            raise ValueError(f"{path} is read as a table, so it takes columns and not a key.")
        return _open_grid(path, options, total_bytes)
    if suffix in PARQUET_SUFFIXES or path.is_dir() or is_parquet_file(path):
        require("pyarrow.parquet", "io")
        from .parquet import open_parquet

        return open_parquet(path, key, options, total_bytes)
    raise ValueError(f"{path} is not of a kind that fastpca reads: {', '.join(SUFFIXES)}.")


def _open_grid(path: Path, options: Options, total_bytes: int) -> Part:
    require("pyarrow", "cli")
    from ..tables.sheet import Sheet
    from ..tables.table import Table
    from ..tables.text import Text

    snapshot = Snapshot([path], str(path))
    with naming(path):
        is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
        grid = Sheet(path, options) if is_workbook else Text(path, options)
    if _suffix(path) == ".raw":
        grid.options = replace(options, row_names=options.row_names or plink.SAMPLE_ID)
        grid.stated_reasons = dict.fromkeys(range(len(plink.PEDIGREE)), reasons.PEDIGREE)
    return Table(path, grid, snapshot, total_bytes)
