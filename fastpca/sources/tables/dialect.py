"""The encoding and the delimiter of a text file, as given or as guessed from its start."""

import codecs
import io
from collections.abc import Sequence
from dataclasses import dataclass

from ..._utils.extras import require
from .options import Options

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# What spreadsheets save. A table has too few words to choose among all encodings.
CODE_PAGES = ("cp1252", "cp1251", "gb18030", "big5", "cp932", "cp949")
DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}
DELIMITER_NAMES = {delimiter: name for name, delimiter in DELIMITERS.items()}
ALIGNING_BLANKS = ("  ", "\t", "\n ", " \n")

# CleverCSV is slow on more than these.
PROBE_LINES = 60
PROBE_LINE_CHARACTERS = 2000
PROBE_CHARACTERS = 8000
SHORT_FILE_LINES = 6  # a file with no more has none to spare for a title


@dataclass(frozen=True)
class Dialect:
    """How a text file divides into cells."""

    encoding: str
    delimiter: str
    padded_quotes: bool  # whether a space stands between a delimiter and an opening quote
    aligned: bool  # whether runs of blanks separate the cells

    @property
    def description(self) -> str:
        name = DELIMITER_NAMES.get(self.delimiter, self.delimiter)
        return f"{self.encoding} text, {name}-separated"


def find_dialect(probe: bytes, options: Options) -> Dialect:
    """The dialect of a file that starts with the bytes `probe`."""
    encoding = options.encoding or _guess_encoding(probe)
    try:
        codec = codecs.lookup(encoding or "utf-8").name
        text = io.TextIOWrapper(io.BytesIO(probe), codec, errors="replace").read()
    except (LookupError, UnicodeError):
        raise ValueError(f"--encoding {encoding} does not fit. Try utf-8 or cp1252.") from None
    if options.delimiter:
        delimiter = _given_delimiter(options.delimiter)
    else:
        delimiter = _guess_delimiter(text, options.skip_rows)
    padded_quotes = delimiter != " " and '"' in text and f'{delimiter} "' in text
    aligned = delimiter == " " and any(blanks in f"\n{text}" for blanks in ALIGNING_BLANKS)
    return Dialect(
        encoding=codec, delimiter=delimiter, padded_quotes=padded_quotes, aligned=aligned
    )


def _guess_encoding(probe: bytes) -> str | None:
    may_be_utf16_or_32 = b"\0" in probe
    if not may_be_utf16_or_32:
        # Digits would drown the few words that show the encoding.
        lines = [line for line in probe.split(b"\n") if not line.isascii()]
        words = b" ".join(lines).replace(b",", b" ").replace(b";", b" ").split()
        probe = b" ".join(word for word in words if not word.isascii())
    chardet = require("chardet", "cli")
    return chardet.detect(probe, include_encodings=UNICODE + CODE_PAGES)["encoding"]


def _given_delimiter(given: str) -> str:
    r"""The character that a name, the two characters \t or the character itself stands for."""
    if given == r"\t":
        return "\t"
    delimiter = DELIMITERS.get(given, given)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise ValueError(f"--delimiter must be a character or one of {', '.join(DELIMITERS)}.")
    return delimiter


def _guess_delimiter(text: str, skip_rows: Sequence[int]) -> str:
    """A file that is empty or has one column counts as comma-separated."""
    lines = _typical_lines(text, skip_rows)
    if not lines:
        return ","
    probe = "\n".join(lines)
    present = [mark for mark in DELIMITERS.values() if mark in probe]
    if len(present) == 1 and all(present[0] in line.strip() for line in lines):
        return present[0]
    detector = require("clevercsv", "cli").Detector()
    guess = detector.detect(probe, delimiters=list(dict.fromkeys([",", *present])))
    if guess is None:
        raise ValueError("The separator of the cells is unclear. Give it with --delimiter.")
    return guess.delimiter or ","


def _typical_lines(text: str, skip_rows: Sequence[int]) -> list[str]:
    """A few of the first lines. The later ones are the least likely to be titles."""
    start = "\n".join(text.split("\n", PROBE_LINES)[:PROBE_LINES])
    first_lines = start.replace("\0", "").splitlines()[:PROBE_LINES]
    lines = [
        line[:PROBE_LINE_CHARACTERS]
        for number, line in enumerate(first_lines, 1)
        if line.strip() and number not in skip_rows
    ]
    if len(lines) > SHORT_FILE_LINES:
        lines = lines[len(lines) // 3 :]
    longest = max(map(len, lines), default=1)
    count = PROBE_CHARACTERS // longest
    return lines[-count:]
