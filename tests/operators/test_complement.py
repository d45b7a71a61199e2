import numpy as np
import pytest

from fastpca.backends import HOST
from fastpca.operators.complement import complement_of

SIZE = 40
ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(SIZE, SIZE)))[0]


@pytest.mark.parametrize("removed", [1, 29, 30, SIZE - 1])
@pytest.mark.parametrize("axes", [ROTATION, np.eye(SIZE)[::-1]], ids=["rotated", "aligned"])
def test_its_coordinates_complete_the_head(axes, removed):
    head = axes[:removed]
    complement = complement_of(HOST, head)
    both = np.vstack([head, complement.to_parent(np.eye(complement.size))])
    np.testing.assert_allclose(both @ both.T, np.eye(SIZE), rtol=0, atol=1e-14)
    coordinates = np.eye(SIZE)[:, removed:]
    np.testing.assert_allclose(complement.from_parent(both), coordinates, rtol=0, atol=1e-14)
