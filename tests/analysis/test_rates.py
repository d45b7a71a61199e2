"""False alarms on simulated rows.

`RATE_SEEDS=3 pytest -s` draws three times the data sets, and prints the rates in docs/analysis.md.
"""

import os

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from fastpca import BasePCA, analysis

K = 3
NEW_ROWS = 300
SHAPES = {"tall": (120, 15), "wide": (50, 150)}


def seeds(count):
    return range(count * int(os.environ.get("RATE_SEEDS", "1")))


def simulate(rows, columns, strength, rng):
    """K components in unit noise."""
    signals = {"strong": [100 * columns] * K, "moderate": [columns / 3] * K, "weak": [8, 4, 2]}
    deviations = np.sqrt(signals[strength])
    axes = np.linalg.qr(rng.normal(size=(columns, K)))[0].T
    return rng.normal(size=(rows, K)) * deviations @ axes + rng.normal(size=(rows, columns)) + 3


def alarms(distances, limits):
    return np.mean(distances.t2 > limits.t2), np.mean(distances.spe > limits.spe)


def assert_rates(rates, alpha, names):
    """Within a factor of two of alpha. Each is a mean over few data sets, to be quick."""
    for name, (t2, spe) in zip(names, rates, strict=True):
        print(f"  {name}: T2 {t2:.3f}, SPE {spe:.3f}")
    assert alpha / 2 < np.min(rates) and np.max(rates) < 2 * alpha


