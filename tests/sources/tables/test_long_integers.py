"""Integers beyond 2^53 keep their digits, or the column is named."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastpca import PCA, open_data
from fastpca.sources.tables import table

START = 1_700_000_000_000_000_001
SMALL = np.random.default_rng(0).integers(0, 1000, (4000, 3))


@pytest.fixture(params=["x.csv", "x.parquet"])
def opened(request, tmp_path, monkeypatch):
    """Saves a frame, and opens it to be read in several batches."""
    monkeypatch.setattr(table, "HELD_BYTES", 0)
    monkeypatch.setattr(table, "BATCH_BYTES", 20_000)

    def opened(frame, **options):
        path = tmp_path / request.param
        save = frame.to_csv if path.suffix == ".csv" else frame.to_parquet
        save(path, index=False)
        return open_data(path, columns=list(frame), **options)

    return opened


def counters(start=START, step=1):
    frame = pd.DataFrame(SMALL, columns=["a", "ticks", "c"])
    return frame.assign(ticks=np.array([start + step * int(tick) for tick in frame.ticks], object))


@pytest.mark.parametrize(
    "start, dtype", [(START, "i8"), (-START, "i8"), (2**53 - 500, "i8"), (2**63 + 1, "u8")]
)
def test_a_table_of_integers_is_exact(opened, start, dtype):
    data = opened(counters(start).astype({"ticks": dtype}))
    expected = np.linalg.eigvalsh(np.cov(SMALL.T))[::-1]
    for source in (data, data.load()):
        pca = PCA().fit(source)
        assert_allclose(pca.explained_variance_, expected, rtol=1e-9)
        assert_allclose(pca.transform(source).var(axis=0, ddof=1), expected, rtol=1e-9)


def test_thousands_marks_and_signs(read):
    data = read("a;b\n+1 700 000 000 000 000 001;3\n1 700 000 000 000 000 004; 5\n")
    shifted = data.whole().minus(np.array([START - 1.0, 0]))
    assert shifted.values.tolist() == [[1, 3], [4, 5]]


@pytest.mark.parametrize("missing", ["mean", "drop"])
def test_they_are_exact_beside_fractions_and_gaps(opened, missing):
    frame = counters().astype("i8").assign(c=SMALL[:, 2] / 8)
    frame.loc[3000, "c"] = np.nan
    small = frame.assign(ticks=frame.ticks - START)
    small = small.dropna() if missing == "drop" else small.fillna(small.mean())
    data = opened(frame, missing="drop") if missing == "drop" else opened(frame)
    pca = PCA(missing="mean", scale=True).fit(data)
    assert_allclose(pca.explained_variance_, np.linalg.eigvalsh(small.corr())[::-1], rtol=1e-9)


def test_a_gap_among_them_names_the_column(opened):
    frame = counters().astype("Int64")
    frame.loc[3000, "ticks"] = pd.NA
    with pytest.raises(ValueError, match=r"Column 'ticks' holds integers beyond 2\^53"):
        PCA(missing="mean").fit(opened(frame))


@pytest.mark.parametrize("step", [0, 10**7])
def test_harmless_rounding_is_allowed(opened, step):
    frame = counters(step=step).astype("i8").assign(c=SMALL[:, 2] / 8)
    expected = np.linalg.eigvalsh(np.cov((SMALL * [1, step, 1 / 8]).T))[-1]
    assert PCA(1).fit(opened(frame)).explained_variance_[0] == pytest.approx(expected, rel=1e-6)


def test_large_floats_stay_floats(opened):
    frame = pd.DataFrame(SMALL * [1, 6.02e23, 1], columns=["a", "b", "c"])
    assert_array_equal(opened(frame).whole().values, frame)
