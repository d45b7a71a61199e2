"""Which cells are numbers, and their values."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "null", "none", "<na>", "?", ".", "..", "-", "--"),
    *("\N{EN DASH}", "\N{EM DASH}", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"),
)
_SPACE = "[ '\N{RIGHT SINGLE QUOTATION MARK}]"
_REWRITES = (
    ("\N{MINUS SIGN}|^\N{EN DASH}", "-"),
    (r"^(\(?-?)\p{Sc} ?| ?\p{Sc}$", r"\1"),  # a currency sign
    (r"^\((.*)\)$|^(\d.*)-$", r"-\1\2"),  # as accountants write negatives
    (" ?%$", "e-2"),
)


def plain(cells: Any) -> Any:
    """The cells with one spelling for digits and signs, and without padding."""
    cells = pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKC"))
    for pattern, replacement in _REWRITES:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def flags(mask: Any) -> np.ndarray:
    return np.asarray(mask.fill_null(False))


@dataclass(frozen=True)
class Notation:
    """How a file writes its numbers."""

    decimal: str = "."
    grouped: bool = False  # whether the other mark is known to separate thousands
    na: Sequence[str] = ()

    @property
    def thousands(self) -> str:
        return f"{_SPACE}|[{',' if self.decimal == '.' else '.'}]" if self.grouped else _SPACE

    def missing(self, cells: Any) -> Any:
        words = pa.array([*MISSING, *(word.strip().lower() for word in self.na)])
        return pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(cells.fill_null(""))), words)

    def matches(self, plain_cells: Any) -> Any:
        mark = f"[{self.decimal}]"
        bare = rf"(\d+({mark}\d*)?|{mark}\d+)(e[-+]?\d+)?"
        # No exponent goes with thousands marks, except the one that stands for a percent sign.
        grouped = rf"[1-9]\d{{0,2}}(({self.thousands})\d{{3}})+({mark}\d*)?(e-2)?"
        pattern = f"^[-+]?({bare}|{grouped}|inf|infinity)$"
        return pc.match_substring_regex(plain_cells, pattern, ignore_case=True)

    def read(self, cells: Any) -> tuple[np.ndarray, np.ndarray | None]:
        """The values, with NaN for all else, and which cells hold text if any do."""
        values, text = self._read(cells)
        for word in self.na:
            with suppress(ValueError):
                values = np.where(values == float(word.replace(",", ".")), np.nan, values)
        return values, text

    def _read(self, cells: Any) -> tuple[np.ndarray, np.ndarray | None]:
        if cells.type != pa.string():
            kind = pa.float32() if cells.type == pa.float32() else pa.float64()
            return np.asarray(cells.cast(kind, safe=False)), None
        # Each attempt handles more spellings than the one before, at several times the cost.
        with suppress(pa.ArrowInvalid):
            return self._cast(cells), None
        cells = pc.if_else(self.missing(cells), None, pc.utf8_trim_whitespace(cells))
        with suppress(pa.ArrowInvalid):
            return self._cast(cells), None
        cells = plain(cells)
        numeric = self.matches(cells)
        digits = pc.replace_substring_regex(pc.if_else(numeric, cells, None), self.thousands, "")
        text = flags(pc.invert(numeric))
        return self._cast(digits), text if text.any() else None

    def _cast(self, cells: Any) -> np.ndarray:
        if self.decimal == ",":
            cells = pc.replace_substring(pc.replace_substring(cells, ".", "!"), ",", ".")
        return np.asarray(cells.cast(pa.float64()))


class Sample:
    """The first rows of a table, and what each cell could be. Arrays are rows x columns."""

    def __init__(self, rows: list[list[str]], width: int, na: Sequence[str]) -> None:
        self.text = np.array([(row + [""] * width)[:width] for row in rows], object)
        self.cells = pa.array(self.text.ravel(), pa.string())
        # Most cells are plain digits, and can skip the slow rewriting.
        odd = pc.invert(pc.match_substring_regex(self.cells, r"^-?[\d.,]*$"))
        self.plain = pc.replace_with_mask(self.cells, odd, plain(self.cells.filter(odd)))
        self.missing = self._shaped(Notation(na=na).missing(self.cells))
        self.point = self._shaped(Notation(".", True).matches(self.plain)) & ~self.missing
        self.comma = self._shaped(Notation(",", True).matches(self.plain)) & ~self.missing
        self.number = self.point | self.comma
        self.word = ~self.number & ~self.missing

    def _shaped(self, mask: Any) -> np.ndarray:
        return flags(mask).reshape(self.text.shape)

    def like(self, pattern: str) -> np.ndarray:
        return self._shaped(pc.match_substring_regex(self.plain, pattern))

    def values(self, notation: Notation) -> np.ndarray:
        cells = pc.if_else(pa.array(self.number.ravel()), self.plain, None)
        return notation.read(cells)[0].reshape(self.text.shape)

    def rough_values(self) -> np.ndarray:
        """Good enough to tell headings and identifiers from data."""
        return self.values(Notation("," if self.comma.sum() > self.point.sum() else ".", True))


def choose_notation(
    sample: Sample, used: list[int], names: list[str], delimiter: str | None, na: Sequence[str]
) -> Notation:
    """The notation that the cells prove. A cell like 1,234 or 1.234 proves nothing."""
    point, comma = sample.point[:, used], sample.comma[:, used]
    has = {".": sample.like(r"\.")[:, used], ",": sample.like(",")[:, used]}
    proofs = {".": point & ~comma, ",": comma & ~point}
    decimal, other = (",", ".") if proofs[","].sum() > proofs["."].sum() else (".", ",")
    grouped = bool((proofs[decimal] & has[other]).any())
    doubtful = point & comma & has[other] & (not grouped)
    if not proofs[decimal].any():
        # Where thousands take points, spreadsheets separate cells by semicolons or tabs. And 870
        # beside 1.350 is suspect in any file.
        hundreds = sample.like(r"^-?[1-9]\d\d$")[:, used].any(axis=0)
        doubtful |= point & comma & has[decimal] & (hundreds | (delimiter in (";", "\t")))
    if doubtful.any():
        row, column = np.argwhere(doubtful)[0]
        raise ValueError(
            f"Column {names[used[column]]!r} has values like {sample.text[row, used[column]]!r}, "
            "where the mark may be decimal or separate thousands. Say which is the decimal mark: "
            "--decimal . or --decimal ,"
        )
    return Notation(decimal, grouped, na)
