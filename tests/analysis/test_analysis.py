import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy import stats

from fastpca import PCA, IncrementalPCA, analysis, load, open_data
from fastpca._utils.matrices import to_numpy
from tests.contract import as_analysed, decaying, gaussian, sparse_counts

# Hald's cement data, from GNU Octave's pcacov.m. MATLAB's figures for it are those in
# plotly/plotly.matlab-docs, 2021-08-04-pca-visualization.md.
HALD = np.array(
    [
        [7, 1, 11, 11, 7, 11, 3, 1, 2, 21, 1, 11, 10],
        [26, 29, 56, 31, 52, 55, 71, 31, 54, 47, 40, 66, 68],
        [6, 15, 8, 8, 6, 9, 17, 22, 18, 4, 23, 9, 8],
        [60, 52, 20, 47, 33, 22, 6, 44, 22, 26, 34, 12, 12],
    ]
).T
# R's Harman23.cor
HARMAN = [
    [1.0, 0.846, 0.805, 0.859, 0.473, 0.398, 0.301, 0.382],
    [0.846, 1.0, 0.881, 0.826, 0.376, 0.326, 0.277, 0.415],
    [0.805, 0.881, 1.0, 0.801, 0.38, 0.319, 0.237, 0.345],
    [0.859, 0.826, 0.801, 1.0, 0.436, 0.329, 0.327, 0.365],
    [0.473, 0.376, 0.38, 0.436, 1.0, 0.762, 0.73, 0.629],
    [0.398, 0.326, 0.319, 0.329, 0.762, 1.0, 0.583, 0.577],
    [0.301, 0.277, 0.237, 0.327, 0.73, 0.583, 1.0, 0.539],
    [0.382, 0.415, 0.345, 0.365, 0.629, 0.577, 0.539, 1.0],
]
ROW_TABLES = [analysis.hotelling_t2, analysis.spe, analysis.cos2, analysis.contributions]
VARIABLE_TABLES = [
    analysis.loadings,
    analysis.correlations,
    analysis.cos2,
    analysis.contributions,
    analysis.varimax,
]


def assert_up_to_sign(actual, expected, atol):
    assert_allclose(
        actual * np.sign(np.sum(actual * expected, axis=0)), expected, rtol=0, atol=atol
    )


def test_hald_matches_matlab(backend):
    pca = PCA(backend=backend).fit(HALD)
    deviation, variance, proportion, cumulative = analysis.summary(pca)
    assert_allclose(variance, [517.7969, 67.4964, 12.4054, 0.2372], atol=5e-5)
    assert_allclose(100 * proportion, [86.5974, 11.2882, 2.0747, 0.0397], atol=5e-5)
    assert_allclose(cumulative, proportion.cumsum())
    coeff = [
        [-0.06779999, -0.64601829, 0.56731454, 0.50617956],
        [-0.67851624, -0.01999334, -0.54396928, 0.49326809],
        [0.02902083, 0.75530962, 0.40355347, 0.51556742],
        [0.73087391, -0.10848048, -0.46839752, 0.48441623],
    ]
    assert_up_to_sign(analysis.loadings(pca) / deviation, coeff, 1e-8)
    t2 = [5.680341, 3.075837, 6.000233, 2.619763, 3.368139, 0.566797, 3.481841,
          3.979398, 2.608586, 7.481756, 4.183022, 2.232719, 2.721568]  # fmt: skip
    assert_allclose(analysis.hotelling_t2(pca, HALD), t2, atol=1e-6)
    t2 = [3.317921, 2.007907, 0.587427, 1.738162, 0.295526, 0.422794, 3.24567,
          2.69143, 1.361859, 2.990295, 2.437109, 1.378819, 1.525082]  # fmt: skip
    assert_allclose(analysis.hotelling_t2(PCA(2, backend=backend).fit(HALD), HALD), t2, atol=1e-6)
    weighted = [
        [-0.47595517, 0.50897938, -0.67550019, 0.24105218],
        [-0.56387024, -0.41393149, 0.31442044, 0.64175607],
        [0.39406653, -0.60496908, -0.63769109, 0.26846611],
        [0.54793119, 0.45123511, 0.19542096, 0.67673402],
    ]
    scaled = PCA(scale=True, backend=backend).fit(HALD)
    assert_up_to_sign(analysis.correlations(scaled) / analysis.summary(scaled)[0], weighted, 1e-8)


