"""Stacks of packed symmetric matrices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastpca.model.triangles import triangle


@pytest.mark.parametrize("count", [1, 200])
@pytest.mark.parametrize("side", [0, 1, 7, 50])
def test_inverses(count, side):
    roots = np.random.default_rng(0).normal(size=(count, side, side))
    matrices = roots @ roots.swapaxes(1, 2) + np.eye(side)
    lower = triangle(side)
    inverses = lower.unpack(lower.inverses(lower.pack(matrices, np), np), np)
    assert_allclose(inverses, np.linalg.inv(matrices), atol=1e-13)


def test_outer_products_of_leading_entries_come_first():
    vectors = np.random.default_rng(0).normal(size=(4, 3))
    packed = triangle(3).outer(vectors, np)
    assert np.array_equal(triangle(3).unpack(packed, np), vectors[:, :, None] * vectors[:, None])
    assert np.array_equal(packed[:, :3], triangle(2).outer(vectors[:, :2], np))
