from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastpca_kernels.cpu import eigen
from fastpca_kernels.cpu.eigen import reduction, reflection

SIZE = 131
RANKS = np.arange(1.0, SIZE + 1)
ROWS = np.random.default_rng(0).normal(size=(2 * SIZE, SIZE))
AXES = np.linalg.qr(ROWS[:SIZE])[0]


def with_values(values):
    matrix = (AXES * values) @ AXES.T
    return (matrix + matrix.T) / 2


def scatter(rows):
    return rows.T @ rows


APART = {
    "noise": scatter(ROWS),
    "nearly singular": scatter(ROWS[:SIZE]),
    "a cluster": with_values(np.where(RANKS <= 20, 2 - 1e-8 * RANKS, 1 / RANKS)),
    "graded columns": scatter(ROWS * 0.9**RANKS),
    "diagonal": np.diag(1 / RANKS),
    "indefinite": with_values(ROWS[0]),
}
TIED = {  # or too close for the rounding of the largest
    "steep": with_values(RANKS**-4),
    "repeated values": with_values(np.where(RANKS <= 20, 2, 1 / RANKS)),
    "low rank": scatter(ROWS[:10]),
    "one huge value": with_values(np.where(RANKS == 1, 1e12, 1 / RANKS)),
    "duplicated columns": scatter(ROWS[:, np.arange(SIZE) // 2]),
    "Wilkinson's": np.diag(abs(RANKS - 66)) + np.eye(SIZE, k=1) + np.eye(SIZE, k=-1),
    "equal blocks": np.kron(np.eye(33), scatter(ROWS[:6, :4]))[:SIZE, :SIZE],
    "identity": np.eye(SIZE),
    "zero": np.zeros((SIZE, SIZE)),
}


@pytest.fixture(autouse=True)
def small_parts(monkeypatch, check_guards):
    monkeypatch.setattr(reduction, "PART_BYTES", 4096)
    monkeypatch.setattr(reduction, "COPIED_ROWS", 13)
    monkeypatch.setattr(reflection, "TASK_PRODUCTS", 1)


def assert_leading(matrix, count, n_threads=1):
    values, vectors = eigen.eigh(matrix, lambda _: count, n_threads)
    exact = np.linalg.eigvalsh(matrix.astype(float))[::-1]
    unit = abs(exact).max() or 1
    rounding = 50 * np.finfo(matrix.dtype).eps
    np.testing.assert_allclose(values / unit, exact[:count] / unit, rtol=0, atol=rounding)
    residuals = (vectors @ matrix - values[:, None] * vectors) / unit
    assert np.linalg.norm(residuals, axis=1).max() <= rounding
    np.testing.assert_allclose(vectors @ vectors.T, np.eye(count), rtol=0, atol=rounding + 1e-12)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("count", [15, SIZE])
@pytest.mark.parametrize("name", [*APART, *TIED])
def test_unkind_spectra(name, count, dtype):
    assert_leading((APART | TIED)[name].astype(dtype), count)


@pytest.mark.parametrize("name", APART)
def test_values_that_are_apart_need_no_lapack(monkeypatch, name):
    monkeypatch.delattr(eigen, "_tied_eigenvectors")
    assert_leading(APART[name], SIZE)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("size", [1, 2, 3, 16, 17, 64, 127])
@pytest.mark.parametrize("n_threads", [1, 3])
def test_sizes(size, n_threads, dtype):
    assert_leading(scatter(ROWS[:, :size]).astype(dtype), size, n_threads)


@pytest.mark.parametrize("seed", [*range(40), 362, 1640, 1914])  # the last have close vectors
def test_clusters_of_any_width_in_columns_of_any_units(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, SIZE)
    centres = rng.choice(rng.random(rng.integers(1, 30)), size)
    values = centres * (1 + 10 ** rng.uniform(-16, -2) * rng.random(size))
    axes = np.linalg.qr(ROWS[:size, :size])[0]
    units = 10 ** (rng.choice([0, -8]) * rng.random(size))
    matrix = scatter(np.sqrt(values)[:, None] * axes * units).astype(rng.choice(["f4", "f8"]))
    assert_leading(matrix, count=rng.integers(size) + 1, n_threads=rng.integers(1, 4))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_reflection_is_the_product_of_the_reflectors(dtype):
    reflectors = reduction.reduce(APART["noise"].astype(dtype), 1 / 512, n_threads=1).reflectors
    vectors = AXES[:70].copy()
    expected = vectors.copy()
    for reflector in reflectors[:, :SIZE].astype(float):
        expected -= np.outer(expected @ reflector, reflector)
    reflection.reflect(vectors, reflectors, n_threads=2)
    np.testing.assert_allclose(vectors, expected, rtol=0, atol=20 * np.finfo(dtype).eps)


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_any_unit(unit):
    assert_leading(unit * APART["noise"], 20)


def test_it_finds_values_until_they_are_enough(monkeypatch):
    monkeypatch.setattr(eigen, "FIRST_VALUES", 8)
    matrix = with_values(1 / RANKS)
    values, vectors = eigen.eigh(matrix, lambda found: np.count_nonzero(found > 0.0249) + 1, 1)
    np.testing.assert_allclose(values, 1 / RANKS[:41], rtol=1e-13)
    assert vectors.shape == (41, SIZE)


def test_the_bits_do_not_depend_on_which_threads_come(monkeypatch):
    def solve(_):
        return eigen.eigh(APART["noise"], lambda _: 20, n_threads=4)[1]

    with ThreadPoolExecutor(4) as callers:
        crowded = list(callers.map(solve, range(8)))
    monkeypatch.setattr(reduction, "run", lambda work, workers, _: [work(one) for one in workers])
    alone = solve(0)
    assert all(np.array_equal(alone, vectors) for vectors in crowded)
