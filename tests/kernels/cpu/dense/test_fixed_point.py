import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastpca_kernels.cpu import dense
from tests.kernels.cpu.matrices import SIZES, THREADS, normal, uncentred, weighted, written_out

pytestmark = pytest.mark.usefixtures("check_guards", "small_tasks")


def relative_errors(z, n_threads=1):
    """Of each entry of z.T @ z in fixed point, beside the norms of its two columns."""
    values = written_out(z)
    norms = np.linalg.norm(values, axis=0)
    product, moments = dense.scatter(z._replace(dtype=np.int16), n_threads)
    np.testing.assert_allclose(moments[1], norms**2, rtol=1e-5)
    return abs(product - values.T @ values) / np.outer(norms, norms)


@settings(max_examples=30, suppress_health_check=["function_scoped_fixture"])
@given(st.sampled_from(SIZES[:-1]), st.sampled_from(SIZES), st.booleans(), THREADS)
def test_any_shape_in_any_units(n, d, transposed, n_threads):
    rng = np.random.default_rng(0)
    z = weighted(normal(n, d).astype("f4"), np.float32, rng)
    z = z._replace(scale=10 ** rng.uniform(-6, 6, d))
    assert relative_errors(z.T if transposed else z, n_threads).max() < 1e-4


@pytest.mark.parametrize("nonzero_rows", [1, 2, 3, 256])
def test_the_largest_sums_do_not_overflow(nonzero_rows):
    x = np.zeros((256, 40), "f4")
    x[:nonzero_rows] = np.resize([0.37, -0.37], 40)
    assert relative_errors(uncentred(x)).max() < 1e-4


def test_errors_average_out_in_columns_of_two_values():
    x = np.tile(np.where(normal(256, 40) > 0, 0.37, -0.11), (400, 1)).astype("f4")
    assert relative_errors(uncentred(x)).max() < 5e-6  # plain rounding leaves 1e-4


def test_a_column_of_zeros_stays_zero():
    x = normal(300, 20).astype("f4")
    x[:, 3] = 0
    product, _ = dense.scatter(uncentred(x, np.int16), 1)
    assert not product[3].any()
