"""Tables as people save them: CSV, TSV, whitespace-separated text, xlsx and Parquet."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..._utils.extras import require
from .options import Options

if TYPE_CHECKING:
    from .table import Table

__all__ = ["Options", "open_table"]


def open_table(
    path: str | PathLike[str], columns: Sequence[str | int] | None = None, **options: Any
) -> "Table":
    """The numeric columns of a table, with NaN for missing cells. `Options` lists the options."""
    require("pyarrow", "cli")
    from .table import Table

    return Table(Path(path), Options(columns=columns, **options))
