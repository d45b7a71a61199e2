"""Fixed-point products for float64 results, which an exact pass measures and corrects."""

import numpy as np
import pytest

from fastpca import PCA
from fastpca.accuracy import CORRECTED_INT16, FLOAT64
from fastpca.fitting.data import DataProblem
from fastpca.planning import plan
from fastpca_kernels.cpu.simd import HAS_AVX2
from tests.accuracy.test_fixed_point import UNKIND, mixed
from tests.contract import assert_contract

pytestmark = pytest.mark.skipif(not HAS_AVX2, reason="int16 products need AVX2")


@pytest.fixture
def on_the_rung(monkeypatch):
    """Fits start there, whatever a forecast would say."""

    def forced(problem, source, backend):
        return plan(source, backend, problem.settings)._replace(ladder=(CORRECTED_INT16, FLOAT64))

    monkeypatch.setattr(DataProblem, "plan", forced)


def fitted(x, k=4, **options):
    solver = "covariance_eigh" if len(x) > x.shape[1] else "gram_eigh"
    return PCA(k, backend="numba", svd_solver=solver, **options).fit(x)


@pytest.mark.usefixtures("on_the_rung")
@pytest.mark.parametrize("wide", [False, True])
def test_the_axes_are_those_of_float64(wide):
    x = mixed().astype("f8") + 1000
    x = np.ascontiguousarray(x.T) if wide else x
    pca = fitted(x)
    _, singular, axes = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    assert not pca.fit_report_.notes
    np.testing.assert_allclose(pca.singular_values_, singular[:4], rtol=1e-12)
    np.testing.assert_allclose(abs(pca.components_), abs(axes[:4]), atol=1e-8)


@pytest.mark.usefixtures("on_the_rung")
@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("name", UNKIND)
def test_unkind_data_keeps_the_contract(name, wide):
    x = UNKIND[name](mixed(n=3000).astype("f8"), np.random.default_rng(0))
    x = np.ascontiguousarray(x.T if wide else x)
    assert_contract(fitted(x), x)


@pytest.mark.usefixtures("on_the_rung")
@pytest.mark.parametrize("gap", [0, 1e-7, 1e-5, 1e-3])
def test_a_last_value_that_is_close_to_the_next(gap):
    left, singular, right = np.linalg.svd(mixed(n=3000).astype("f8"), full_matrices=False)
    left, _ = np.linalg.qr(left - left.mean(axis=0))
    singular[4] = (1 - gap) * singular[3]
    x = left * singular @ right
    assert_contract(fitted(x), x)