@pytest.mark.parametrize(
    ("shape", "strength", "options", "alpha"),
    [
        ("tall", "strong", {}, 0.05),
        ("tall", "weak", {}, 0.05),
        ("wide", "strong", {}, 0.05),
        ("wide", "weak", {}, 0.05),
        ("wide", "weak", {"scale": True}, 0.05),
        ("wide", "strong", {"center": False, "ddof": 0}, 0.05),
        ("tall", "strong", {"scale": True}, 0.01),
    ],
    ids=str,
)
def test_any_share_of_the_reference_rows_may_be_fitted(shape, strength, options, alpha):
    n, d = SHAPES[shape]
    references = {
        "all fitted": slice(0, n),
        "half of those": slice(n // 2, n),
        "mixed": slice(0, n + n // 2),
        "others": slice(n, 2 * n),
    }
    rates = []
    for seed in seeds(100 if alpha < 0.05 else 25):
        x = simulate(2 * n + NEW_ROWS, d, strength, np.random.default_rng(seed))
        if options.get("center") is False:
            x -= 3
        pca = BasePCA(K, backend="numpy", **options).fit(x[:n])
        new = analysis.t2_and_spe(pca, x[2 * n :])
        limits = [analysis.control_limits(pca, x[rows], alpha) for rows in references.values()]
        rates.append([alarms(new, each) for each in limits])
    assert_rates(np.mean(rates, axis=0), alpha, references)


@pytest.mark.parametrize("unit", [1, 1e-3, 1e3])
@pytest.mark.parametrize(("n", "d"), [(60, 15), (80, 400)])
def test_uneven_weights(n, d, unit):
    rates = []
    for seed in seeds(15):
        rng = np.random.default_rng(seed)
        fitted, new = np.split(simulate(n + NEW_ROWS, d, "moderate", rng), [n])
        weights = unit * rng.uniform(1, 3, n)
        pca = BasePCA(K, ddof=0, backend="numpy").fit(fitted, sample_weight=weights)
        rates.append([alarms(analysis.t2_and_spe(pca, new), analysis.control_limits(pca, fitted))])
    assert_rates(np.mean(rates, axis=0), 0.05, ["fitted"])


@pytest.mark.parametrize(("k", "decay"), [(3, 1), (10, 1), (10, 0.5)])
def test_wide_data_with_a_smooth_spectrum(k, decay):
    n, d = SHAPES["wide"]
    turn, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(d, d)))
    references = {"fitted": slice(0, n), "half": slice(n // 2, n), "others": slice(n, 2 * n)}
    rates = []
    for seed in seeds(15):
        x = np.random.default_rng(seed).normal(size=(2 * n + NEW_ROWS, d))
        x = x / np.arange(1, d + 1) ** decay @ turn
        pca = BasePCA(k, backend="numpy").fit(x[:n])
        new = analysis.t2_and_spe(pca, x[2 * n :])
        limits = [analysis.control_limits(pca, x[rows]) for rows in references.values()]
        rates.append([alarms(new, each) for each in limits])
    assert_rates(np.mean(rates, axis=0), 0.05, references)


@pytest.mark.parametrize("scale", ["pareto", "hwe", "given"])
def test_other_divisors_of_allele_counts(scale):
    """The rows are too many to be cross-fitted, and the alleles are rare."""
    n = 150
    d = 300
    rates = []
    for seed in seeds(25):
        rng = np.random.default_rng(seed)
        overall = rng.uniform(0.02, 0.15, d)
        by_population = rng.beta(9 * overall, 9 * (1 - overall), (K + 1, d))
        x = rng.binomial(2, rng.dirichlet(np.full(K + 1, 0.5), n + NEW_ROWS) @ by_population)
        divisors = rng.lognormal(size=d) if scale == "given" else scale
        pca = BasePCA(K, scale=divisors, backend="numpy").fit(x[:n])
        rates.append([alarms(analysis.t2_and_spe(pca, x[n:]), analysis.control_limits(pca, x[:n]))])
    assert_rates(np.mean(rates, axis=0), 0.05, ["fitted"])


def with_gaps(x, kind, rng):
    n, d = x.shape
    chances = {
        "none": 0,
        "2%": 0.02,
        "30%": 0.3,
        "whole columns": np.arange(d) < d / 3,
        "by column": np.linspace(0, 0.6, d),
        "steeply by column": np.linspace(0, 0.8, d),
        "by row": rng.uniform(0, 0.6, (n, 1)),
        "in a block": (np.arange(d) < d / 2) & (rng.random((n, 1)) < 0.6),
    }
    return np.where(rng.random(x.shape) < chances[kind], np.nan, x)


@pytest.mark.parametrize("strength", ["strong", "weak"])
@pytest.mark.parametrize("shape", SHAPES)
def test_gaps_in_new_rows(shape, strength):
    n, d = SHAPES[shape]
    kinds = ["2%", "30%", "whole columns", "by column", "by row"]
    rates = []
    for seed in seeds(25):
        rng = np.random.default_rng(seed)
        fitted, new = np.split(simulate(n + NEW_ROWS // 2, d, strength, rng), [n])
        pca = BasePCA(K, missing="mean", backend="numpy").fit(fitted)
        limits = analysis.control_limits(pca, fitted)
        gappy = [analysis.t2_and_spe(pca, with_gaps(new, kind, rng)) for kind in kinds]
        rates.append([alarms(distances, limits) for distances in gappy])
    assert_rates(np.mean(rates, axis=0), 0.05, kinds)


@pytest.mark.parametrize("missing", ["em", "mean"])
@pytest.mark.parametrize(
    ("shape", "strength", "kind"),
    [
        ("tall", "strong", "30%"),
        ("tall", "weak", "by row"),
        ("wide", "strong", "by column"),
        ("wide", "moderate", "30%"),
        ("wide", "weak", "30%"),
    ],
)
def test_gaps_in_fitted_and_reference_rows(shape, strength, kind, missing):
    n, d = SHAPES[shape]
    rates = []
    for seed in seeds(20 if shape == "tall" else 8):
        rng = np.random.default_rng(seed)
        x = simulate(2 * n + NEW_ROWS, d, strength, rng)
        fitted, others, gappy = np.split(with_gaps(x, kind, rng), [n, 2 * n])
        pca = BasePCA(K, missing=missing, backend="numpy", tol=1e-2).fit(fitted)
        own = analysis.control_limits(pca, fitted)
        new = analysis.t2_and_spe(pca, gappy)
        rates.append(
            [
                alarms(new, own),
                alarms(analysis.t2_and_spe(pca, x[2 * n :]), own),
                alarms(new, analysis.control_limits(pca, others)),
            ]
        )
    assert_rates(np.mean(rates, axis=0), 0.05, ["fitted", "fitted, complete new rows", "others"])


def rates_after_a_gappy_fit(simulated, n, kind, k, missing, new_kinds, count=15):
    """For new rows with each kind of gaps, under limits from the n fitted rows."""
    rates = []
    for seed in seeds(count):
        rng = np.random.default_rng(seed)
        fitted, new = np.split(simulated(n + NEW_ROWS, rng), [n])
        fitted = with_gaps(fitted, kind, rng)
        pca = BasePCA(k, missing=missing, backend="numpy", tol=1e-2).fit(fitted)
        limits = analysis.control_limits(pca, fitted)
        gappy = [analysis.t2_and_spe(pca, with_gaps(new, each, rng)) for each in new_kinds]
        rates.append([alarms(distances, limits) for distances in gappy])
    return np.mean(rates, axis=0)


@pytest.mark.parametrize("missing", ["em", "mean"])
@pytest.mark.parametrize("kind", ["steeply by column", "in a block"])
@pytest.mark.parametrize("shape", SHAPES)
def test_columns_with_very_uneven_shares_of_cells(shape, kind, missing):
    n, d = SHAPES[shape]

    def simulated(rows, rng):
        return simulate(rows, d, "strong", rng)

    new_kinds = [kind, "whole columns", "none"]
    count = 8 if (shape, missing) == ("wide", "em") else 15  # each may take eleven fits
    rates = rates_after_a_gappy_fit(simulated, n, kind, K, missing, new_kinds, count)
    assert_rates(rates, 0.05, new_kinds)
    t2_rates = rates[:, 0]
    assert t2_rates.max() < 1.5 * t2_rates.min()  # rows with and without gaps are on one scale


@pytest.mark.parametrize("k", [2, 5])
@pytest.mark.parametrize(("kind", "missing"), [("none", "mean"), ("30%", "em"), ("30%", "mean")])
def test_unscaled_columns_of_very_different_size(kind, missing, k):
    covariance = np.cov(load_breast_cancer().data.T)

    def simulated(rows, rng):
        return rng.normal(size=(rows, len(covariance))) @ np.linalg.cholesky(covariance).T

    new_kinds = ["30%", "none"]
    rates = rates_after_a_gappy_fit(simulated, 300, kind, k, missing, new_kinds)
    assert_rates(rates, 0.05, new_kinds)


@pytest.mark.parametrize("missing", ["em", "mean"])
def test_weak_components_in_wide_data_with_gaps_by_row(missing):
    n, d = SHAPES["wide"]

    def simulated(rows, rng):
        return simulate(rows, d, "weak", rng)

    new_kinds = ["by row", "none"]
    rates = rates_after_a_gappy_fit(simulated, n, "by row", K, missing, new_kinds, count=8)
    assert_rates(rates, 0.05, new_kinds)


@pytest.mark.parametrize("kind", ["30%", "by column", "by row", "in a block"])
@pytest.mark.parametrize("shape", [(200, 8), (40, 12), (12, 40)], ids=str)
def test_parallel_analysis_of_noise_with_gaps(shape, kind):
    """One set of thresholds serves many data sets that have the same gaps."""
    rng = np.random.default_rng(0)
    x = with_gaps(rng.normal(size=shape), kind, rng)
    threshold = analysis.parallel_analysis(x, missing="em", n_draws=600).thresholds[0]
    noise = np.where(np.isnan(x), np.nan, rng.normal(size=(1000, *shape)))
    filled = np.nan_to_num(noise - np.nanmean(noise, axis=1, keepdims=True))
    filled /= np.linalg.norm(filled, axis=1, keepdims=True)
    rate = np.mean(np.linalg.norm(filled, 2, axis=(1, 2)) ** 2 > threshold)
    print(f"  components in noise: {rate:.3f}")
    assert 0.025 < rate < 0.085
