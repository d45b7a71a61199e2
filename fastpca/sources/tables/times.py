"""Durations and periods as text. Parquet stores them as integers, but they are not variables."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

PANDAS_PERIOD = "pandas.period"  # the name of its Arrow extension type
EPOCH_YEAR = 1970  # pandas counts periods from its start, as NumPy does
# Where NumPy's name for a unit differs. pandas wrote the capitals before its version 2.2.
NUMPY_UNITS = {"min": "m", "H": "h", "T": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}


def duration_text(durations: pa.Array) -> pa.Array:
    """Such as "1500ms", which is exact, and which `pandas.to_timedelta` reads back."""
    ticks = durations.cast(pa.int64()).cast(pa.string())
    return pc.binary_join_element_wise(ticks, durations.type.unit, "")


def period_frequency(field: pa.Field) -> str | None:
    """The frequency of a column of pandas periods, such as "M" or "Q-DEC". None for any other."""
    # Arrow knows the type once pandas has registered it, and until then leaves it in the metadata.
    if isinstance(field.type, pa.ExtensionType) and field.type.extension_name == PANDAS_PERIOD:
        return field.type.freq
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") == PANDAS_PERIOD.encode():
        return json.loads(metadata[b"ARROW:extension:metadata"])["freq"]
    return None


def period_text(periods: pa.Array, frequency: str) -> pa.Array:
    """Such as "2020-05" or "2020Q2". It is never a bare number, even for a year."""
    counts = periods.cast(pa.int64())
    # A period of several units, such as "2M", is counted in single ones.
    unit, _, anchor = frequency.lstrip("0123456789").partition("-")
    text = _period_names(np.asarray(counts.fill_null(0)), unit, anchor)
    return pc.if_else(counts.is_valid(), pa.array(text, pa.string()), None)


def _period_names(counts: np.ndarray, unit: str, anchor: str) -> np.ndarray:
    """A week is named by its last day, which is its `anchor`."""
    if unit in ("Y", "A"):
        return np.strings.add("year ", (EPOCH_YEAR + counts).astype(str))
    if unit == "Q":
        years = (EPOCH_YEAR + counts // 4).astype(str)
        quarters = (1 + counts % 4).astype(str)
        return np.strings.add(np.strings.add(years, "Q"), quarters)
    if unit == "W":  # for pandas, week 1 is the one that holds 4 January 1970
        first_end = np.busday_offset("1970-01-04", 0, roll="forward", weekmask=anchor.title())
        return np.datetime_as_string(first_end + 7 * (counts - 1))
    if unit == "B":
        return np.asarray(np.busday_offset("1970-01-01", counts, roll="forward"), str)
    return np.datetime_as_string(counts.astype(f"datetime64[{NUMPY_UNITS.get(unit, unit)}]"))
