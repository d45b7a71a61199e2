"""Small values beside large ones, where all those that are resolved may be deflated at once."""

import numpy as np
import pytest

from fastpca import PCA
from fastpca.fitting import deflation
from tests.contract import assert_contract, gaussian

SIZE = 60
RANK = 50


@pytest.fixture
def heads(monkeypatch):
    """How many pairs each round deflated."""
    counts = []
    solve_beyond = deflation._solve_beyond

    def recorded(*arguments):
        counts.append(arguments[-1])
        return solve_beyond(*arguments)

    monkeypatch.setattr(deflation, "_solve_beyond", recorded)
    return counts


def with_tail(least, tail, wide):
    """Deviations that fall from 1 to the least, and then a few of the tail's size."""
    x = gaussian(300, np.append(np.geomspace(1, least, RANK), np.full(SIZE - RANK, tail)))
    return x.T if wide else x


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("tail, rank", [(0, RANK), (1e-9, SIZE - 1)])
def test_one_round_shows_what_is_beyond_a_cliff(heads, tail, rank, wide):
    x = with_tail(0.02, tail, wide)
    pca = PCA(SIZE - 1).fit(x)
    assert_contract(pca, x)
    assert pca.fit_report_.rank == rank
    assert heads == [RANK]


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("least", [1e-2, 1e-3, 3e-4])
@pytest.mark.parametrize("tail, rank", [(0, RANK), (1e-12, SIZE - 1), (1e-10, SIZE - 1)])
def test_errors_of_a_steep_head_are_not_taken_for_variance(least, tail, rank, wide):
    x = with_tail(least, tail, wide)
    pca = PCA(SIZE - 1).fit(x)
    assert_contract(pca, x)
    assert pca.fit_report_.rank == rank
