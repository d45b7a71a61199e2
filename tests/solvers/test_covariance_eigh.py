"""The eigensolve of a written-out matrix, whose shortcuts answer to the float64 matrix."""

import importlib
from functools import cache

import numpy as np
import pytest

from fastpca import PCA
from fastpca.backends import get_backend
from fastpca.operators import GivenCovariance
from fastpca.solvers import COVARIANCE_EIGH, Request, float32_trial
from tests.contract import assert_contract, gaussian

module = importlib.import_module("fastpca.solvers.covariance_eigh")

BY_LAPACK = 300  # columns
BY_LANCZOS = 1100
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
    """Whether each float32 solve was accepted."""
    verdicts = []
    polish = module._polished

    def recorded(*arguments):
        spectrum = polish(*arguments)
        verdicts.append(spectrum is not None)
        return spectrum

    monkeypatch.setattr(module, "_polished", recorded)
    return verdicts


@pytest.mark.parametrize("size", [BY_LAPACK, BY_LANCZOS])
@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_spectra(backend, name, size):
    matrix, exact = with_spectrum(name, size)
    assert_solves(solved(matrix, request(40), backend), matrix, exact)


@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
@pytest.mark.parametrize("size", [BY_LAPACK, BY_LANCZOS])
def test_float32_serves_in_any_unit(polished, size, unit):
    matrix, exact = with_spectrum("flat", size)
    assert_solves(solved(unit * matrix, request(40)), unit * matrix, unit * exact)
    assert polished == [True]


@pytest.mark.parametrize("size", [BY_LAPACK, BY_LANCZOS])
def test_float64_takes_over_where_float32_falls_short(monkeypatch, polished, size):
    monkeypatch.setattr(float32_trial, "LANCZOS_ROUNDING", 0)
    monkeypatch.setattr(float32_trial, "LAPACK_ROUNDING", 0)
    matrix, exact = with_spectrum("steep", size)
    assert_solves(solved(matrix, request(40)), matrix, exact)
    assert polished == [False]


@pytest.mark.parametrize("size", [BY_LAPACK, BY_LANCZOS])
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


@pytest.mark.parametrize("shape", [(1500, BY_LANCZOS), (BY_LAPACK, 2000)], ids=["tall", "wide"])
def test_fits_meet_the_contract(backend, shape):
    x = gaussian(shape[0], np.arange(1, shape[1] + 1) ** -0.3).astype("f4")
    solver = "covariance_eigh" if shape[0] > shape[1] else "gram_eigh"
    assert_contract(PCA(40, svd_solver=solver, backend=backend).fit(x), x)
