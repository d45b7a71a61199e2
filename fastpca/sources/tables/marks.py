"""Which mark is decimal in a file, and whether the other separates thousands."""

from collections.abc import Sequence

import numpy as np

from .numbers import OTHER_MARK, Notation
from .sample import Sample

# Where thousands take points, spreadsheets separate cells by these.
DECIMAL_COMMA_DELIMITERS = (";", "\t")

_THREE_DIGITS = r"^-?[1-9]\d\d$"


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
            f"Column {names[position]!r} has values like {sample.text([row], position)[0]!r}, "
            "where the mark may be decimal or separate thousands. Say which is the decimal mark: "
            "--decimal . or --decimal ,"
        )
    return Notation(decimal=decimal, grouped=grouped, na=na)


def _points_may_group(sample: Sample, delimiter: str | None) -> np.ndarray:
    """In which columns 1.350 may well mean 1350, when no cell proves the decimal mark.

    The delimiter can suggest that for all of them, and a cell such as 870 for its own.
    """
    if delimiter in DECIMAL_COMMA_DELIMITERS:
        return np.ones(sample.is_number.shape[1], bool)
    return np.any(sample.like(_THREE_DIGITS), axis=0)
