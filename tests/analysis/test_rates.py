"""False alarms on simulated rows. `pytest -s` prints the rates that docs/analysis.md gives."""

import numpy as np
import pytest

from fastpca import BasePCA, analysis

K = 3
NEW_ROWS = 300
SHAPES = {"tall": (120, 15), "wide": (50, 150)}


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
    for seed in range(100):
        x = simulate(2 * n + NEW_ROWS, d, strength, np.random.default_rng(seed))
        if options.get("center") is False:
            x -= 3
        pca = BasePCA(K, backend="numpy", **options).fit(x[:n])
        new = analysis.t2_and_spe(pca, x[2 * n :])
        limits = [analysis.control_limits(pca, x[rows], alpha) for rows in references.values()]
        rates.append([alarms(new, each) for each in limits])
    assert_rates(np.mean(rates, axis=0), alpha, references)


def with_gaps(x, kind, rng):
    n, d = x.shape
    chances = {
        "none": 0,
        "2%": 0.02,
        "30%": 0.3,
        "whole columns": np.arange(d) < d / 3,
        "by column": np.linspace(0, 0.6, d),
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
    for seed in range(50):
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
    for seed in range(40):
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
