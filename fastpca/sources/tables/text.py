"""Delimited text."""

import codecs
import csv
import gzip
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..._utils.extras import require
from .grid import Batch, Grid, Row
from .options import Options

# What spreadsheets save. Among all encodings, a table has too few words to choose.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "gb18030", "big5", "cp932", "cp949"),
)
DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}
PROBE_BYTES = 1 << 20
PROBE_LINES, PROBE_CHARACTERS = 60, 2000  # CleverCSV is slow on more
CHUNK_BYTES = 2 << 20  # Arrow reads dozens of chunks ahead
CELL_CHARACTERS = 1 << 24


class Text(Grid):
    bytes_per_second = 150e6

    def __init__(self, path: Path, options: Options) -> None:
        self.path, self.options = path, options
        self.compressed = path.suffix.lower() == ".gz"
        with self._open("rb") as file:
            probe = file.read(PROBE_BYTES)
        encoding = options.encoding or _encoding(probe)
        try:
            self.encoding = codecs.lookup(encoding or "utf-8").name
            text = io.TextIOWrapper(io.BytesIO(probe), self.encoding, "replace").read()
        except (LookupError, UnicodeError):
            raise ValueError(f"--encoding {encoding} does not fit. Try utf-8 or cp1252.") from None
        self.delimiter: str = _delimiter(text, options)
        # Arrow would take a quote that follows a space as part of the text.
        self.padded_quotes = self.delimiter != " " and f'{self.delimiter} "' in text
        name = next((k for k, v in DELIMITERS.items() if v == self.delimiter), self.delimiter)
        self.description = f"{self.encoding} text, {name}-separated"

    def _open(self, mode: str, **options: Any) -> IO[Any]:
        opener: Any = gzip.open if self.compressed else open
        return opener(self.path, mode, **options)

    def rows(self) -> Iterator[Row]:
        csv.field_size_limit(max(csv.field_size_limit(), CELL_CHARACTERS))
        number = 0
        with self._open("rt", encoding=self.encoding, newline="") as file:
            lines: Iterator[str] = (line.lstrip("\ufeff") for line in file)
            if self.delimiter == " ":
                lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
            try:
                reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
                for number, row in enumerate(reader, 1):
                    yield number, row
            except UnicodeError:
                raise ValueError(
                    f"The text after row {number} is not {self.encoding}. Name its encoding, as in "
                    "--encoding cp1252 or --encoding gbk."
                ) from None
            except csv.Error as error:
                raise ValueError(f"Row {number + 1} may have an unclosed quote: {error}.") from None

    def batches(self, first: int, width: int, filled: int, cells: int) -> Iterator[Batch]:
        """Arrow parses while the rows are regular. The csv module takes over where it stops."""
        if not self.padded_quotes:
            with suppress(pa.ArrowInvalid, UnicodeError):
                for batch in self._regular(first, width, cells):
                    yield batch
                    first = batch.numbers[-1] + 1
                return
        yield from super().batches(first, width, filled, cells)

    def _regular(self, first: int, width: int, cells: int) -> Iterator[Batch]:
        above = [row for _, row in islice(self.rows(), first - 1)]
        # Arrow skips lines, and a heading may span several.
        breaks = sum(len(re.findall(r"\r\n|\r|\n", cell)) for row in above for cell in row)
        names = [str(index) for index in range(width)]
        with pa.input_stream(self.path, "gzip" if self.compressed else None) as stream:
            reader = pyarrow.csv.open_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    column_names=names,
                    skip_rows=len(above) + breaks,
                    block_size=max(min(CHUNK_BYTES, 8 * cells), 1000 * width),
                    encoding="utf8" if self.encoding == "utf-8-sig" else self.encoding,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter, newlines_in_values=True, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
            for batch in filter(len, reader):
                yield Batch(np.arange(first, first + len(batch)), batch.columns)
                first += len(batch)


def _encoding(probe: bytes) -> str | None:
    if b"\0" not in probe:  # digits would drown the few words that show the encoding
        words = probe.replace(b",", b" ").replace(b";", b" ").split()
        probe = b" ".join(word for word in words if not word.isascii())
    return require("chardet", "cli").detect(probe, include_encodings=ENCODINGS)["encoding"]


def _delimiter(text: str, options: Options) -> str:
    if given := options.delimiter:
        given = DELIMITERS.get(given, "\t" if given == r"\t" else given)
        if len(given) != 1 or not given.isascii() or given in '"\r\n':
            raise ValueError(f"--delimiter must be a character or one of {', '.join(DELIMITERS)}.")
        return given
    lines = text.replace("\0", "").splitlines()[:PROBE_LINES]
    lines = [line for n, line in enumerate(lines, 1) if line.strip() and n not in options.skip_rows]
    # The later lines are the least likely to be titles.
    lines = [line[:PROBE_CHARACTERS] for line in lines[len(lines) // 3 * (len(lines) > 6) :]]
    count = max(4, 4 * PROBE_CHARACTERS // max(map(len, lines), default=1))
    probe = "\n".join(lines[-count:])
    detector = require("clevercsv", "cli").Detector()
    dialect = probe and detector.detect(probe, delimiters=list(DELIMITERS.values()))
    if dialect is None:
        raise ValueError("The separator of the cells is unclear. Give it with --delimiter.")
    return (dialect and dialect.delimiter) or ","