def iterated_varimax(loadings, eps):
    """The SVD iteration, until a step gains less than eps."""
    norms = np.linalg.norm(loadings, axis=1, keepdims=True)
    start = z = loadings / norms
    previous = 0
    while True:
        u, s, vt = np.linalg.svd(start.T @ (z**3 - z * np.mean(z**2, axis=0)))
        z = start @ u @ vt
        if s.sum() < previous * (1 + eps):
            return z * norms
        previous = s.sum()


def test_varimax_matches_r():
    """psych::principal's output in Kabacoff, R in Action; good to 0.01."""
    unrotated = [
        [0.86, 0.84, 0.81, 0.84, 0.76, 0.67, 0.62, 0.67],
        [-0.37, -0.44, -0.46, -0.4, 0.52, 0.53, 0.58, 0.42],
    ]
    expected = [
        [0.9, 0.93, 0.92, 0.9, 0.26, 0.19, 0.11, 0.26],
        [0.25, 0.19, 0.16, 0.22, 0.88, 0.84, 0.84, 0.75],
    ]
    pca = PCA(2).fit_covariance(HARMAN)
    assert_up_to_sign(analysis.loadings(pca), np.transpose(unrotated), 0.01)
    rotated = analysis.varimax(pca)
    assert_allclose(rotated.T, expected, atol=0.01)
    # R's sums of squares are where its iteration stops. Run to the end, it arrives at ours.
    early, settled = (iterated_varimax(analysis.loadings(pca), eps) for eps in (1e-5, 1e-15))
    assert_allclose(np.sum(early**2, axis=0), [3.52, 2.92], atol=0.005)
    assert_up_to_sign(rotated, settled, 1e-6)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("k", [1, 4, 7])
def test_varimax_is_a_rotation_to_a_maximum(k, normalize):
    pca = PCA(k).fit(decaying(200, 20))
    before, after = analysis.loadings(pca), analysis.varimax(pca, normalize)
    assert_allclose(after @ after.T, before @ before.T, atol=1e-12)
    after /= np.linalg.norm(after, axis=1, keepdims=True) if normalize else 1
    slope = after.T @ (after**3 - after * np.mean(after**2, axis=0))
    assert_allclose(slope, slope.T, atol=1e-7)
    for turn in np.random.default_rng(0).normal(0, 0.01, (20, k, k)):
        nearby = after @ np.linalg.qr(np.eye(k) + turn)[0]
        assert np.var(nearby**2, axis=0).sum() <= np.var(after**2, axis=0).sum() + 1e-15


def test_varimax_reaches_the_usual_iteration_s_maximum_among_many():
    pca = PCA(12, scale=True).fit(np.random.default_rng(1).normal(size=(200, 80)))
    usual = iterated_varimax(analysis.loadings(pca), 1e-15)
    usual = usual[:, np.argsort(-np.sum(usual**2, axis=0))]
    assert_up_to_sign(analysis.varimax(pca), usual, 1e-5)


def test_varimax_leaves_a_symmetric_start():
    blocks = np.kron(np.diag([1, 2, 3]), [[1, 0.6], [0.6, 1]])
    rotated = analysis.varimax(PCA().fit_covariance(blocks))
    shares = np.sort(rotated**2) / blocks.diagonal()[:, None]
    assert_allclose(shares, [[0, 0, 0, 0, 0.1, 0.9]] * 6, atol=1e-8)
    rotated = analysis.varimax(PCA().fit_covariance([[1, 0.6], [0.6, 1]]))
    assert_allclose(np.sort(rotated) ** 2, [[0.1, 0.9]] * 2)


