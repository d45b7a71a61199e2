"""The eigensolve of a written-out matrix, whose shortcuts answer to the float64 matrix."""

from functools import cache

import numpy as np
import pytest

from fastpca import PCA
from fastpca.backends import get_backend
from fastpca.backends.costs import EighSpeed
from fastpca.backends.numba_backend import NumbaBackend
from fastpca.operators import GivenCovariance
from fastpca.solvers import COVARIANCE_EIGH, Request, dense_eigh, float32_trial, lanczos_costs
from tests.contract import assert_contract, gaussian

BY_EIGH = 300  # columns
BY_LANCZOS = 1100
MANY = 150  # pairs, whose residuals are probed
SPECTRA = {
    "flat": lambda i: i**-0.3,
    "gentle": lambda i: i**-0.6,
    "decaying": lambda i: i**-1.5,
    "steep": lambda i: i**-4.0,
    "one huge value": lambda i: np.where(i == 1, 1e5, i**-0.3),
    "repeated values": lambda i: np.where(i <= 20, 2, i**-0.5),
    "deficient rank": lambda i: np.where(i <= 25, 1 / i, 0),
}


@cache
def axes(size):
    return np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]


def with_spectrum(name, size):
    values = SPECTRA[name](np.arange(1.0, size + 1))
    return (axes(size) * values) @ axes(size).T, values


def request(count, tol=1e-4, **options):
    return Request(count=count, tol=tol, rng=cache(lambda: np.random.default_rng(0)), **options)


def solved(matrix, wanted, backend="numba", limit=None):
    operator = GivenCovariance(get_backend(backend, 2, limit), matrix, is_semidefinite=True)
    return COVARIANCE_EIGH.solve(operator, wanted)


def assert_solves(spectrum, matrix, exact, tol=1e-4):
    """To a few hundredths of `tol`, with the residuals that it reports."""
    values = spectrum.values
    vectors = spectrum.vectors
    floor = 1e-13 * exact[0]
    residuals = np.linalg.norm(vectors @ matrix - values[:, None] * vectors, axis=1)
    assert np.all(residuals <= 0.03 * tol * values + floor)
    np.testing.assert_allclose(spectrum.residuals, residuals, rtol=1e-3, atol=floor)
    np.testing.assert_allclose(values, exact[: len(values)], rtol=1e-3 * tol, atol=floor)
    np.testing.assert_allclose(vectors @ vectors.T, np.eye(len(values)), rtol=0, atol=1e-12)


@pytest.fixture
def polished(monkeypatch):
    """Whether each float32 solve was accepted. One is tried however little it would save."""
    monkeypatch.setattr(float32_trial, "TRIAL_SECONDS", -np.inf)
    verdicts = []
    polish = dense_eigh._polished

    def recorded(*arguments):
        spectrum = polish(*arguments)
        verdicts.append(spectrum is not None)
        return spectrum

    monkeypatch.setattr(dense_eigh, "_polished", recorded)
    return verdicts


@pytest.mark.parametrize("size", [BY_EIGH, BY_LANCZOS])
@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_spectra(backend, name, size):
    matrix, exact = with_spectrum(name, size)
    assert_solves(solved(matrix, request(40), backend), matrix, exact)


@pytest.mark.parametrize("size", [131, BY_EIGH])
@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_a_cluster_in_which_lapack_may_not_find_a_few_values(backend, size):
    one_hot = np.eye(size) - 1 / size
    assert_solves(solved(one_hot, request(15, tol=1e-6), backend), one_hot, np.ones(size), tol=1e-6)


@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
@pytest.mark.parametrize("size", [BY_EIGH, BY_LANCZOS])
def test_float32_serves_in_any_unit(polished, size, unit):
    matrix, exact = with_spectrum("flat", size)
    assert_solves(solved(unit * matrix, request(40)), unit * matrix, unit * exact)
    assert polished == [True]


@pytest.mark.parametrize("size", [BY_EIGH, BY_LANCZOS])
def test_float64_takes_over_where_float32_falls_short(monkeypatch, polished, size):
    monkeypatch.setattr(float32_trial, "LANCZOS_ROUNDING", 0)
    monkeypatch.setattr(float32_trial, "EIGH_ROUNDING", 0)
    matrix, exact = with_spectrum("steep", size)
    assert_solves(solved(matrix, request(40)), matrix, exact)
    assert polished == [False]


@pytest.mark.parametrize("size", [BY_EIGH, BY_LANCZOS])
@pytest.mark.parametrize(
    "name, tol, copies", [("steep", 1e-4, 9), ("flat", 1e-6, 9), ("flat", 1e-4, 1.5)]
)
def test_float32_is_not_tried_in_vain_or_without_room(polished, name, tol, copies, size):
    matrix, exact = with_spectrum(name, size)
    spectrum = solved(matrix, request(40, tol), limit=int(copies * matrix.nbytes))
    assert_solves(spectrum, matrix, exact, tol)
    assert not polished


