"""What a dataset needs of each of its files, whatever the format."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...backends import Backend
from ..stream import BLOCK_BYTES
from .batch import Batch

if TYPE_CHECKING:
    import pyarrow as pa


class Part(ABC):
    """An open file, or a Parquet folder. `Source` and `Dataset` describe its attributes."""

    path: Path
    rows: int | None
    columns: int
    names: list[str] | None
    dtype: np.dtype
    density: float | None = None
    by_columns = False
    alleles: Sequence[str] = ()
    fetch_seconds: float
    description = ""
    set_aside: dict[str, str]
    label_column: str | None = None
    column_labels: Mapping[str, list[str]] = {}  # the row that `label` names, under `transpose`

    @property
    @abstractmethod
    def name_column(self) -> str | None:
        """The column that names the rows."""

    def placed(self, backend: Backend) -> "Part":
        """The same rows, read as suits the backend's memory."""
        return self

    @abstractmethod
    def other_columns(self) -> "dict[str, pa.DataType]":
        """The type of each column that is not analysed and can be read as identifiers."""

    @abstractmethod
    def batches(self, block_bytes: int, identifiers: Collection[str]) -> Iterator[Batch]:
        """One pass, with those of the other columns that are named. No batch is empty."""

    def column(self, name: str) -> "Iterator[pa.Array]":
        """One pass over one of the other columns."""
        return (batch.identifiers[name] for batch in self.batches(BLOCK_BYTES, [name]))
