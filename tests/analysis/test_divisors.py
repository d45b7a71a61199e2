"""Only divisors that come from the fitted rows lean towards them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastpca import PCA, analysis
from fastpca.analysis.divisors import divisor_lean
from tests.analysis.test_rates import simulate, with_gaps

RNG = np.random.default_rng(0)
COUNTS = np.c_[RNG.binomial(2, np.linspace(0.1, 0.9, 8), (200, 8)), np.zeros(200)]
X = simulate(120, 40, "moderate", RNG) * RNG.lognormal(size=40)


@pytest.mark.parametrize(("kind", "missing"), [("none", "raise"), ("30%", "mean"), ("30%", "em")])
@pytest.mark.parametrize("scale", [False, True, "pareto", "hwe"])
def test_the_divisors_show_their_rule(scale, kind, missing):
    x = with_gaps(COUNTS, kind, np.random.default_rng(0))
    pca = PCA(1, scale=scale, missing=missing, tol=1e-2).fit(x)
    p = pca.mean_[:-1] / 2
    squared_skewness = np.r_[(1 - 2 * p) ** 2 / (2 * p * (1 - p)), 0]
    expected = {False: 0, True: 2, "pareto": 1, "hwe": squared_skewness}[scale]
    assert_allclose(divisor_lean(pca.model_), expected, rtol=0.02)


@pytest.mark.parametrize("divisors", [np.full(40, 3.0), np.geomspace(0.1, 10, 40)])
def test_given_divisors_are_a_change_of_units(divisors):
    expected = analysis.control_limits(PCA(3).fit(X / divisors), X / divisors)
    assert_allclose(analysis.control_limits(PCA(3, scale=divisors).fit(X), X), expected)


def test_given_deviations_of_the_fitted_rows_are_estimates():
    assert divisor_lean(PCA(3, scale=X.std(axis=0)).fit(X).model_) == 2