@pytest.mark.parametrize("excess, count", [(-1e-11, 40), (1e-11, 41)])
def test_a_target_sum_is_judged_in_float64(excess, count):
    matrix, exact = with_spectrum("gentle", BY_LANCZOS)
    spectrum = solved(matrix, request(BY_LANCZOS, target_sum=exact[:40].sum() + excess))
    assert len(spectrum.values) == count
    assert_solves(spectrum, matrix, exact)


@pytest.mark.parametrize("shape", [(1500, BY_LANCZOS), (BY_EIGH, 2000)], ids=["tall", "wide"])
def test_fits_meet_the_contract(backend, shape):
    x = gaussian(shape[0], np.arange(1, shape[1] + 1) ** -0.3).astype("f4")
    solver = "covariance_eigh" if shape[0] > shape[1] else "gram_eigh"
    assert_contract(PCA(40, svd_solver=solver, backend=backend).fit(x), x)


@pytest.fixture
def dtypes(monkeypatch):
    """Of the matrices in which pairs were found. float32 is tried however little it would save."""
    monkeypatch.setattr(float32_trial, "TRIAL_SECONDS", -np.inf)
    found = []
    eigh = NumbaBackend.eigh

    def recorded(backend, matrix, *arguments):
        values, vectors = eigh(backend, matrix, *arguments)
        if len(values):
            found.append(matrix.dtype.name)
        return values, vectors

    monkeypatch.setattr(NumbaBackend, "eigh", recorded)
    return found


def assert_solves_many(spectrum, matrix, exact, tol):
    """Within half of `tol`, with residuals that are estimated on the high side."""
    values = spectrum.values
    vectors = spectrum.vectors
    floor = 1e-14 * exact[0]
    residuals = np.linalg.norm(vectors @ matrix - values[:, None] * vectors, axis=1)
    assert np.all(residuals <= tol / 2 * values + floor)
    assert np.all(residuals <= 1.5 * spectrum.residuals + floor)
    assert np.all(spectrum.residuals <= 3 * residuals + floor)
    assert np.all(abs(values - exact[: len(values)]) <= spectrum.errors + floor)
    np.testing.assert_allclose(vectors @ vectors.T, np.eye(len(values)), rtol=0, atol=tol / 50)


@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize("count", [MANY, BY_EIGH])
@pytest.mark.parametrize("tol", [1e-4, 1e-6])
def test_many_pairs(dtypes, name, count, tol):
    matrix, exact = with_spectrum(name, BY_EIGH)
    spectrum = solved(matrix, request(count, tol))
    assert len(spectrum.values) == count
    assert_solves_many(spectrum, matrix, exact, tol)
    is_flat = name in ("flat", "gentle", "repeated values")
    assert dtypes == ["float32" if is_flat and tol == 1e-4 else "float64"]


def test_many_pairs_that_fall_short_in_float32_are_found_again(monkeypatch, dtypes):
    monkeypatch.setattr(float32_trial, "EIGH_ROUNDING", 0)
    matrix, exact = with_spectrum("decaying", BY_EIGH)
    assert_solves_many(solved(matrix, request(BY_EIGH)), matrix, exact, tol=1e-4)
    assert dtypes == ["float32", "float64"]


def test_numpy_diagonalises_a_whole_matrix_once_and_in_float64(monkeypatch):
    monkeypatch.setattr(float32_trial, "TRIAL_SECONDS", -np.inf)
    monkeypatch.delattr(dense_eigh, "in_float32")
    matrix, exact = with_spectrum("flat", BY_EIGH)
    assert_solves_many(solved(matrix, request(BY_EIGH), "numpy"), matrix, exact, tol=1e-10)


@pytest.mark.parametrize("name, is_accepted", [("gentle", True), ("steep", False)])
def test_many_pairs_by_lanczos_in_float32(monkeypatch, name, is_accepted):
    monkeypatch.setattr(lanczos_costs, "WORTH_TRYING", np.inf)
    monkeypatch.setattr(EighSpeed, "seconds", lambda _, size, count: 10.0 * (size == BY_LANCZOS))
    monkeypatch.setattr(float32_trial, "LANCZOS_ROUNDING", 0)
    matrix, exact = with_spectrum(name, BY_LANCZOS)
    spectrum = solved(matrix, request(80))
    assert_solves_many(spectrum, matrix, exact, tol=1e-4)
    is_rounded = spectrum.residuals[0] > 1e-10 * exact[0]
    assert is_rounded == is_accepted


def test_a_small_rest_is_not_lost_in_the_rounding_of_many_values(dtypes):
    x = gaussian(1000, np.where(np.arange(BY_EIGH) < 200, 1, 1e-3)).astype("f4")
    pca = PCA(200, backend="numba").fit(x)
    exact = np.linalg.eigvalsh(np.cov(x.T.astype(float)))
    assert pca.noise_variance_ == pytest.approx(exact[:100].mean(), rel=1e-4)
    assert "float32" not in dtypes


@pytest.mark.parametrize("count", [MANY, 0.9, None])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(900, 400), (400, 900)], ids=["tall", "wide"])
def test_fits_of_many_components_meet_the_contract(backend, shape, dtype, count):
    x = gaussian(shape[0], np.arange(1, shape[1] + 1) ** -0.2).astype(dtype)
    assert_contract(PCA(count, backend=backend).fit(x), x)
