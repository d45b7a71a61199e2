"""What a few steps of Lanczos foresee."""

from functools import cache

import numpy as np
import pytest

from fastpca.backends import get_backend
from fastpca.operators import Covariance
from fastpca.solvers import Request
from fastpca.solvers.krylov import Krylov
from fastpca.solvers.lanczos import lanczos
from fastpca.solvers.lanczos_schedule import Schedule


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("count", [20, 200])
def test_the_count_for_a_target_sum_is_foreseen(count, seed):
    """Though the first value holds two fifths of the sum."""
    values = np.arange(1.0, 1001) ** -1.5
    operator = Covariance(get_backend("numpy", 1, None), np.diag(values), rounding=None)
    request = Request(
        count=len(values),
        tol=1e-4,
        rng=cache(lambda: np.random.default_rng(seed)),
        target_sum=values[:count].sum(),
    )
    krylov = Krylov(operator, request, width=32)
    schedule = Schedule(krylov)
    krylov.reserve(160)
    for _ in range(5):
        krylov.step()
        schedule.count_step()
    assert 0.8 * count <= schedule._likely_count(krylov.rayleigh_ritz()) <= 1.5 * count


def test_a_target_sum_that_is_far_off_is_given_up_early():
    values = 1 / np.arange(1.0, 1001) ** 0.5
    operator = Covariance(get_backend("numpy", 1, None), np.diag(values), rounding=None)
    request = Request(
        count=len(values),
        tol=1e-4,
        rng=cache(lambda: np.random.default_rng(0)),
        target_sum=0.9 * values.sum(),
        time_budget=operator.costs.speeds.eigh.seconds(1000, 1000),
    )
    spectrum = lanczos(operator, request)
    assert spectrum.exhausted
    assert spectrum.iterations <= 12
