"""Fitting from a summary of rows that were read once."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastpca import PCA, IncrementalPCA
from fastpca.backends import BackendUnavailable
from fastpca.planning import dispatching
from tests.contract import assert_contract, decaying


def test_a_backend_that_was_passed_over_is_noted_once(monkeypatch):
    ready = dispatching._ready

    def without_numba(name, source, settings):
        if name == "numba":
            raise BackendUnavailable("It is broken.")
        return ready(name, source, settings)

    x = decaying(300, 8)
    with monkeypatch.context() as patch:
        patch.setattr(dispatching, "SMALL_JOB", 1000)  # between the summary and the rows
        patch.setattr(dispatching, "_ready", without_numba)
        with pytest.warns(UserWarning, match="It is broken"):
            first = IncrementalPCA(2).fit(x)
    (note,) = first.fit_report_.notes
    assert note.startswith("Numba could not be used")
    merged = IncrementalPCA(2).fit(x).merge(first).merge(first)
    assert merged.fit_report_.notes == [note]


WIDTH = 160  # enough for Lanczos to be considered
ROWS = decaying(600, WIDTH)
FLOAT32_ROWS = {
    "decaying": ROWS,
    "far from zero": ROWS + 1e3,
    "huge": ROWS * 1e15,
    "mixed units": ROWS * np.logspace(6, -6, WIDTH),
    "one column in large units": ROWS * np.where(np.arange(WIDTH), 1, 1e12),
    "constant columns": ROWS * (np.arange(WIDTH) % 3 > 0),
    "low rank": ROWS[:, :3] @ ROWS[:3],
    "few distinct rows": ROWS[np.arange(600) % 4],
}


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("count", [5, 0.9, None])
@pytest.mark.parametrize("name", FLOAT32_ROWS)
def test_solving_after_every_batch(name, count, scale):
    """Few rows are kept as they are, then squared, and then added as rows and as a matrix."""
    x = FLOAT32_ROWS[name].astype("f4")
    pca = IncrementalPCA(count, scale=scale)
    for stop in 50, 100, 130, 600:
        pca.partial_fit(x[getattr(pca, "n_samples_seen_", 0) : stop])
        assert_contract(pca, x[:stop])


@pytest.mark.parametrize("step", [1e4, 1e9])
@pytest.mark.parametrize("growth", [1, 30])
def test_float64_rows_are_squared_only_while_that_loses_nothing(step, growth):
    """Batches that move far along one axis leave the others no digits in a scatter matrix."""
    x = decaying(1200, 12)
    x[600:] += step * np.repeat(np.geomspace(1, 1e-4, growth)[::-1], 600 // growth)[:, None]
    pca = IncrementalPCA()
    for stop in range(20, 1201, 20):
        pca.partial_fit(x[stop - 20 : stop])
        assert (pca.fit_report_.rank, pca.fit_report_.converged) == (12, True)
        if stop == 600:
            assert pca._summary.reduced.factor is None
    assert_contract(pca, x)


def test_a_batch_in_other_units_leaves_a_shared_scatter_matrix_as_it_was():
    x = ROWS.astype("f4")
    x[590:] *= 1e12
    first = IncrementalPCA(5).fit(x[:590])
    second = IncrementalPCA(5).merge(first).partial_fit(x[590:])
    assert_contract(second, x)
    assert_contract(first.partial_fit(x[:10]), np.vstack([x[:590], x[:10]]))


@pytest.mark.parametrize("name", ["decaying", "mixed units", "one column in large units"])
def test_small_components_of_a_scatter_matrix_are_resolved(name):
    x = FLOAT32_ROWS[name].astype("f4")
    pca = IncrementalPCA(5).partial_fit(x[:200]).partial_fit(x[200:])
    whole = PCA(5, svd_solver="full").fit(x)
    assert_allclose(pca.explained_variance_, whole.explained_variance_, rtol=2e-4)
    assert pca.fit_report_.rank == whole.fit_report_.rank
    assert_allclose(pca.noise_variance_, whole.noise_variance_, rtol=1e-3)


@pytest.mark.parametrize("name", ["low rank", "few distinct rows"])
@pytest.mark.parametrize("solver", ["auto", "full"])
@pytest.mark.parametrize("count", [5, None])
def test_the_rounding_of_a_scatter_matrix_is_no_component(name, solver, count):
    x = FLOAT32_ROWS[name].astype("f4")
    pca = IncrementalPCA(count, whiten=True, svd_solver=solver)
    pca.partial_fit(x[:200]).partial_fit(x[200:])
    assert pca.fit_report_.rank == 3
    assert not pca.transform(x)[:, 3:].any()


def test_merged_batches_do_not_pile_up():
    batch = decaying(50, 8)
    other = IncrementalPCA().partial_fit(batch)
    pca = IncrementalPCA(memory_limit=4 * batch.nbytes)
    for _ in range(20):
        assert len(pca.merge(other)._summary.waiting) < 4
    assert_contract(pca, np.tile(batch, (20, 1)))


def test_a_summary_that_would_not_fit_is_not_merged():
    with pytest.raises(MemoryError, match="160 columns in one pass needs about 2 MB"):
        IncrementalPCA(memory_limit="1MB").merge(IncrementalPCA().partial_fit(ROWS))
