import numpy as np
import pytest

from fastpca_kernels.cpu.totals import added_up, own_outputs

from .matrices import normal


@pytest.mark.parametrize("shape", [(1, 4, 0), (2, 3, 5), (16, 4, 20_000), (3, 401, 400)])
def test_outputs_start_at_zero_and_add_up(check_guards, shape):
    outs = own_outputs(shape[0], shape[1:])
    outs += normal(*shape)
    np.testing.assert_allclose(added_up(outs), normal(*shape).sum(axis=0), atol=1e-14)
