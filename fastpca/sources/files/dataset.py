"""What `open_data` returns: the rows of its files as one source, and what identifies them."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from ..._utils.extras import require
from ...backends import Backend
from ...blocks import Block, result_dtype
from ...blocks.join import side_by_side
from ..base import Source
from ..memory import InMemory
from ..stream import BLOCK_BYTES, Stream
from ..tables import reasons
from ..tables.batch import Batch
from ..tables.options import Options
from ..tables.part import Part
from .array_file import ArrayFile
from .identifiers import all_identifiers, identifier_types

if TYPE_CHECKING:
    import pyarrow as pa

MissingRows: TypeAlias = Literal["keep", "drop", "raise"]
COUNTED_CELLS = 4_000_000  # among so few, the rows left after dropping are counted at once


@dataclass
class _Tally:
    """Of the last whole pass. The copies that a fit makes of a dataset share it."""

    kept: int | None = None
    dropped: int = 0


class Dataset(Stream):
    """Files that `open_data` has opened: a `Source`, which also says how they were read.

    Attributes
    ----------
    shape, dtype, names
        As for any `Source`.
    paths : list of Path
        The files, or Parquet folders.
    description : str
        The first file's format, as it was guessed or given. It is empty for a plain array.
    set_aside : dict
        The reason for each column that is not analysed, by its name.
    name_column, label_column : str or None
        The identifiers that name the rows, and that put them into groups.
    alleles : sequence of str
        For a PLINK .bed, each variant's, such as "A/G". The values count the first.
    is_wide_by_columns : bool
        Whether the matrix is wide, and stored a column after another. `fit` and `transform` then
        read blocks of columns, which is quicker than `batches`.
    kept_rows : int or None
        How many rows there are to analyse. It may be None until all have been read once.
    dropped_rows : int
        How many `missing="drop"` left out, once all have been read.

    Examples
    --------
    >>> from pathlib import Path
    >>> from fastpca import open_data
    >>> _ = Path("x.csv").write_text("name,a,b\\nAda,1.5,2.5\\nBo,3.5,0.5\\nCy,,1.5\\n")
    >>> data = open_data("x.csv", missing="drop")
    >>> data.shape, data.dropped_rows, data.set_aside
    ((2, 2), 1, {'name': 'row names'})
    """

    names: list[str] | None

    def __init__(
        self, paths: list[Path], parts: list[Part], options: Options, missing: MissingRows
    ) -> None:
        self._parts = parts
        self._missing = missing
        self.paths = paths
        self.na = options.na
        self._is_transposed = options.transpose
        self._keeps_columns = options.keep_columns
        self.columns = parts[0].columns
        self.names = _names(parts, options)
        self.dtype = _common_dtype(parts)
        self.density = parts[0].density
        self.by_columns = self._only_array() is not None and parts[0].by_columns
        self.alleles = parts[0].alleles if all(part.alleles for part in parts) else ()
        self.fetch_seconds = sum(part.fetch_seconds for part in parts)
        self.description = parts[0].description
        self.set_aside = _set_aside(parts)
        self.label_column = next(filter(None, (part.label_column for part in parts)), None)

        counts = [part.rows for part in parts]
        stored_rows = None if None in counts else sum(filter(None, counts))
        self._tally = _Tally(kept=None if missing == "drop" else stored_rows)
        if missing == "drop" and stored_rows is not None and self._needs_count(stored_rows):
            for _ in self.blocks():
                pass
        self.rows = self._tally.kept

    def _needs_count(self, stored_rows: int) -> bool:
        """The backend depends on whether data is small, and the solver on whether it is wide."""
        return stored_rows * self.columns <= COUNTED_CELLS or stored_rows < self.columns

    @property
    def name_column(self) -> str | None:
        return next(filter(None, (part.name_column for part in self._parts)), None)

    @property
    def kept_rows(self) -> int | None:
        return self._tally.kept

    @property
    def dropped_rows(self) -> int:
        return self._tally.dropped

    def batches(self, size: int = BLOCK_BYTES) -> Iterator[Batch]:
        """One pass over the rows, with their numbers and identifiers.

        Parameters
        ----------
        size : int
            The most bytes of values in a batch. Reading holds a few times as many.

        Yields
        ------
        batch : Batch
            Each has the same identifiers, which are null where a file lacks one, and gives results
            in the same dtype.

        Examples
        --------
        >>> import numpy as np
        >>> from fastpca import PCA, open_data
        >>> np.save("x.npy", [[0, 0], [6, 8]])
        >>> data = open_data("x.npy")
        >>> pca = PCA(1).fit(data)
        >>> [(batch.numbers, pca.transform(batch)) for batch in data.batches(size=16)]
        [(array([1]), array([[-5.]])), (array([2]), array([[5.]]))]
        """
        for batch in self._read(size, list(self._identifier_types)):
            block = self._in_common_precision(batch.block)
            identifiers = all_identifiers(batch, self._identifier_types)
            yield Batch(block, batch.path, batch.numbers, identifiers, self.alleles)

    def row_names(self) -> list[str] | None:
        """The name of each row.

        Returns
        -------
        names : list of str or None
            None if there is no `name_column`.

        Examples
        --------
        >>> from pathlib import Path
        >>> from fastpca import open_data
        >>> _ = Path("x.csv").write_text("name,a,b\\nAda,1.5,2.5\\nBo,3.5,0.5\\n")
        >>> open_data("x.csv").row_names()
        ['Ada', 'Bo']
        """
        column = self.name_column
        if column is None:
            return None
        if array := self._only_array():
            return array.identifiers[column]
        return self.identifiers()[column].cast("string").fill_null("").to_pylist()

    def identifiers(self) -> "dict[str, pa.Array]":
        """Row names, labels and the like, for all the rows.

        Returns
        -------
        identifiers : dict
            An Arrow array for each such column, by its name.

        Examples
        --------
        >>> from pathlib import Path
        >>> from fastpca import open_data
        >>> _ = Path("x.csv").write_text("gene,Ada,Bo\\nTP53,1.5,2.5\\nEGFR,3.5,0.5\\n")
        >>> open_data("x.csv", transpose=True).identifiers()["sample"].to_pylist()
        ['Ada', 'Bo']
        """
        kinds = self._identifier_types
        if not kinds:
            return {}
        arrow = require("pyarrow", "io")
        if array := self._only_array():
            return {name: arrow.array(array.identifiers[name], kinds[name]) for name in kinds}
        pieces = [batch.identifiers for batch in self.batches()]
        return {name: arrow.concat_arrays([piece[name] for piece in pieces]) for name in kinds}

    def load(self) -> Source:
        """Read all the values into memory, for a fit that needs many passes.

        Returns
        -------
        source : Source

        Examples
        --------
        >>> import numpy as np
        >>> from fastpca import open_data
        >>> np.save("x.npy", np.eye(3))
        >>> open_data(["x.npy", "x.npy"]).load().shape
        (6, 3)
        """
        loaded = InMemory(self.whole())
        loaded.na = self.na
        loaded.alleles = self.alleles
        return loaded

    def placed(self, backend: Backend) -> Source:
        placed = copy(self)
        placed._parts = [part.placed(backend) for part in self._parts]
        return Stream.placed(placed, backend)

    def whole(self) -> Block:
        """One array may be read in one slice, which need not be joined."""
        array = self._only_array()
        if array is not None and array.unedited is not None and array.unedited.is_sliced:
            return self._checked(replace(array.unedited.whole(), names=self.names))
        if self.by_columns:
            whole = side_by_side(list(self.column_blocks()))
            return self._in_common_precision(replace(whole, names=self.names))
        return self._in_common_precision(super().whole())

    def stored_column_blocks(self) -> Iterator[Block]:
        array = self._only_array()
        assert array is not None
        for block in array.column_blocks(self.block_bytes):
            if self.names is not None and block.places is not None:
                block = replace(block, names=[self.names[at] for at in block.places.tolist()])
            yield self._checked(block)

    def _checked(self, block: Block) -> Block:
        """One that has all the rows, none of which may be dropped."""
        self._without_gaps(Batch(block, self.paths[0], np.arange(len(block)) + 1, identifiers={}))
        return block

    def _pieces(self) -> Iterator[Block]:
        return map(self._in_common_precision, super()._pieces())

    def _in_common_precision(self, block: Block) -> Block:
        """A block's dtype sets that of its results, which must be the same for all the files."""
        if result_dtype(block.dtype) == self.result_dtype:
            return block
        storage = block.storage or [block.dtype] * self.columns
        return replace(block, values=block.values.astype(self.result_dtype), storage=storage)

    def _only_array(self) -> ArrayFile | None:
        """The one file, if it is an array of which no row is dropped."""
        first, *others = self._parts
        if isinstance(first, ArrayFile) and not others and self._missing != "drop":
            return first
        return None

    def blocks(self) -> Iterator[Block]:
        """Each has the dtype of its own file."""
        for batch in self._read(self.block_bytes, identifiers=[]):
            yield batch.block

    def _read(self, block_bytes: int, identifiers: list[str]) -> Iterator[Batch]:
        kept = 0
        read = 0
        for part in self._parts:
            present = []
            if identifiers:
                present = [name for name in part.other_columns() if name in identifiers]
            for batch in part.batches(block_bytes, present):
                block = replace(batch.block, names=self.names)
                named = Batch(block, batch.path, batch.numbers, batch.identifiers)
                read += len(named)
                complete = self._without_gaps(named)
                if complete is not None:
                    kept += len(complete)
                    yield complete
        if read and not kept:
            raise ValueError("Every row has a missing cell. Try --missing mean, or --exclude.")
        self._tally.kept = kept
        self._tally.dropped = read - kept

    def _without_gaps(self, batch: Batch) -> Batch | None:
        """As `missing` says. None if no row is left."""
        if self._missing == "keep" or batch.dtype.kind in "iub":
            return batch
        has_gap = batch.block.rows_with_gaps()
        if not has_gap.any():
            return batch
        if self._missing == "raise":
            raise self._missing_cell(batch.take(np.flatnonzero(has_gap)[:1]))
        if has_gap.all():
            return None
        complete = batch.take(np.flatnonzero(~has_gap))
        self._require_no_infinity(complete)
        return complete

    def _missing_cell(self, row: Batch) -> ValueError:
        place = self._place(row, int(np.isnan(row.block.sample([0])).argmax()))
        rows = "samples" if self._is_transposed else "rows"
        return ValueError(
            f"{place} is missing. Drop such {rows} with --missing drop, or fit with --missing mean "
            "or --missing em to fill the cells."
        )

    def _require_no_infinity(self, batch: Batch) -> None:
        """Once rows are dropped, only the batch knows where the others were in the file."""
        if not np.isinf(batch.block.stored).any():
            return
        for position in range(len(batch)):
            is_infinite = np.isinf(batch.block.sample([position]))
            if is_infinite.any():
                place = self._place(batch.take(np.array([position])), int(is_infinite.argmax()))
                raise ValueError(f"{place} is infinite. Mend it, or read it as missing with --na.")

    def _place(self, row: Batch, column: int) -> str:
        name = f"{row.block.place(column) + 1} (counting from 1)"
        if row.names:
            name = repr(row.names[column])
        number = row.numbers[0]
        if not self._is_transposed:
            return f"{row.path}: Row {number}, column {name}"
        part = next(part for part in self._parts if part.path == row.path)
        if isinstance(part, ArrayFile) and part.name_column is not None:
            number = repr(part.identifiers[part.name_column][number - 1])
        return f"{row.path}: Sample {number}, variable {name}"

    @cached_property
    def _identifier_types(self) -> "dict[str, pa.DataType]":
        return identifier_types(self._parts, self._keeps_columns)


def _names(parts: list[Part], options: Options) -> list[str] | None:
    """Those that were to be matched, or else the first that any file has."""
    if options.match is None:
        return next(filter(None, (part.names for part in parts)), None)
    if len(options.match) != parts[0].columns:
        raise ValueError(
            f"{parts[0].path} has {parts[0].columns} numeric columns, but {len(options.match)} are "
            "needed."
        )
    return list(options.match)


def _common_dtype(parts: list[Part]) -> np.dtype:
    dtypes = {part.dtype for part in parts}
    if len(dtypes) == 1:
        return dtypes.pop()
    return np.result_type(*map(result_dtype, dtypes))


def _set_aside(parts: list[Part]) -> dict[str, str]:
    """Of all the files, with the reason that the first to have each column gives."""
    set_aside: dict[str, str] = {}
    for part in parts:
        for name, reason in part.set_aside.items():
            if reason != reasons.DEFAULT_INDEX:
                set_aside.setdefault(name, reason)
    return set_aside
