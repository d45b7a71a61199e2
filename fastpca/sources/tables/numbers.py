"""Which cells are numbers, and their values."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING_WORDS = ("na", "n/a", "n.a.", "nan", "null", "none", "<na>")
MISSING_SIGNS = ("", "?", ".", "..", "-", "--", "\N{EN DASH}", "\N{EM DASH}")
SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?")
MISSING = MISSING_WORDS + MISSING_SIGNS + SPREADSHEET_ERRORS  # in lower case

OTHER_MARK = {".": ",", ",": "."}
# Where thousands take points, spreadsheets separate cells by these.
DECIMAL_COMMA_DELIMITERS = (";", "\t")

# The patterns are in the syntax of RE2, which Arrow uses.
_SPACE_OR_APOSTROPHE = "[ '\N{RIGHT SINGLE QUOTATION MARK}]"
_ONLY_DIGITS_AND_MARKS = r"^-?[\d.,]*$"
_THREE_DIGITS = r"^-?[1-9]\d\d$"
_REWRITES = (
    ("\N{MINUS SIGN}|^\N{EN DASH}", "-"),
    (r"^(\(?-?)\p{Sc} ?| ?\p{Sc}$", r"\1"),  # a currency sign
    (r"^\((.*)\)$|^(\d.*)-$", r"-\1\2"),  # (5) and 5-, as accountants write negatives
    (" ?%$", "e-2"),
)


def plain(cells: pa.Array) -> pa.Array:
    """The cells with one spelling for digits and signs, and without padding."""
    cells = pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKC"))
    for pattern, replacement in _REWRITES:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def flags(mask: pa.Array) -> np.ndarray:
    """An Arrow mask as a NumPy one, in which a null is false."""
    return np.asarray(mask.fill_null(False))


def matching(cells: pa.Array, pattern: str) -> np.ndarray:
    """Which cells contain a match of the pattern."""
    return flags(pc.match_substring_regex(cells, pattern))


@dataclass(frozen=True)
class Notation:
    """How a file writes its numbers."""

    decimal: str = "."
    grouped: bool = False  # whether the other mark is known to separate thousands
    na: Sequence[str] = ()  # the user's spellings of a missing cell

    @property
    def thousands(self) -> str:
        """A pattern for what may separate thousands."""
        if self.grouped:
            return f"{_SPACE_OR_APOSTROPHE}|[{OTHER_MARK[self.decimal]}]"
        return _SPACE_OR_APOSTROPHE

    def missing(self, cells: pa.Array) -> pa.Array:
        """Which cells are empty, or say that their value is missing."""
        given = [word.strip().lower() for word in self.na]
        spellings = pc.utf8_lower(pc.utf8_trim_whitespace(cells.fill_null("")))
        return pc.is_in(spellings, pa.array([*MISSING, *given]))

    def matches(self, plain_cells: pa.Array) -> pa.Array:
        """Which cells, as `plain` returns them, are numbers in this notation."""
        mark = f"[{self.decimal}]"
        bare = rf"(\d+({mark}\d*)?|{mark}\d+)(e[-+]?\d+)?"
        # No exponent goes with thousands marks, except the one that stands for a percent sign.
        grouped = rf"[1-9]\d{{0,2}}(({self.thousands})\d{{3}})+({mark}\d*)?(e-2)?"
        pattern = f"^[-+]?({bare}|{grouped}|inf|infinity)$"
        return pc.match_substring_regex(plain_cells, pattern, ignore_case=True)

    def read(self, cells: pa.Array) -> tuple[np.ndarray, np.ndarray | None]:
        """The values, with NaN for all else, and which cells hold text if any do."""
        if cells.type == pa.string():
            values, is_text = self._parse(cells)
        else:
            precision = pa.float32() if cells.type == pa.float32() else pa.float64()
            values = np.asarray(cells.cast(precision, safe=False))
            is_text = None
        for code in self._missing_codes:
            values = np.where(values == code, np.nan, values)
        return values, is_text

    @cached_property
    def _missing_codes(self) -> list[float]:
        """The numbers among the spellings in `na`, so that -999 also stands for -999.0."""
        codes = []
        for word in self.na:
            with suppress(ValueError):
                codes.append(float(word.replace(",", ".")))
        return codes

    def _parse(self, cells: pa.Array) -> tuple[np.ndarray, np.ndarray | None]:
        """Each attempt handles more spellings than the one before, at several times the cost."""
        with suppress(pa.ArrowInvalid):
            return self._cast(cells), None

        cells = pc.if_else(self.missing(cells), None, pc.utf8_trim_whitespace(cells))
        with suppress(pa.ArrowInvalid):
            return self._cast(cells), None

        cells = plain(cells)
        is_number = self.matches(cells)
        numbers = pc.if_else(is_number, cells, None)
        values = self._cast(pc.replace_substring_regex(numbers, self.thousands, ""))
        is_text = flags(pc.invert(is_number))
        if is_text.any():
            return values, is_text
        return values, None

    def _cast(self, cells: pa.Array) -> np.ndarray:
        """Raises `ArrowInvalid` unless each cell is null, or a number with no thousands mark."""
        if self.decimal == ",":
            cells = pc.replace_substring(cells, ".", "!")  # or Arrow would take it as decimal
            cells = pc.replace_substring(cells, ",", ".")
        return np.asarray(cells.cast(pa.float64()))


class Sample:
    """The first rows of a table, and what each cell could be.

    Attributes
    ----------
    text : ndarray of str, rows x columns
        The cells, with each row cut or padded to the table's width.
    is_missing, is_number, is_word : ndarray of bool, rows x columns
        Each cell is exactly one of these.
    is_number_with : dict
        For each decimal mark, the cells that are numbers if the file uses it.
    """

    def __init__(self, rows: list[list[str]], width: int, na: Sequence[str]) -> None:
        padding = [""] * width
        self.text = np.array([(row + padding)[:width] for row in rows], object)
        cells = pa.array(self.text.ravel(), pa.string())
        # Most cells are plain already, and can skip the slow rewriting.
        unusual = pc.invert(pc.match_substring_regex(cells, _ONLY_DIGITS_AND_MARKS))
        self._plain = pc.replace_with_mask(cells, unusual, plain(cells.filter(unusual)))

        self.is_missing = self._shaped(Notation(na=na).missing(cells))
        self.is_number_with = {mark: self._numbers_with(mark) for mark in OTHER_MARK}
        self.is_number = self.is_number_with["."] | self.is_number_with[","]
        self.is_word = ~self.is_number & ~self.is_missing

    def like(self, pattern: str) -> np.ndarray:
        """Which cells contain a match of the pattern, once they are made plain."""
        return self._shaped(pc.match_substring_regex(self._plain, pattern))

    def rough_values(self) -> np.ndarray:
        """The values with the likelier decimal mark: enough to tell headings and codes from data.

        Missing cells and words are NaN.
        """
        commas_fit_more = self.is_number_with[","].sum() > self.is_number_with["."].sum()
        notation = Notation(decimal="," if commas_fit_more else ".", grouped=True)
        numbers = pc.if_else(pa.array(self.is_number.ravel()), self._plain, None)
        values, _ = notation.read(numbers)
        return values.reshape(self.text.shape)

    def _numbers_with(self, decimal: str) -> np.ndarray:
        notation = Notation(decimal=decimal, grouped=True)
        return self._shaped(notation.matches(self._plain)) & ~self.is_missing

    def _shaped(self, mask: pa.Array) -> np.ndarray:
        return flags(mask).reshape(self.text.shape)


def choose_notation(
    sample: Sample, used: list[int], names: list[str], delimiter: str | None, na: Sequence[str]
) -> Notation:
    """The notation that the cells of the used columns prove. Raises where it is left in doubt.

    1.5 and 1,234.5 prove a decimal point. A cell like 1,234 or 1.234 proves nothing.
    """
    fits = {mark: sample.is_number_with[mark][:, used] for mark in OTHER_MARK}
    proves = {mark: fits[mark] & ~fits[other] for mark, other in OTHER_MARK.items()}
    contains = {mark: sample.like(f"[{mark}]")[:, used] for mark in OTHER_MARK}
    decimal = "," if proves[","].sum() > proves["."].sum() else "."
    thousands = OTHER_MARK[decimal]
    grouped = bool((proves[decimal] & contains[thousands]).any())

    fits_both = fits["."] & fits[","]
    doubtful = np.zeros_like(fits_both)
    if not grouped:
        doubtful |= fits_both & contains[thousands]
    if not proves[decimal].any():
        doubtful |= fits_both & contains["."] & _points_may_group(sample, delimiter)[used]
    if doubtful.any():
        row, column = np.argwhere(doubtful)[0]
        position = used[column]
        raise ValueError(
            f"Column {names[position]!r} has values like {sample.text[row, position]!r}, "
            "where the mark may be decimal or separate thousands. Say which is the decimal mark: "
            "--decimal . or --decimal ,"
        )
    return Notation(decimal=decimal, grouped=grouped, na=na)


def _points_may_group(sample: Sample, delimiter: str | None) -> np.ndarray:
    """In which columns 1.350 may well mean 1350, when no cell proves the decimal mark.

    The delimiter can suggest that for all of them, and a cell such as 870 for its own.
    """
    if delimiter in DECIMAL_COMMA_DELIMITERS:
        return np.ones(sample.text.shape[1], bool)
    return np.any(sample.like(_THREE_DIGITS), axis=0)
