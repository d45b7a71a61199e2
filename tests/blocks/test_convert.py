"""Arrays and lists reach the kernels as NumPy would show them."""

import datetime

import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from fastpca import PCA
from tests.blocks.shown import GAPPY, GAPS, X, assert_read_as

pytestmark = pytest.mark.usefixtures("either_way")
MASKED = np.ma.array(np.where(GAPS, -99, X), mask=GAPS)


class Wrapped:
    """An array behind `__array__`."""

    def __init__(self, values):
        self.values = values
        self.shape = values.shape

    def __array__(self, dtype=None, copy=None):
        return self.values


class Fetched(Wrapped):
    """As netCDF4's variables, it makes a new array of each slice."""

    def __getitem__(self, key):
        return self.values[key].copy()


WITH_GAPS = {
    "masked": MASKED,
    "masked integers": MASKED.astype("i1"),
    "masked and big-endian": MASKED.astype(">i2"),
    "masked longdouble": MASKED.astype(np.longdouble),
    "masked text": np.ma.array(np.where(GAPS, "?", X.astype(object)), mask=GAPS),
    "masked columns": np.ma.array(MASKED.data.T.copy(), mask=GAPS.T.copy()).T,
    "behind __array__": Wrapped(MASKED),
    "fetched": Fetched(MASKED.astype("i2")),
    "list of masked rows": list(MASKED),
    "tuple of wrapped rows": tuple(map(Wrapped, MASKED)),
    "None": MASKED.tolist(),
    "pandas.NA": np.where(GAPS, np.array(pd.NA), X.astype(object)),
}


@pytest.mark.parametrize("case", WITH_GAPS)
def test_masks_and_nulls_are_gaps(case):
    assert_read_as(WITH_GAPS[case], GAPPY)
    row, column = np.argwhere(GAPS)[0]
    with pytest.raises(ValueError, match=f"NaN.* at row {row}, column {column}"):
        PCA(2).fit(WITH_GAPS[case])


@pytest.mark.parametrize("dtype", ["f2", "f4", ml_dtypes.bfloat16])
def test_masked_floats_keep_their_dtype(dtype):
    masked = np.ma.array(MASKED.data.astype(dtype), mask=GAPS)
    scores = PCA(2, missing="mean").fit_transform(masked)
    assert scores.dtype == "f4"
    expected = PCA(2, missing="mean").fit_transform(GAPPY.astype(dtype))
    np.testing.assert_allclose(scores, expected, atol=1e-3)


@pytest.mark.parametrize("dtype", [">f8", ">i4", np.longdouble, object])
def test_dtypes_that_kernels_do_not_read(dtype):
    assert_read_as(X.astype(dtype), X)


def test_rows_of_two_dtypes():
    assert_read_as([*X[:60].astype("f4"), *X[60:]], X)
    assert_read_as(list(X.astype("f4")), X, "f4")


@pytest.mark.parametrize(
    "cell", [np.timedelta64(1, "D"), np.datetime64("2020"), datetime.time(1), pd.Period("2020")]
)
def test_times_among_objects(cell):
    cells = X.astype(object)
    cells[77, 2] = cell
    with pytest.raises(ValueError, match=r"(duration|period).* at row 77, column 2"):
        PCA(2).fit(cells)


@pytest.mark.parametrize("form", ["csc", "coo", "lil", "bsr", "unsorted", "longdouble"])
def test_sparse_forms(form):
    dense = np.where(abs(X) > 30, X, 0)
    dense[:50] = 0
    x = sp.csr_array(dense)
    if form == "unsorted":
        x = sp.csr_array(dense[:, ::-1])
        x.indices = 3 - x.indices
    elif form == "coo":
        cells = x.tocoo()  # each of them twice
        x = sp.coo_array((np.tile(cells.data / 2, 2), np.tile(cells.coords, 2)), dense.shape)
    else:
        x = x.astype(np.longdouble) if form == "longdouble" else x.asformat(form)
    before = x.data.copy()
    assert_read_as(x, dense)
    assert np.array_equal(x.data, before)


@pytest.mark.parametrize(
    "weights",
    [np.ma.array(np.ones(120), mask=np.arange(120) == 7), pd.array([1] * 7 + [None] * 113)],
)
def test_a_missing_weight(weights):
    with pytest.raises(ValueError, match="missing or nan at row 7"):
        PCA(2).fit(X, sample_weight=weights)


def test_weights_on_converted_rows():
    weights = np.arange(120) % 3
    pca = PCA(2).fit(X.astype(">f8"), sample_weight=np.ma.array(weights))
    expected = np.linalg.eigvalsh(np.cov(X.T, fweights=weights))[::-1][:2]
    np.testing.assert_allclose(pca.explained_variance_, expected)


def test_three_axes_are_told_both_choices():
    with pytest.raises(ValueError, match=r"X.shape\[-1\].*activations.*len\(X\), -1.*images"):
        PCA(2).fit(np.ones((5, 4, 3)))
    with pytest.raises(ValueError, match=r"Reshape your data: reshape\(1, -1\)"):
        PCA(2).fit(np.ones(5))
