"""The data that the arguments name."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Literal

from .. import Dataset, open_data


def open_input(
    arguments: Namespace,
    fills_gaps: bool,
    match: Sequence[str] | None = None,
    fitted_na: Sequence[str] = (),
) -> Dataset:
    """`fitted_na` is a model's: a code that was missing in its fit must not become a number."""
    missing: Literal["keep", "drop", "raise"] = "keep" if fills_gaps else "raise"
    if arguments.missing == "drop":
        missing = "drop"
    return open_data(
        arguments.data,
        key=arguments.key,
        columns=arguments.columns,
        transpose=arguments.transpose,
        match=match,
        include=arguments.include,
        exclude=arguments.exclude,
        label=arguments.label,
        row_names=arguments.row_names,
        keep_columns=arguments.vector_column is not None,
        na=[*arguments.na, *fitted_na],
        missing=missing,
        header=arguments.header,
        skip_rows=arguments.skip_rows,
        keep_rows=arguments.keep_rows,
        decimal=arguments.decimal,
        delimiter=arguments.delimiter,
        encoding=arguments.encoding,
        sheet=arguments.sheet,
    )