@pytest.mark.parametrize(
    "options", [{}, {"scale": True, "ddof": 0, "whiten": True}, {"center": False}]
)
@pytest.mark.parametrize("kind", ["f8", "f4", "u1", "sparse", "few rows"])
def test_tables_match_their_definitions(kind, options, backend):
    if kind == "sparse":
        x = sparse_counts(300, 24)
    else:
        x = decaying(12, 24) if kind == "few rows" else decaying(300, 24, kind)
    pca = PCA(4, backend=backend, **options).fit(x)
    z, axes = as_analysed(x, pca.center, pca.scale, pca.ddof), pca.components_.astype(float)
    scores, norms = z @ axes.T, np.linalg.norm(z, axis=0)
    sums = np.sum(scores**2, axis=0)
    cosines = z.T @ scores / np.sqrt(sums) / np.where(norms, norms, 1)[:, None]
    pairs = [
        (analysis.hotelling_t2(pca, x), scores**2 @ ((len(z) - pca.ddof) / sums)),
        (analysis.spe(pca, x), np.sum((z - scores @ axes) ** 2, axis=1)),
        (analysis.cos2(pca, x), scores**2 / np.sum(z**2, axis=1, keepdims=True).clip(1e-300)),
        (analysis.contributions(pca, x), 100 * scores**2 / sums),
        (analysis.loadings(pca), axes.T * np.sqrt(sums / (len(z) - pca.ddof))),
        (analysis.correlations(pca), cosines),
        (analysis.cos2(pca), cosines**2),
        (analysis.contributions(pca), 100 * axes.T**2),
    ]
    for actual, expected in pairs:
        assert actual.dtype == pca.components_.dtype
        assert_allclose(
            actual, expected, rtol=0, atol=(1e-4 if kind == "f4" else 1e-9) * expected.max()
        )


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    ("dtype", "noise", "rtol"), [("f8", 1e-7, 1e-5), ("f4", 1e-3, 1e-4), ("f4", 1, 1e-4)]
)
def test_tiny_errors_do_not_cancel(dtype, noise, rtol, form, backend):
    x = (gaussian(400, [3, 2, *[noise] * 8]) + 5).astype(dtype)
    pca = PCA(2, backend=backend).fit(x)
    x[::50] = pca.inverse_transform(np.full((8, 2), 9.0)) + noise * 1e-2
    z, axes = x - pca.model_.mean, pca.components_.astype(float)
    assert_allclose(analysis.spe(pca, form(x)), np.sum((z - z @ axes.T @ axes) ** 2, axis=1), rtol)


@pytest.mark.parametrize(("dtype", "unit"), [("f8", 1e-200), ("f8", 1e200), ("f4", 1e25)])
def test_shares_ignore_units(dtype, unit):
    x = decaying(100, 6, dtype)
    plain, extreme = PCA(2).fit(x), PCA(2).fit(x * unit)
    for table in analysis.cos2, analysis.contributions, analysis.hotelling_t2:
        assert_allclose(table(extreme, x * unit), table(plain, x), atol=1e-4)
    assert_allclose(analysis.varimax(extreme) / unit, analysis.varimax(plain), atol=1e-4)


def test_null_components_and_constant_columns(backend):
    x = decaying(50, 3)
    x = np.c_[x, x[:, 0] + x[:, 1], np.full(50, 7.0)]
    pca = PCA(backend=backend).fit(x)
    for table in VARIABLE_TABLES:
        assert not table(pca)[:, 3:].any() and not table(pca)[4].any()
    assert_allclose(analysis.cos2(pca).sum(axis=1), [1, 1, 1, 1, 0])
    assert_allclose(analysis.cos2(pca, x).sum(axis=1), 1)
    assert_allclose(analysis.contributions(pca, x).sum(axis=0), [100, 100, 100, 0, 0])
    assert_allclose(analysis.hotelling_t2(pca, x).sum(), 3 * 49)
    assert_allclose(analysis.spe(pca, x + np.array([0, 0, 0, 0, 2])), 4)
    assert not analysis.cos2(pca, pca.mean_[None]).any()


def test_data_that_never_varies():
    x = np.ones((10, 3))
    pca = PCA(2).fit(x)
    assert not any(table(pca).any() for table in VARIABLE_TABLES)
    assert_allclose(analysis.spe(pca, x + 1), 3)
    assert analysis.parallel_analysis(x).n_components == 0
    with pytest.raises(ValueError, match="vary"):
        analysis.control_limits(pca, x)


