"""The first rows of a table, from which everything about it is guessed."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .numbers import OTHER_MARK, Notation, flags, plain

_ONLY_DIGITS_AND_MARKS = r"^-?[\d.,]*$"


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
