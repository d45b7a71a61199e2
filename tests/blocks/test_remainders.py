"""Integers beyond 2^53 keep their digits beside floats."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from fastpca import PCA, IncrementalPCA, open_data
from fastpca.blocks import as_block, block

START = 2**60
RNG = np.random.default_rng(0)
SMALL = pd.DataFrame({"level": RNG.normal(size=300), "ticks": RNG.integers(0, 1000, 300)})
LONG = SMALL.assign(ticks=SMALL.ticks + START)
FORMS = {
    "pandas": lambda frame: frame,
    "nullable": lambda frame: frame.astype({"ticks": "Int64"}),
    "unsigned": lambda frame: frame.astype({"ticks": "u8"}),
    "categorical": lambda frame: frame.astype({"ticks": "category"}),
    "objects": lambda frame: frame.astype(object),
    "lists": lambda frame: frame.astype(object).to_numpy().tolist(),
    "sparse": lambda frame: frame.apply(pd.arrays.SparseArray, fill_value=0),
    "Polars": pl.from_pandas,
    "Arrow": pa.table,
}


def variances(rows):
    return np.linalg.eigvalsh(np.cov(rows, rowvar=False))[::-1]


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_fit_and_transform_are_exact(form, monkeypatch):
    monkeypatch.setattr(block, "COPIED_VALUES", 100)
    pca = PCA().fit(form(LONG))
    assert_allclose(pca.explained_variance_, variances(SMALL), rtol=1e-10)
    assert pca.fit_report_.rank == 2
    scores = (SMALL - SMALL.mean()).to_numpy() @ pca.components_.T
    for rows in 1, 3, 300:
        assert_allclose(np.asarray(pca.transform(form(LONG[:rows]))), scores[:rows], atol=1e-9)


@pytest.mark.parametrize("solver", ["covariance_eigh", "gram_eigh", "lanczos", "full"])
def test_every_kind_of_solver(solver):
    pca = PCA(svd_solver=solver).fit(LONG)
    assert_allclose(pca.explained_variance_, variances(SMALL), rtol=1e-6)


def test_batches():
    pca = IncrementalPCA()
    for start in range(0, 300, 7):
        pca.partial_fit(LONG[start : start + 7])
    assert_allclose(pca.explained_variance_, variances(SMALL), rtol=1e-10)


def test_timestamps_keep_the_time_between_them():
    sent = RNG.integers(0, 10**9, 300)
    rows = SMALL.assign(sent=sent, ticks=sent + SMALL.ticks)
    pca = PCA().fit(rows.assign(sent=rows.sent + START, ticks=rows.ticks + START))
    expected = np.linalg.svd(rows - rows.mean(), compute_uv=False)
    assert_allclose(pca.singular_values_, expected, rtol=1e-6)


def test_a_shard_of_integers_joins_one_of_floats(tmp_path):
    small = RNG.integers(0, 1000, (300, 2))
    small[200:, 0] = small[200:, 0] // 256 * 256  # which float64 holds beyond START
    rows = small + np.array([START, 0])
    np.save(tmp_path / "a.npy", rows[:200])
    np.save(tmp_path / "b.npy", rows[200:].astype(float))
    pca = PCA(svd_solver="gram_eigh").fit(open_data(tmp_path / "*.npy"))
    assert_allclose(pca.singular_values_[0] ** 2 / 299, variances(small)[0], rtol=1e-10)


def test_cells_beside_a_gap():
    masked = np.ma.array([[START + 1], [START + 2], [START + 3]], mask=[[0], [1], [0]])
    cells = [START + 1, None, START + 3]
    frame = pd.DataFrame({"a": pd.array(cells, "Int64")})
    for data in masked, frame, pl.DataFrame({"a": cells}), pa.table({"a": cells}):
        shifted = as_block(data).minus(np.array([float(START)]))
        assert_allclose(shifted.values[:, 0], [1, np.nan, 3])


def test_a_gap_in_another_column_is_filled_with_its_mean():
    level = SMALL.level.mask(SMALL.index == 5)
    pca = PCA(missing="mean").fit(LONG.assign(level=level))
    filled = SMALL.assign(level=level.fillna(level.mean()))
    assert_allclose(pca.explained_variance_, variances(filled), rtol=1e-10)


@pytest.mark.parametrize(("missing", "gappy"), [("mean", "ticks"), ("em", "level")])
def test_filling_that_would_round_them_names_the_column(missing, gappy):
    frame = LONG.astype({"ticks": "Int64"})
    frame.loc[5, gappy] = None
    with pytest.raises(ValueError, match=r"Column 'ticks' holds integers beyond 2\^53"):
        PCA(1, missing=missing).fit(frame)


def test_timestamps_that_vary_widely_may_have_gaps():
    ticks = (SMALL.ticks * 1_000_000_007).astype("Int64").mask(SMALL.index == 5)
    pca = PCA(1, missing="mean").fit(SMALL.assign(ticks=ticks + START))
    filled = ticks.astype(float).fillna(ticks.mean())
    assert pca.explained_variance_[0] == pytest.approx(filled.var(), rel=1e-6)
