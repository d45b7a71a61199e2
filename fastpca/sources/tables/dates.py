"""Headings that speak of dates, and the ways in which dates are written as numbers."""

import re
from collections.abc import Sequence

import numpy as np

from .column import NEARLY_ALL

EARLIEST_YEAR = 1800
LATEST_YEAR = 2100
# The values that a count of time takes for the dates that tables hold.
TIME_COUNTS = {
    "years": (EARLIEST_YEAR, LATEST_YEAR),
    "days, as Excel, R, SAS and Stata count them": (10_000, 80_000),
    "days, as MATLAB counts them": (690_000, 770_000),
    "Julian days": (2.4e6, 2.5e6),
    "Unix seconds": (1e8, 4e9),
    "Unix milliseconds": (1e11, 4e12),
    "Unix microseconds": (1e14, 4e15),
    "Unix nanoseconds": (1e17, 4e18),
}

YEAR = r"(18|19|20)\d\d"
_MONTH = "(0[1-9]|1[0-2])"
_DAY = r"(0[1-9]|[12]\d|3[01])"
_CALENDAR_DIGITS = (
    rf"{YEAR}{_MONTH}({_DAY}(\d\d){{0,3}})?",  # 202401, 20240131, or that with the time
    rf"\d\d{_MONTH}{_DAY}",  # 240131
    rf"([1-9]|{_DAY}){_DAY}{YEAR}",  # 31012024 or 1312024
)
# A column with gaps is often saved as floats.
_CALENDAR_NUMBER = re.compile(rf"({'|'.join(_CALENDAR_DIGITS)})([.,]0+)?")

_DATE_WORD = r"(date|datetime|timestamp|datum|日期)"
_PREPOSITION = "(to|since|from|until|till|at|on|by|per|before|after|above|below)"
_UNIT_OR_ZONE = r"(time|utc|gmt|local|unix|epoch|s|ms|us|ns|yyyymmdd|\d+)"
_MENTIONS_DATE = re.compile(rf"\b{_DATE_WORD}\b")
_RELATIVE_TO_DATE = re.compile(rf"\b{_PREPOSITION}\b.* {_DATE_WORD}\b")
_ENDS_AS_DATE = re.compile(rf"\b{_DATE_WORD}( of .+| \w+ed|( {_UNIT_OR_ZONE})*)$")
_WORD_BOUNDARY = re.compile(r"[\W_]+|(?<=[a-z])(?=Date|Timestamp)")


def mentions_date(heading: str) -> bool:
    """Whether "date", "timestamp" or the like is among the words of a heading."""
    return bool(_MENTIONS_DATE.search(_words(heading)))


def names_date(heading: str) -> bool:
    """Whether a heading says that its column is a date.

    "start_date", "date of birth", "date_created" and "timestamp_ms" do. "sales_to_date" and
    "timestamp_jitter" only mention one.
    """
    words = _words(heading)
    return bool(_ENDS_AS_DATE.search(words)) and not _RELATIVE_TO_DATE.search(words)


def _words(heading: str) -> str:
    """A heading in lower case, with one space between its words."""
    return _WORD_BOUNDARY.sub(" ", heading).strip().lower()


def are_calendar_digits(cells: Sequence[str]) -> bool:
    """Whether nearly all cells are like 20240131. The others may stand for an unknown date."""
    count = sum(1 for cell in cells if _CALENDAR_NUMBER.fullmatch(cell))
    return count >= NEARLY_ALL * len(cells)


def are_time_counts(values: np.ndarray) -> bool:
    """Whether nearly all values lie in the range of one way to count time."""
    for earliest, latest in TIME_COUNTS.values():
        in_range = (values >= earliest) & (values <= latest)
        if np.count_nonzero(in_range) >= NEARLY_ALL * len(values):
            return True
    return False
