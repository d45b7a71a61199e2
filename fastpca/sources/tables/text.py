"""Delimited text as a grid."""

import csv
import gzip
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..._utils.spans import spans
from .dialect import find_dialect
from .grid import SAMPLE_ROWS, Cells, Grid, excerpt
from .head import Head, Row
from .numbers import flags
from .options import Options

PROBE_BYTES = 1 << 20  # from which the dialect is guessed
CHUNK_BYTES = 2 << 20  # small, because Arrow reads dozens of chunks ahead
LONG_CELL_BYTES = 1000  # a chunk must hold a whole row, even one of such cells
FULL_CHUNK_CELLS = 4 << 20  # where batches are to have fewer, chunks shrink in proportion
HEAD_CHUNK_CELLS = FULL_CHUNK_CELLS // 8  # so that little is parsed beyond the first rows
LEAST_CHUNK_BYTES = 1 << 16
LEAST_CELL_BYTES = 64  # which is room for a few rows of numbers at full precision
MOST_CELL_CHARACTERS = 1 << 24  # the csv module's own limit is too low for a column of documents
PART_CELLS = 2000  # of the first rows, that the csv module reads at a time
STRING_COST = 10  # the memory of a cell as a Python string in a list, over that of its value
QUOTE = '"'
UNUSED_DELIMITER = "\x1f"  # so that Arrow gives whole lines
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

    def _rows(self) -> Iterator[list[str]]:
        """The cells of every row, blank rows included, from the csv module."""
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
        yield from self._python_batches(first, width, filled, cells)

    def _head_parts(self) -> Iterator[Head]:
        """Below the first part, which has any titles, Arrow parses while the rows are regular."""
        parts = self._python_parts(1)
        if self.dialect.padded_quotes:
            yield from parts
            return
        top = next(parts, None)
        if top is None:
            return
        yield top
        if len(top.cells) <= PART_CELLS:  # the file ends there
            return
        first = top.numbers[-1] + 1
        with suppress(pa.ArrowInvalid, UnicodeError):
            for batch in self._arrow_batches(first, int(top.lengths[-1]), HEAD_CHUNK_CELLS):
                yield Head.of_columns(batch.numbers, batch.columns)
                first = batch.numbers[-1] + 1
            return
        yield from self._python_parts(first)

    def _arrow_batches(self, first: int, width: int, cells: int) -> Iterator[Cells]:
        """Raises `ArrowInvalid` at the first chunk with a row that does not have `width` cells."""
        chunk_bytes = _chunk_bytes(width, cells)
        batches: Iterator[list[pa.Array]]
        if self.dialect.aligned:
            chunks = self._chunks(first, 1, chunk_bytes, delimiter=UNUSED_DELIMITER)
            batches = (_split_at_blanks(lines, width) for (lines,) in chunks)
        else:
            batches = self._chunks(first, width, chunk_bytes, self.delimiter)
        for columns in batches:
            count = len(columns[0])
            yield Cells(numbers=np.arange(first, first + count), columns=columns)
            first += count

    def _chunks(
        self, first: int, width: int, chunk_bytes: int, delimiter: str
    ) -> Iterator[list[pa.Array]]:
        """The columns of each chunk that has rows."""
        names = [str(position) for position in range(width)]
        encoding = self.dialect.encoding
        read_options = pyarrow.csv.ReadOptions(
            column_names=names,
            skip_rows=self._lines_above(first),
            block_size=chunk_bytes,
            encoding="utf8" if encoding == "utf-8-sig" else encoding,  # Arrow drops the mark itself
        )
        parse_options = pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            quote_char=False if self.dialect.aligned else QUOTE,
            newlines_in_values=not self.dialect.aligned,
            ignore_empty_lines=False,
        )
        as_strings = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        )
        with pa.input_stream(self.path, "gzip" if self.compressed else None) as stream:
            for batch in pyarrow.csv.open_csv(stream, read_options, parse_options, as_strings):
                if len(batch):
                    yield batch.columns

    def _python_parts(self, first: int) -> Iterator[Head]:
        rows = []
        cells = 0
        for number, row in self._rows_from(first):
            rows.append(Row(number=number, cells=row))
            cells += len(row)
            if cells > PART_CELLS and len(rows) >= SAMPLE_ROWS:
                yield Head.of_rows(rows)
                rows = []
                cells = 0
        if rows:
            yield Head.of_rows(rows)

    def _python_batches(self, first: int, width: int, filled: int, cells: int) -> Iterator[Cells]:
        rows = self._rows_from(first)
        batch_rows = max(1, cells // STRING_COST // width)
        while part := list(islice(rows, batch_rows)):
            for number, row in part:
                if len(row) != width:
                    self._require_fit(number, row, width, filled)
                    row.extend([""] * (width - len(row)))
            yield _as_cells(part, width)

    def _rows_from(self, first: int) -> Iterator[tuple[int, list[str]]]:
        """The number and the cells of each row that is neither blank nor skipped."""
        skipped = set(self.options.skip_rows)
        for number, row in enumerate(self._rows(), 1):
            if number >= first and number not in skipped and _has_content(row):
                yield number, row

    def _require_fit(self, number: int, row: list[str], width: int, filled: int) -> None:
        """A row may differ from the table's width only by empty cells at its end."""
        if len(row) < filled or _has_content(row[width:]):
            raise ValueError(
                f"Row {number} has {len(row)} cell(s) where the table has {filled}: "
                f"{excerpt(row)!r}. Mend it, leave it out with --skip-rows {number}, or give "
                f"--delimiter if it is not {self.delimiter!r}."
            )

    def _lines_above(self, number: int) -> int:
        """How many lines precede a row. A quoted title or heading may span several."""
        lines = 0
        for row in islice(self._rows(), number - 1):
            text = " ".join(row)
            lines += 1 + text.count("\n") + text.count("\r") - text.count("\r\n")
        return lines


def _split_at_blanks(lines: pa.Array, width: int) -> list[pa.Array]:
    """Raises `ArrowInvalid` unless each line is blank, or has `width` cells and no quote."""
    lines = pc.ascii_trim_whitespace(lines.fill_null(""))
    is_blank = pc.equal(lines, "")
    rows = pc.ascii_split_whitespace(pc.if_else(is_blank, None, lines))
    is_irregular = pc.not_equal(pc.list_value_length(rows), width)
    if pc.any(is_irregular).as_py() or pc.any(pc.match_substring(lines, QUOTE)).as_py():
        raise pa.ArrowInvalid("The rows are not regular.")
    starts = rows.offsets.to_numpy()[:-1]
    places = (starts + np.arange(width)[:, None]).ravel()
    cells = rows.values.take(pa.array(places, mask=np.tile(flags(is_blank), width)))
    return [cells[span] for span in spans(len(cells), len(lines))]


def _has_content(cells: list[str]) -> bool:
    return any(map(str.strip, cells))


def _as_cells(rows: list[tuple[int, list[str]]], width: int) -> Cells:
    numbers = [number for number, _ in rows]
    columns = zip(*(cells for _, cells in rows), strict=False)
    return Cells(
        numbers=np.array(numbers),
        columns=[pa.array(column, pa.string()) for column in islice(columns, width)],
    )


def _chunk_bytes(width: int, cells: int) -> int:
    """How much text Arrow parses at a time."""
    full = max(CHUNK_BYTES, LONG_CELL_BYTES * width)
    share = min(1, cells / FULL_CHUNK_CELLS)
    return max(int(share * full), LEAST_CHUNK_BYTES, LEAST_CELL_BYTES * width)
