"""False alarms on simulated rows. `pytest -s` prints the rates that docs/analysis.md gives."""

import numpy as np
import pytest

from fastpca import BasePCA, analysis

K = 3
NEW_ROWS = 300
SHAPES = {"tall": (120, 15), "wide": (50, 150)}


def simulate(rows, columns, strength, rng):
    """K components in unit noise. A weak one has a variance of 3 to 9."""
    deviations = np.sqrt([8, 4, 2]) if strength == "weak" else np.full(K, 10 * np.sqrt(columns))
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
    for seed in range(40):
        x = simulate(2 * n + NEW_ROWS, d, strength, np.random.default_rng(seed))
        if options.get("center") is False:
            x -= 3
        pca = BasePCA(K, backend="numpy", **options).fit(x[:n])
        new = analysis.t2_and_spe(pca, x[2 * n :])
        limits = [analysis.control_limits(pca, x[rows], alpha) for rows in references.values()]
        rates.append([alarms(new, each) for each in limits])
    assert_rates(np.mean(rates, axis=0), alpha, references)