def test_frames_give_labels():
    x = pd.DataFrame(HALD, list("abcdefghijklm"), ["w", "x", "y", "z"])
    pca = PCA(2).set_output(transform="pandas").fit(x)
    plain = PCA(2).fit(HALD)
    for table in VARIABLE_TABLES:
        assert list(table(pca).index) == list(x.columns)
        assert_allclose(table(pca), table(plain))
    for table in ROW_TABLES:
        assert table(pca, x).index.equals(x.index)
        assert_allclose(table(pca, x), table(plain, HALD))
    assert list(analysis.varimax(pca).columns) == ["RC1", "RC2"]
    assert analysis.summary(pca).loc["variance", "PC2"] == pca.explained_variance_[1]


def test_without_pandas_tables_are_arrays(monkeypatch):
    pca = PCA(2).fit(pd.DataFrame(HALD, columns=list("wxyz")))
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert type(analysis.loadings(pca)) is np.ndarray


def test_imports_stay_light():
    code = "import sys, fastpca.plot; assert not {'sklearn', 'pandas'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("library", ["torch", "dask.array"])
def test_rows_come_back_in_their_kind(library):
    x = decaying(200, 8)
    given, pca = pytest.importorskip(library).asarray(x), PCA(3).fit(x)
    for table in ROW_TABLES:
        assert type(table(pca, given)) is type(given)
        assert_allclose(to_numpy(table(pca, given)), table(pca, x))
    assert analysis.control_limits(pca, given) == pytest.approx(analysis.control_limits(pca, x))


def test_models_from_a_covariance():
    fitted, covariance = PCA(2).fit(HALD), np.cov(HALD.T)
    bare, placed = (
        PCA(2).fit_covariance(covariance),
        PCA(2).fit_covariance(covariance, HALD.mean(0)),
    )
    assert_allclose(analysis.correlations(bare), analysis.correlations(fitted))
    assert_allclose(analysis.spe(placed, HALD), analysis.spe(fitted, HALD))
    assert analysis.control_limits(placed, HALD).t2 == pytest.approx(stats.chi2.isf(0.05, 2))
    for table in analysis.spe, analysis.hotelling_t2, analysis.cos2, analysis.control_limits:
        with pytest.raises(ValueError, match="mean="):
            table(bare, HALD)
    with pytest.raises(ValueError, match="n_samples="):
        analysis.contributions(placed, HALD)


def test_t2_limit_is_hotellings(backend):
    limits = analysis.control_limits(PCA(2, backend=backend).fit(HALD), HALD)
    assert limits.t2 == pytest.approx(2 * (13**2 - 1) / (13 * 11) * stats.f.isf(0.05, 2, 11))


def test_limits_ignore_the_order_of_rows():
    x = decaying(120, 40)
    pca = PCA(3).fit(x[:60])
    limits = analysis.control_limits(pca, x)
    assert analysis.control_limits(pca, x[::-1]) == pytest.approx(limits)


