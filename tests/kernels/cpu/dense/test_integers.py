"""8-bit products are exact, in whichever format the CPU and the values allow."""

import numpy as np
import pytest

from fastpca_kernels.cpu import dense
from fastpca_kernels.cpu.dense import coded, integers

from ..matrices import moments_of, uncentred, written_out

pytestmark = pytest.mark.usefixtures("check_guards", "small_tasks")

LAYOUTS = {
    "row-major": np.ascontiguousarray,
    "column-major": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[::-1, ::2],
}
VALUES = [
    np.array([-128, 127], "i1"),
    np.array([0, 1, 255], "u1"),
    np.array([0, 1, 2], "i1"),
    np.array([integers.LARGEST_SMALL], "u1"),
    np.array([integers.LARGEST_SMALL + 1], "u1"),
    np.array([False, True]),
]


def assert_exact(z, n_threads=2):
    values = written_out(z)
    product, moments = dense.scatter(z, n_threads)
    assert np.array_equal(product, values.T @ values)
    assert np.array_equal(moments, moments_of(z))


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("values", VALUES, ids=str)
def test_any_values_in_any_layout(values, layout):
    rng = np.random.default_rng(0)
    for n, d in (1, 1), (3, 5), (1101, 35), (130, 67):
        x = rng.choice(values, (n, d))
        z = uncentred(layout(x), np.float64)._replace(shift=rng.choice([0.0, values[-1]], d))
        assert integers.suits(z)
        assert_exact(z)
        wide = uncentred(layout(x.T), np.float64)
        assert_exact(wide._replace(shift=rng.choice([0.0, values[0]], n)).T)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("values", [[0, 1, 2], [2], [2, 3]], ids=str)
def test_many_columns_of_genotypes(values, layout):
    rng = np.random.default_rng(0)
    for n, d in (3, coded.FEWEST_COLUMNS), (1101, coded.STAGED_COLUMNS + 69):
        x = rng.choice(np.array(values, "i1"), (n, d))
        assert_exact(uncentred(layout(x), np.float64)._replace(shift=rng.choice([0.0, 2], d)))
        wide = uncentred(layout(x.T), np.float64)._replace(shift=rng.choice([0.0, 1, 2], n))
        assert_exact(wide.T, n_threads=9)


@pytest.mark.parametrize("has_own_outputs", [False, True])
def test_genotypes_in_several_panels(has_own_outputs, monkeypatch):
    monkeypatch.setattr(dense.division, "has_own_outputs", lambda *_: has_own_outputs)
    monkeypatch.setattr(dense.division, "ROUND_PRODUCTS", 1 << 30)
    x = np.random.default_rng(0).integers(0, 3, (8243, coded.FEWEST_COLUMNS + 3), "i1")
    x[:, 0] = 2  # whose sums are the largest
    assert_exact(uncentred(x, np.float64))


def test_one_large_value_among_small_ones():
    x = np.full((600, 20), 2, "i1")
    x[-1, -1] = -127
    assert_exact(uncentred(x, np.float64))


def test_long_sums_do_not_overflow():
    assert_exact(uncentred(np.full((70_001, 3), 255, "u1"), np.float64), n_threads=1)


@pytest.mark.parametrize("shift", [0.5, -1, 256])
def test_a_shift_that_no_byte_holds(shift):
    x = np.random.default_rng(0).integers(0, 256, (40, 50), "u1")
    assert_exact(uncentred(x, np.float64)._replace(shift=np.full(50, float(shift))).T)
