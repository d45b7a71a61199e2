"""Any file, with the chosen columns, as something that yields pieces as a table does."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ..sources.files.opening import OPENERS, open_data, parquet
from ..sources.tables.options import Options, find

Piece = tuple[Any, np.ndarray, dict[str, Any]]  # values, row numbers from 1, and text columns


def open_part(path: Path, columns: list[str] | None, arguments: Namespace) -> Any:
    """A `Table`, or an `Array`. The columns are the user's choice, a model's or another file's."""
    given = {field.name: getattr(arguments, field.name, None) for field in fields(Options)}
    options = {name: value for name, value in given.items() if value is not None}
    chosen = options.pop("columns", None)
    if OPENERS.get(path.suffix.lower()) in (None, parquet):
        # A code such as -999 that was missing in the fit must not become a number now.
        if (fitted := getattr(arguments, "fitted_na", None)) and columns:
            options["na"] = [*options.get("na", ()), *fitted]
        source = open_data(path, arguments.key, columns, **options)
        return source if hasattr(source, "pieces") else Array(source, None, [])
    if unusable := set(options) - {"exclude"}:
        raise ValueError(f"--{min(unusable).replace('_', '-')} is for tables, not for {path}.")
    source = open_data(path, arguments.key)
    return Array(source, columns if source.names else chosen, options.get("exclude", []))


class Array:
    """Its columns are x0, x1 and so on, unless the file names them."""

    description, label_column = "", None

    def __init__(self, source: Any, columns: list[str] | None, exclude: list[str]) -> None:
        names = source.names or [f"x{index}" for index in range(source.columns)]
        excluded, every = set(find(exclude, names)), list(range(len(names)))
        wanted = every if columns in (None, names) else find(columns or [], names)
        if not (used := [index for index in wanted if index not in excluded]):
            raise ValueError("No column is left to analyse.")
        self.source, self.used = source, None if used == every else used
        self.columns, self.names = len(used), source.names and [names[index] for index in used]
        self.set_aside = {names[index]: "not chosen" for index in sorted({*every} - {*used})}
        self.row_names = getattr(source, "row_names", lambda: None)()
        self.name_column = None if self.row_names is None else "name"
        self.rows, self.dtype, self.density = source.rows, source.dtype, source.density
        self.fetch_seconds, self.block_bytes = source.fetch_seconds, source.block_bytes

    def pieces(self) -> Iterator[Piece]:
        self.source.block_bytes, start = self.block_bytes, 0
        for values in (block.values for block in self.source.blocks()):
            end, names = start + values.shape[0], self.row_names
            text = {} if names is None else {"name": np.array(names[start:end], object)}
            if self.used is not None:
                values = values[:, self.used]
                values = values.sorted_indices() if hasattr(values, "indptr") else values
            yield values, np.arange(start, end) + 1, text
            start = end
