"""The first rows of a table, from which everything about it is guessed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .head import Head
from .numbers import OTHER_MARK, Notation, flags, matching, plain

# Most cells are such as 0.25 or -1.2345e-05, whose point cannot separate thousands. All of them
# look the same to every pattern, so one stands in for the others.
_CLEAR_FRACTION = r"^-?(0\.\d+|\d+\.(\d\d?|\d{4,}))(e[-+]\d+)?$"
_STAND_IN = "0.5"
_STAND_IN_CODE = 0
_ONLY_DIGITS_AND_MARKS = r"^-?[\d.,]*$"


class Spellings:
    """The different ways in which some cells are written, each of which is examined once.

    Attributes
    ----------
    cells : Arrow array
        Those of the head, and then an empty one.
    codes : ndarray of int
        Each cell's index in the other attributes, which have an entry for each spelling.
    """

    def __init__(self, head: Head, na: Sequence[str]) -> None:
        self.cells = pa.concat_arrays([head.cells, pa.array([""])])
        is_other = ~matching(self.cells, _CLEAR_FRACTION)
        notation = Notation(na=na)
        if na:
            is_other |= flags(notation.missing(self.cells))
        others = self.cells.filter(is_other).dictionary_encode()
        self.codes = np.full(len(self.cells), _STAND_IN_CODE)
        self.codes[is_other] = others.indices.to_numpy() + 1

        spellings = pa.concat_arrays([pa.array([_STAND_IN]), others.dictionary])
        # Most are plain already, and can skip the slow rewriting.
        unusual = pc.invert(pc.match_substring_regex(spellings, _ONLY_DIGITS_AND_MARKS))
        self.plain = pc.replace_with_mask(spellings, unusual, plain(spellings.filter(unusual)))
        self.is_empty = pc.binary_length(spellings).to_numpy() == 0
        self.is_missing = np.append(False, flags(notation.missing(others.dictionary)))
        self.is_number_with = {mark: self._numbers_with(mark) for mark in OTHER_MARK}
        self.is_number = self.is_number_with["."] | self.is_number_with[","]

    def values(self, decimal: str) -> np.ndarray:
        """Of each cell, with NaN for all but numbers."""
        numbers = pc.if_else(pa.array(self.is_number), self.plain, None)
        values = Notation(decimal=decimal, grouped=True).read(numbers)[0][self.codes]
        if decimal == ".":
            is_clear = self.codes == _STAND_IN_CODE
            values[is_clear] = self.cells.filter(is_clear).cast(pa.float64()).to_numpy()
        return values

    def _numbers_with(self, decimal: str) -> np.ndarray:
        notation = Notation(decimal=decimal, grouped=True)
        return flags(notation.matches(self.plain)) & ~self.is_missing


class Sample:
    """Some rows, each cut or padded to the table's width, and what each cell could be.

    Attributes
    ----------
    is_missing, is_number, is_word : ndarray of bool, rows x columns
        Each cell is exactly one of these.
    is_number_with : dict
        For each decimal mark, the cells that are numbers if the file uses it.
    """

    def __init__(self, spellings: Spellings, places: np.ndarray) -> None:
        self._spellings = spellings
        self._places = places
        self._codes = spellings.codes[places]
        self._likes: dict[str, np.ndarray] = {}
        self.is_missing = self._of_cells(spellings.is_missing)
        self.is_number_with = {
            mark: self._of_cells(fits) for mark, fits in spellings.is_number_with.items()
        }
        self.is_number = self.is_number_with["."] | self.is_number_with[","]
        self.is_word = ~self.is_number & ~self.is_missing

    @classmethod
    def of(cls, head: Head, width: int, na: Sequence[str]) -> "Sample":
        return cls(Spellings(head, na), head.places(width))

    @property
    def is_empty(self) -> np.ndarray:
        return self._of_cells(self._spellings.is_empty)

    def rows_from(self, index: int) -> "Sample":
        return Sample(self._spellings, self._places[index:])

    def text(self, rows: Any, columns: Any) -> np.ndarray:
        """The cells that NumPy's indexing selects, as an array of strings."""
        places = self._places[rows, columns]
        cells = self._spellings.cells.take(places.ravel())
        return cells.to_numpy(zero_copy_only=False).reshape(places.shape)

    def like(self, pattern: str) -> np.ndarray:
        """Which cells contain a match of the pattern, once they are made plain.

        The pattern must not tell one `_CLEAR_FRACTION` from another.
        """
        if pattern not in self._likes:
            self._likes[pattern] = self._of_cells(matching(self._spellings.plain, pattern))
        return self._likes[pattern]

    def rough_values(self) -> np.ndarray:
        """The values with the likelier decimal mark: enough to tell headings and codes from data.

        Missing cells and words are NaN.
        """
        fitting = {mark: np.count_nonzero(fits) for mark, fits in self.is_number_with.items()}
        return self._spellings.values("," if fitting[","] > fitting["."] else ".")[self._places]

    def _of_cells(self, of_spellings: np.ndarray) -> np.ndarray:
        return of_spellings.take(self._codes)
