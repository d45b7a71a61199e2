import numpy as np
import pytest

from fastpca_kernels.cpu import dense
from fastpca_kernels.cpu.dense import narrow_threaded
from tests.kernels.cpu.matrices import assert_close, normal, uncentred, weighted, written_out

pytestmark = pytest.mark.usefixtures("check_guards", "small_tasks")


@pytest.mark.parametrize("shape", [(129, 128), (131, 1043), (2065, 145)])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("has_weights", [False, True])
def test_every_layout(shape, order, transposed, has_weights):
    x = np.asarray(30 * normal(*shape), "f4", order)
    z = weighted(x, np.float32, np.random.default_rng(0))
    z = z._replace(transposed=transposed, roots=z.roots if has_weights else None)
    values = written_out(z)
    for width, n_threads in [(1, 1), (4, 3)]:
        v = normal(z.shape[1], width)
        assert narrow_threaded.suits(z, v)
        assert_close(dense.times(z, v, n_threads), values.T @ (values @ v), z)


def test_columns_beside_a_view_are_not_read():
    x = normal(40, 160).astype("f4")
    x[:, 131:] = np.nan
    z = uncentred(x[:, :131])
    v = normal(131, 2)
    values = written_out(z)
    assert_close(dense.times(z, v, 1), values.T @ (values @ v), z)
