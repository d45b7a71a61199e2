"""`power` and `gradient`: their momentum, and their move from the rows to the covariance."""

import math

import numpy as np
import pytest

from fastpca import PCA
from fastpca.operators import Covariance
from fastpca.solvers import writing_out
from tests.contract import assert_contract, decaying, gaussian, sparse_counts

pytestmark = pytest.mark.parametrize("solver", ["power", "gradient"])


def with_singular_values(values, rows=120):
    rng = np.random.default_rng(0)
    left = rng.normal(size=(rows, len(values)))
    left = np.linalg.qr(left - left.mean(axis=0))[0]
    return left * values @ np.linalg.qr(rng.normal(size=(len(values), len(values))))[0]


def fitted(x, k, solver, **options):
    pca = PCA(k, svd_solver=solver, **options).fit(x)
    assert_contract(pca, x)
    return pca


@pytest.fixture(params=[0, 25, math.inf], ids=["covariance", "moves midway", "rows"])
def any_route(request, monkeypatch):
    monkeypatch.setattr(writing_out, "break_even", lambda *_: request.param)


@pytest.mark.usefixtures("any_route")
class TestEveryRoute:
    def test_steps_go_as_the_root_of_the_gap(self, solver):
        """Without momentum, a gap of 0.2% takes over 4,000."""
        x = with_singular_values(np.sqrt(np.r_[1, np.linspace(0.998, 0.1, 19)]))
        assert fitted(x, 1, solver).n_iter_ < 400

    @pytest.mark.parametrize("dtype", ["f4", "f8"])
    @pytest.mark.parametrize("shape", [(300, 20), (20, 300)], ids=["tall", "wide"])
    def test_contract(self, solver, backend, shape, dtype):
        fitted(decaying(*shape, dtype), 2, solver, backend=backend)

    @pytest.mark.parametrize("split", [0, 1e-9])
    def test_tied_values(self, solver, split):
        fitted(with_singular_values([3 + split, 3, 3 - split, 2, 2, 1, 0.5]), 5, solver)

    def test_small_values_keep_their_own_digits(self, solver):
        values = np.array([1, 0.5, 1e-4, 7e-5, 1e-7, 6e-8])
        pca = fitted(with_singular_values(values), None, solver)
        np.testing.assert_allclose(pca.singular_values_, values, rtol=1e-6)

    def test_null_directions(self, solver):
        x = with_singular_values([3, 2, 1, 0, 0, 0, 0])
        assert fitted(x, 5, solver).fit_report_.rank == 3


@pytest.mark.parametrize("k", [3, 0.5])
@pytest.mark.parametrize(
    ("x", "passes"),
    [(decaying(4000, 60), 2), (decaying(60, 4000), 4), (sparse_counts(4000, 60), 10)],
    ids=["tall", "wide", "sparse"],
)
def test_many_products_take_few_passes(solver, x, k, passes):
    assert fitted(x, k, solver, backend="numba").fit_report_.passes <= passes


def test_a_stream_is_read_twice(solver):
    x = decaying(2000, 30)
    pca = PCA(3, svd_solver=solver).fit(lambda: iter(np.split(x, 4)))
    assert_contract(pca, x)
    assert pca.fit_report_.passes == 2


def test_the_rounding_of_the_covariance_is_judged(solver, monkeypatch):
    """Residuals against the covariance cannot show it."""
    along = Covariance.rounding_along
    coarse = [1.0]

    def coarse_at_first(self, values, vectors):
        hidden, errors = along(self, values, vectors)
        return (hidden + coarse.pop() * self.matrix.trace() if coarse else hidden), errors

    monkeypatch.setattr(Covariance, "rounding_along", coarse_at_first)
    pca = fitted(decaying(2000, 30, "f4"), 2, solver, backend="numba")
    assert "too coarse" in pca.fit_report_.notes[0]


class TestStaysOnTheRows:
    @pytest.fixture(autouse=True)
    def no_covariance(self, monkeypatch):
        monkeypatch.setattr(Covariance, "__init__", lambda *_: pytest.fail("it was written out"))

    def test_for_a_few_products(self, solver):
        x = gaussian(600, np.r_[300, np.ones(499)])
        fitted(x, 1, solver, backend="numba", n_threads=1)

    def test_under_a_memory_limit(self, solver):
        fitted(decaying(2000, 200), 2, solver, backend="numba", memory_limit="1MB")

    def test_where_it_would_be_as_large_as_the_data(self, solver, monkeypatch):
        monkeypatch.setattr(writing_out, "SCRATCH_BYTES", 0)
        fitted(decaying(200, 100), 2, solver)

    def test_where_sparse_data_would_be_copied(self, solver):
        fitted(sparse_counts(30, 900), 2, solver)
