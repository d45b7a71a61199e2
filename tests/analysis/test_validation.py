import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from fastpca import analysis
from tests.analysis.test_gaps import some_gaps
from tests.analysis.test_rates import simulate
from tests.contract import decaying


def press_by_definition(x, most, scale):
    """One SVD for each row, and one regression for each cell and count."""

    def filled(rows):
        return np.where(np.isnan(rows), np.nanmean(rows, axis=0), rows)

    def divisors(rows):
        return filled(rows).std(axis=0, ddof=1) if scale else np.ones(x.shape[1])

    press = np.zeros(most + 1)
    for i, row in enumerate(x):
        others = np.delete(x, i, axis=0)
        mean = np.nanmean(others, axis=0)
        axes = np.linalg.svd((filled(others) - mean) / divisors(others))[2].T
        z = (row - mean) / divisors(others)
        present = np.flatnonzero(~np.isnan(z))
        for j in present:
            rest = present[present != j]
            for k in range(most + 1):
                error = z[j] - axes[j, :k] @ np.linalg.pinv(axes[rest, :k]) @ z[rest]
                press[k] += (error * divisors(others)[j] / divisors(x)[j]) ** 2
    return press


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("kind", ["none", "2%", "in a block"])
def test_press_matches_its_definition(kind, scale, backend):
    x = some_gaps(decaying(14, 8), kind)
    result = analysis.cross_validate(x, 3, scale, n_folds=14, missing="mean", backend=backend)
    press = press_by_definition(x, 3, scale)
    assert_allclose(result.press, press, rtol=1e-7)
    assert_allclose(result.q2, 1 - press / press[0], rtol=1e-6)
    assert result.n_components == press.argmin()


@pytest.mark.parametrize("shape", [(300, 20), (50, 150)])
def test_it_finds_the_rank(shape):
    rng = np.random.default_rng(0)
    x = simulate(*shape, "moderate", rng)
    assert analysis.cross_validate(x, 8).n_components == 3
    assert analysis.cross_validate(np.repeat(x, 3, axis=0), 8).n_components == 3
    assert analysis.cross_validate(rng.normal(size=shape), 8).n_components == 0


def test_it_finds_the_rank_through_gaps():
    x = some_gaps(simulate(150, 20, "strong", np.random.default_rng(0)))
    assert analysis.cross_validate(x, 5, n_folds=4, missing="em").n_components == 3


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_exact_rank_in_any_units(unit):
    x = decaying(40, 2) @ np.random.default_rng(0).normal(size=(2, 7))
    result = analysis.cross_validate(np.c_[x, np.ones(40)] * unit, 5)
    assert result.n_components == 2
    assert_allclose(result.q2[2:], 1)


@pytest.mark.parametrize("form", ["reversed", "float32", "sparse", "batches", "dask"])
def test_every_kind_of_input_agrees(form, backend):
    x = decaying(120, 8, "f4").astype("f8")
    given = {
        "reversed": lambda: np.asfortranarray(x[::-1]),
        "float32": lambda: x.astype("f4"),
        "sparse": lambda: sp.csr_array(x),
        "batches": lambda: lambda: iter(np.array_split(x, [1, 50])),
        "dask": lambda: pytest.importorskip("dask.array").from_array(x, chunks=(50, 8)),
    }[form]()
    press = analysis.cross_validate(given, 3, n_folds=3, backend=backend).press
    assert_allclose(press, analysis.cross_validate(x, 3, n_folds=3).press, rtol=1e-4)


def test_it_keeps_to_the_memory_limit():
    x = some_gaps(decaying(8000, 200))
    tracemalloc.start()
    analysis.cross_validate(x, 8, n_folds=2, missing="mean", backend="numpy", memory_limit="8MB")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8e6 < x.nbytes


def test_a_count_that_cannot_fit_is_refused_at_once():
    with pytest.raises(MemoryError, match="fewer components"):
        analysis.cross_validate(sp.eye_array(1_000_000, format="csr"), 500_000)


def test_bad_input():
    x = decaying(30, 5)
    for given, count, options, message in [
        (x, 0, {}, "positive integer"),
        (x, 5, {}, "below the 5 columns"),
        (x[:4], 3, {}, "below the 3 rows"),
        (x, 2, {"n_folds": 1}, "n_folds"),
        (iter([x]), 2, {}, "function that returns"),
        (np.ones((30, 5)), 2, {}, "rows that differ"),
        (some_gaps(x), 2, {}, "NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            analysis.cross_validate(given, count, **options)
