"""Products with float32 data, whose shift is the nearest float32 to its mean."""

import numpy as np
import pytest

from fastpca import PCA
from tests.contract import assert_contract, decaying


@pytest.mark.parametrize("order", ["C", "F"])
def test_columns_that_vary_by_a_few_steps_of_float32(backend, order):
    offset = np.float32(3e4)
    steps = np.rint(3 * decaying(700, 131) / decaying(700, 131).std())
    x = np.asarray(offset + steps * np.spacing(offset), "f4", order)
    assert_contract(PCA(2, svd_solver="lanczos", backend=backend).fit(x), x)
