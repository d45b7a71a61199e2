"""Which cells are numbers, and their values."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .options import missing_codes

MISSING_WORDS = ("na", "n/a", "n.a.", "nan", "null", "none", "<na>")
MISSING_SIGNS = ("", "?", ".", "..", "-", "--", "\N{EN DASH}", "\N{EM DASH}")
SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?")
MISSING = MISSING_WORDS + MISSING_SIGNS + SPREADSHEET_ERRORS  # in lower case

OTHER_MARK = {".": ",", ",": "."}

# The patterns are in the syntax of RE2, which Arrow uses.
_SPACE_OR_APOSTROPHE = "[ '\N{RIGHT SINGLE QUOTATION MARK}]"
_REWRITES = (
    ("\N{MINUS SIGN}|^\N{EN DASH}", "-"),
    (r"^(\(?-?)\p{Sc} ?| ?\p{Sc}$", r"\1"),  # a currency sign
    (r"^\((.*)\)$|^(\d.*)-$", r"-\1\2"),  # (5) and 5-, as accountants write negatives
    (" ?%$", "e-2"),
    (r"(\.\d+)[dD]([-+]\d+)$", r"\1e\2"),  # Fortran's exponent
)


def plain(cells: pa.Array) -> pa.Array:
    """The cells with one spelling for digits and signs, and without padding."""
    cells = pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKC"))
    for pattern, replacement in _REWRITES:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def flags(mask: pa.Array) -> np.ndarray:
    """An Arrow mask as a NumPy one, in which a null is false."""
    return np.asarray(mask.fill_null(False) if mask.null_count else mask)


def matching(cells: pa.Array, pattern: str) -> np.ndarray:
    """Which cells contain a match of the pattern."""
    return flags(pc.match_substring_regex(cells, pattern))


def _as_integers(cells: pa.Array) -> np.ndarray | None:
    for kind in (pa.int64(), pa.uint64()):
        with suppress(pa.ArrowInvalid):
            return np.asarray(cells.cast(kind))
    return None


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
            if cells.type not in (pa.float32(), pa.float64()):
                cells = cells.cast(pa.float64(), safe=False)
            values = np.asarray(cells)
            is_text = None
        for code in self._missing_codes:
            values = np.where(values == code, np.nan, values)
        return values, is_text

    def integers(self, cells: pa.Array) -> np.ndarray | None:
        """The exact values of cells that are all numbers. None unless all are 64-bit integers."""
        if pa.types.is_floating(cells.type):
            return None
        values = _as_integers(cells)
        if values is not None:
            return values
        ornaments = f"^[+]|{self.thousands}|[{self.decimal}]0*$"
        return _as_integers(pc.replace_substring_regex(plain(cells), ornaments, ""))

    @cached_property
    def _missing_codes(self) -> list[float]:
        return missing_codes(self.na)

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
