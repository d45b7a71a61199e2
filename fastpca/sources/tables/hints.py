"""What a heading suggests about a column of numbers, and whether its values bear that out.

A heading alone proves nothing: "species" may count species, and "index" may be a price index.
"""

import re
from typing import NamedTuple

import numpy as np

from . import dates, reasons
from .column import Column, is_ordered, never_repeats

NO_GROUP = -1  # the usual code for "none" among identifiers and class numbers
FEW_CLASSES = 5  # so few different values are classes, however they are numbered

_ARROW_INDEX = re.compile(r"__index_level_\d+__")  # reserved for the index of a data frame
# pandas and R give an index no heading, and pandas reads that back as "Unnamed: 0".
_NO_HEADING = re.compile(r"(?i)(unnamed: ?0)?")
_IDENTIFIER_PATTERNS = (
    r"(?i:(.*[\W_])?(id|uid|uuid|zip|zipcode|postcode))",  # patient_id
    r"(?i:id[\W_].*)",  # id_patient
    r".*[a-z](ID|Id)",  # patientId
    r"(?i:(row|sample|serial|case|record|code)[\W_]?(id|no\.?|num|number))",  # sample no.
    r".*(编号|序号|代码|学号|番号)",
)
_IDENTIFIER = re.compile("|".join(_IDENTIFIER_PATTERNS))
# Measurements have these headings too. "NO" is left out, as it is nitric oxide.
_ROW_NUMBER = re.compile(r"(?i:index|idx|row|rownames?|obs|nr\.?|no\.|#|№)|No")
_CLASS = re.compile(r"(?i)class|label|target|group|category|cluster|species")


class Hint(NamedTuple):
    """That a column may be no measurement."""

    reason: str  # what it would be instead
    confirmed: bool  # whether its values look like that; if not, only the user can tell


def heading_hint(column: Column) -> Hint | None:
    """None where the heading suggests nothing, or the values rule out what it suggests."""
    heading = column.heading
    if heading is None or len(column.values) == 0:
        return None
    if _ARROW_INDEX.fullmatch(heading):
        return Hint(reason=reasons.IDENTIFIERS, confirmed=True)
    if column.position == 0 and _NO_HEADING.fullmatch(heading):
        return Hint(reason=reasons.ROW_NAMES, confirmed=_looks_like_index(column))
    if dates.mentions_date(heading):
        date_hint = _date_hint(column, heading)
        if date_hint:
            return date_hint
    if not column.is_whole:
        return None
    if _IDENTIFIER.fullmatch(heading):
        return Hint(reason=reasons.IDENTIFIERS, confirmed=_looks_like_identifiers(column))
    if _ROW_NUMBER.fullmatch(heading):
        return Hint(reason=reasons.IDENTIFIERS, confirmed=_looks_like_index(column))
    if _CLASS.fullmatch(heading):
        return Hint(reason=reasons.CLASS_NUMBERS, confirmed=_looks_like_classes(column))
    return None


def _date_hint(column: Column, heading: str) -> Hint | None:
    """Few measurements look like 20240131. Many lie in the range of a time count, or are sorted."""
    if dates.are_calendar_digits(column.text[column.is_number].tolist()):
        return Hint(reason=reasons.DATES, confirmed=True)
    could_be_times = dates.are_time_counts(column.values) or is_ordered(column)
    if dates.names_date(heading):
        return Hint(reason=reasons.DATES, confirmed=could_be_times)
    if could_be_times:
        return Hint(reason=reasons.DATES, confirmed=False)
    return None


def _looks_like_index(column: Column) -> bool:
    """Values in order, as times and wavelengths are, or row numbers that were shuffled."""
    return is_ordered(column) or (column.is_whole and never_repeats(column))


def _looks_like_identifiers(column: Column) -> bool:
    """Whole numbers that are not negative, unless like hashes they never repeat."""
    return bool(column.values.min() >= NO_GROUP) or never_repeats(column)


def _looks_like_classes(column: Column) -> bool:
    """Whole numbers that repeat: a few, or any count that is numbered from 0 or 1 upwards."""
    classes = np.unique(column.values)
    rows = len(column.values)
    if len(classes) <= FEW_CLASSES and len(classes) <= rows / 2:
        return True
    starts_low = classes[0] in (NO_GROUP, 0, 1)
    has_few_gaps = classes[-1] - classes[0] < 2 * len(classes)
    return bool(starts_low and has_few_gaps and len(classes) < rows)
