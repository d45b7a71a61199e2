"""A column with a vector in each row is a matrix."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastpca import PCA
from fastpca.sources import as_source

from .shown import X, assert_read_as

LISTS = pa.list_(pa.float32())
COLUMNS = {
    "arrow": lambda rows: pa.array(rows, LISTS),
    "arrow, large": lambda rows: pa.array(rows, pa.large_list(pa.float32())),
    "arrow, fixed": lambda rows: pa.array(rows, pa.list_(pa.float32(), 4)),
    "arrow, sliced": lambda rows: pa.array([[1], *rows], LISTS)[1:],
    "arrow, chunked": lambda rows: pa.chunked_array([rows[:50], [], rows[50:]], LISTS),
    "arrow table": lambda rows: pa.table({"v": pa.array(rows, LISTS)}),
    "polars": lambda rows: pl.Series(pa.array(rows, LISTS)),
    "polars, fixed": lambda rows: pl.Series(pa.array(rows, LISTS)).list.to_array(4),
    "polars frame": lambda rows: pl.DataFrame({"v": pl.Series(pa.array(rows, LISTS))}),
    "pandas": lambda rows: pd.Series(rows, index=np.arange(len(rows))[::-1]),
    "pandas on arrow": lambda rows: pd.Series(pa.array(rows, LISTS), dtype=pd.ArrowDtype(LISTS)),
    "pandas frame": lambda rows: pd.DataFrame({"v": rows}),
}


@pytest.mark.parametrize("nulls", [[], [0, 77]], ids=["complete", "nulls"])
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_column_of_vectors(kind, nulls, either_way):
    expected = X.copy()
    expected[nulls] = np.nan
    rows = [None if at in nulls else row for at, row in enumerate(X.astype("f4"))]
    assert_read_as(COLUMNS[kind](rows), expected, "f4")


@pytest.mark.parametrize("column", [pd.Series, pl.Series, pa.array])
def test_lists_of_integers_with_nulls(column, either_way):
    rows = X.astype(int).tolist()
    expected = X.copy()
    rows[100][2] = None
    rows[101] = None
    expected[100, 2] = expected[101] = np.nan
    assert_read_as(column(rows), expected)


@pytest.mark.parametrize("kind", ["arrow", "polars", "pandas"])
def test_vectors_must_be_of_one_length(kind, either_way):
    with pytest.raises(ValueError, match="X has 3 values at row 2, counting from 0, but 2 in"):
        PCA().fit(COLUMNS[kind]([None, [1, 2], [1, 2, 3]]))


@pytest.mark.parametrize(
    "data, message",
    [
        (pd.Series([[1, 2], "[3, 4]"]), r"no vector at row 1, counting from 0: '\[3, 4\]'"),
        (pd.Series([["1", "2"], ["3", "4"]]), "contains text"),
        (pa.array([None, None], LISTS), "0 feature"),
        (pd.DataFrame({"id": [1, 2], "v": [[1, 2], [3, 5]]}), r"Pass X\['v'\] alone"),
        (pl.DataFrame({"id": [1, 2], "v": [[1, 2], [3, 5]]}), r"Pass X\['v'\] alone"),
        (pa.table({"id": [1, 2], "v": [[1, 2], [3, 5]]}), r"Pass X\['v'\] alone"),
    ],
)
def test_other_columns(data, message):
    with pytest.raises(ValueError, match=message):
        PCA().fit(data)


def test_vectors_are_not_copied_whole():
    x = np.random.default_rng(0).normal(size=(20_000, 200))
    lists = pa.FixedSizeListArray.from_arrays(x.ravel(), 200)
    assert np.shares_memory(as_source(lists).whole().values, x)
    for column in pd.Series(list(x)), pa.chunked_array([lists[:9999], lists[9999:]]):
        tracemalloc.start()
        PCA(2, memory_limit="8MB", backend="numpy").fit(column)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < x.nbytes / 4
