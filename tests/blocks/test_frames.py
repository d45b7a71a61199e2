"""Tables reach the kernels as their own library would show them."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastpca import PCA
from fastpca.blocks import as_block
from tests.blocks.shown import GAPPY, X, assert_read_as

pytestmark = pytest.mark.usefixtures("either_way")
NAMES = list("abcd")
FRAME = pd.DataFrame(X, columns=NAMES)
GAPPY_FRAME = pd.DataFrame(GAPPY, columns=NAMES)
LIBRARIES = {
    "pandas": lambda frame: frame,
    "pandas on Arrow": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": pl.from_pandas,
    "Arrow": pa.table,
    "record batch": pa.RecordBatch.from_pandas,
}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    "kinds", [["Int8"] * 4, ["Int64", "Float32", "float64", "Int16"], ["float32", "Int32"] * 2]
)
def test_nulls_are_gaps(library, kinds):
    frame = GAPPY_FRAME.astype(dict(zip(NAMES, kinds, strict=True)))
    assert_read_as(LIBRARIES[library](frame), GAPPY)


@pytest.mark.parametrize("library", LIBRARIES)
def test_booleans_and_decimals_with_nulls(library):
    flags = (GAPPY_FRAME.a > 0).astype("boolean").mask(GAPPY_FRAME.a.isna())
    frame = GAPPY_FRAME.assign(a=flags)
    expected = frame.astype(float).to_numpy()
    assert_read_as(LIBRARIES[library](frame), expected)
    decimals = [None if np.isnan(value) else Decimal(value) for value in frame.b]
    assert_read_as(LIBRARIES[library](frame.assign(b=decimals)), expected)


@pytest.mark.parametrize("library", ["pandas", "Arrow"])
def test_categoricals_of_numbers(library):
    frame = GAPPY_FRAME.astype("Int64").astype({"a": "category"})
    assert_read_as(LIBRARIES[library](frame), GAPPY)


def test_sparse_columns():
    dense = np.where(abs(X) > 30, X, 0)
    frame = pd.DataFrame(dense).astype(pd.SparseDtype(float, 0))
    assert as_block(frame).sparse
    assert_read_as(frame, dense)
    assert_read_as(GAPPY_FRAME.astype(pd.SparseDtype(float)), GAPPY)


@pytest.mark.parametrize("library", LIBRARIES)
def test_each_columns_dtype_is_kept_beside_the_block(library):
    mixed = LIBRARIES[library](FRAME.astype({"a": "f4", "c": "i2"}))
    assert as_block(mixed).storage == ["f4", "f8", "i2", "f8"]
    assert as_block(LIBRARIES[library](FRAME)).storage is None
    assert_read_as(LIBRARIES[library](FRAME.astype("f4")), X, "f4")


@pytest.mark.parametrize("library", LIBRARIES)
def test_large_integers_stay_exact(library):
    frame = pd.DataFrame({"a": [2**60 + 1, 2**60], "b": np.array([1, 2], "i4")})
    assert as_block(LIBRARIES[library](frame)).values[0, 0].item() == 2**60 + 1


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(np.arange(120.0) ** 2),
        pd.date_range("2020", periods=120, name="day"),
        pd.MultiIndex.from_arrays([np.arange(120) % 7, list("xy") * 60], names=["site", None]),
    ],
)
def test_a_pandas_index_is_not_a_variable(index):
    table = pa.table(FRAME.set_axis(index))
    assert_read_as(table, X)
    assert PCA(1).fit(table).feature_names_in_.tolist() == NAMES


DAYS = pd.date_range("2020", periods=120)
TIMES = {
    "dates": DAYS,
    "zoned": DAYS.tz_localize("UTC"),
    "durations": DAYS - DAYS[0],
    "periods": DAYS.to_period(),
    "intervals": pd.interval_range(0, 120),
    "times of day": DAYS.time,
}


@pytest.mark.parametrize("library", ["pandas", "pandas on Arrow", "Arrow"])
@pytest.mark.parametrize("case", TIMES)
def test_times_are_refused_by_name(library, case):
    with pytest.raises(ValueError, match="'when'"):
        PCA(2).fit(LIBRARIES[library](FRAME.assign(when=TIMES[case])))


@pytest.mark.parametrize("case", TIMES)
def test_categoricals_of_times_are_refused_by_name(case):
    with pytest.raises(ValueError, match="'when'"):
        PCA(2).fit(FRAME.assign(when=pd.Categorical(TIMES[case])))


def test_times_in_polars_and_in_arrow_dictionaries():
    for case in "dates", "durations", "times of day":
        table = pa.table(FRAME.assign(when=TIMES[case]))
        encoded = table.set_column(4, "when", table["when"].dictionary_encode())
        for frame in pl.from_arrow(table), encoded:
            with pytest.raises(ValueError, match="'when'"):
                PCA(2).fit(frame)


@pytest.mark.parametrize("library", LIBRARIES)
def test_text_is_refused_by_name(library):
    with pytest.raises(ValueError, match=r"text, '7', at row 0, column 4 \('code'\)"):
        PCA(2).fit(LIBRARIES[library](FRAME.assign(code="7")))
