"""Delimited text as a grid."""

import csv
import gzip
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from .dialect import find_dialect
from .grid import Cells, Grid
from .options import Options

PROBE_BYTES = 1 << 20  # from which the dialect is guessed
CHUNK_BYTES = 2 << 20  # small, because Arrow reads dozens of chunks ahead
LONG_CELL_BYTES = 1000  # a chunk must hold a whole row, even one of such cells
FULL_CHUNK_CELLS = 4 << 20  # where batches are to have fewer, chunks shrink in proportion
LEAST_CHUNK_BYTES = 1 << 16
LEAST_CELL_BYTES = 64  # which is room for a few rows of numbers at full precision
MOST_CELL_CHARACTERS = 1 << 24  # the csv module's own limit is too low for a column of documents
BYTE_ORDER_MARK = "\ufeff"


class Text(Grid):
    """CSV, TSV or text aligned with blanks, plain or compressed with gzip."""

    bytes_per_second = 150e6

    def __init__(self, path: Path, options: Options) -> None:
        self.path = path
        self.options = options
        self.compressed = path.suffix.lower() == ".gz"
        self._open = gzip.open if self.compressed else open
        with self._open(path, "rb") as file:
            self.dialect = find_dialect(file.read(PROBE_BYTES), options)
        self.delimiter: str = self.dialect.delimiter
        self.description = self.dialect.description

    def rows(self) -> Iterator[list[str]]:
        csv.field_size_limit(max(csv.field_size_limit(), MOST_CELL_CHARACTERS))
        encoding = self.dialect.encoding
        rows_read = 0
        with self._open(self.path, "rt", encoding=encoding, newline="") as file:
            lines = (line.lstrip(BYTE_ORDER_MARK) for line in file)
            if self.delimiter == " ":
                lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
            try:
                for row in csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True):
                    rows_read += 1
                    yield row
            except UnicodeError:
                raise ValueError(
                    f"The text after row {rows_read} is not {encoding}. Name its encoding, as in "
                    "--encoding cp1252 or --encoding gbk."
                ) from None
            except csv.Error as error:
                message = f"Row {rows_read + 1} may have an unclosed quote: {error}."
                raise ValueError(message) from None

    def batches(self, first: int, width: int, filled: int, cells: int) -> Iterator[Cells]:
        """Arrow parses while the rows are regular. The csv module takes over where it stops."""
        # Arrow would take a quote that follows a space as part of the text.
        if not self.dialect.padded_quotes:
            with suppress(pa.ArrowInvalid, UnicodeError):
                for batch in self._arrow_batches(first, width, cells):
                    yield batch
                    first = batch.numbers[-1] + 1
                return
        yield from super().batches(first, width, filled, cells)

    def _arrow_batches(self, first: int, width: int, cells: int) -> Iterator[Cells]:
        """Raises `ArrowInvalid` at the first chunk with a row that does not have `width` cells."""
        names = [str(position) for position in range(width)]
        encoding = self.dialect.encoding
        read_options = pyarrow.csv.ReadOptions(
            column_names=names,
            skip_rows=self._lines_above(first),
            block_size=_chunk_bytes(width, cells),
            encoding="utf8" if encoding == "utf-8-sig" else encoding,  # Arrow drops the mark itself
        )
        parse_options = pyarrow.csv.ParseOptions(
            delimiter=self.delimiter, newlines_in_values=True, ignore_empty_lines=False
        )
        as_strings = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        )
        with pa.input_stream(self.path, "gzip" if self.compressed else None) as stream:
            for batch in pyarrow.csv.open_csv(stream, read_options, parse_options, as_strings):
                if len(batch):
                    yield Cells(numbers=np.arange(first, first + len(batch)), columns=batch.columns)
                    first += len(batch)

    def _lines_above(self, number: int) -> int:
        """How many lines precede a row. A quoted title or heading may span several."""
        lines = 0
        for row in islice(self.rows(), number - 1):
            breaks = sum(len(re.findall(r"\r\n|\r|\n", cell)) for cell in row)
            lines += 1 + breaks
        return lines


def _chunk_bytes(width: int, cells: int) -> int:
    """How much text Arrow parses at a time."""
    full = max(CHUNK_BYTES, LONG_CELL_BYTES * width)
    share = min(1, cells / FULL_CHUNK_CELLS)
    return max(int(share * full), LEAST_CHUNK_BYTES, LEAST_CELL_BYTES * width)