def test_bad_input():
    pca, wide = PCA(2).fit(HALD), decaying(6, 20)
    for call, message in [
        (lambda: analysis.control_limits(pca, HALD, 5), "alpha"),
        (lambda: analysis.control_limits(pca, HALD[:1]), "at least 2"),
        (lambda: analysis.control_limits(PCA().fit(wide), wide), "exactly"),
        (lambda: analysis.control_limits(PCA().fit(wide[:4]), wide[1:]), "exactly"),
        (lambda: analysis.spe(pca, HALD[:, :3]), "3 features"),
        (lambda: analysis.spe(pca, np.where(HALD == 52, np.nan, HALD)), "NaN at row 1, column 3"),
        (lambda: analysis.parallel_analysis(HALD, n_draws=0), "n_draws"),
        (lambda: analysis.parallel_analysis(HALD, quantile=95), "quantile"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("shape", [(400, 20), (40, 100)])
@pytest.mark.parametrize("rank", [0, 3])
def test_parallel_analysis_finds_the_rank(shape, rank, backend):
    rng = np.random.default_rng(0)
    x = rng.normal(size=shape) + rng.normal(size=(shape[0], rank)) @ rng.normal(
        size=(rank, shape[1])
    )
    assert analysis.parallel_analysis(x, backend=backend).n_components == rank


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("shape", [(30, 5), (6, 12)])
def test_parallel_thresholds_match_whole_simulated_matrices(shape, scale):
    x = decaying(*shape)
    noise = np.random.default_rng(1).normal(size=(1000, *shape)) * x.std(axis=0, ddof=1)
    values = np.linalg.svd([as_analysed(draw, scale=scale) for draw in noise], compute_uv=False)
    expected = np.quantile(values[:, :5] ** 2 / (len(x) - 1), 0.95, axis=0)
    assert_allclose(
        analysis.parallel_analysis(x, scale=scale, n_draws=1000).thresholds, expected, 0.1
    )


def test_files_and_batches(tmp_path):
    x = decaying(200, 8)
    np.save(tmp_path / "x.npy", x)
    pca = PCA(3).fit(x)
    for given in lambda: open_data(tmp_path / "x.npy"), lambda: iter(np.array_split(x, [1, 120])):
        for table in [*ROW_TABLES, analysis.control_limits]:
            assert type(table(pca, given())) is type(table(pca, x))
            assert_allclose(table(pca, given()), table(pca, x))
        assert_allclose(
            analysis.parallel_analysis(given()).variances, analysis.parallel_analysis(x).variances
        )


def test_contributions_of_weighted_rows():
    x, weights = decaying(100, 6), np.arange(100) % 3
    pca = PCA(2).fit(x, sample_weight=weights)
    assert_allclose(weights @ analysis.contributions(pca, x), 100)


@pytest.mark.parametrize("unit", [1, 1e-200])
def test_effective_rows_are_kishs_however_the_rows_arrive(unit, tmp_path):
    x = decaying(100, 6)
    weights = np.arange(100) // 25
    expected = weights.sum() ** 2 / np.sum(weights**2)
    whole = PCA(2, ddof=0).fit(x, sample_weight=unit * weights)
    assert_allclose(whole.model_.effective_rows, expected)

    IncrementalPCA(2, ddof=0).partial_fit(x[:60], sample_weight=unit * weights[:60]).save(
        tmp_path / "model.pca"
    )
    resumed = load(tmp_path / "model.pca").partial_fit(x[60:], sample_weight=unit * weights[60:])
    assert_allclose(resumed.model_.effective_rows, expected)


def test_control_limits_refuse_weights_that_leave_too_few_rows():
    x = decaying(100, 6)
    pca = PCA(3).fit(x, sample_weight=np.r_[1000, np.ones(99)])
    with pytest.raises(ValueError, match="uneven weights"):
        analysis.control_limits(pca, x)


@pytest.mark.parametrize("missing", ["raise", "mean"])
def test_wide_noise_in_blocks_of_columns_has_the_same_spectrum(missing, monkeypatch):
    x = np.random.default_rng(0).normal(size=(12, 300)) * np.linspace(1, 3, 300)
    if missing == "mean":
        x[::3, ::2] = np.nan
    whole = analysis.parallel_analysis(x, scale=False, missing=missing, quantile=0.5)
    monkeypatch.setattr("fastpca.analysis.noise.BLOCK_CELLS", 500)
    in_blocks = analysis.parallel_analysis(x, scale=False, missing=missing, quantile=0.5)
    assert_allclose(in_blocks.thresholds, whole.thresholds, rtol=0.03)


def test_scores_on_the_way_to_a_statistic_are_no_copy_of_the_data(monkeypatch):
    x = decaying(40_000, 20, "f4")
    pca = PCA(19, backend="numpy").fit(x)
    whole = analysis.spe(pca, x)
    monkeypatch.setattr("fastpca.estimators.transformer.SCORE_VALUES", 20_000)
    tracemalloc.start()
    in_blocks = analysis.spe(pca, x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 2
    assert_allclose(in_blocks, whole, rtol=1e-4, atol=1e-9)


def test_an_estimator_that_was_only_assigned_its_attributes():
    pca = PCA()
    pca.components_ = [[1, 0, 0]]
    pca.explained_variance_ = [2.25]
    pca.mean_ = 0
    assert_allclose(analysis.loadings(pca), [[1.5], [0], [0]])
    assert_allclose(analysis.spe_contributions(pca, [[5, 1, 2]]), [[0, 1, 4]])
