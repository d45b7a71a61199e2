import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from fastpca import PCA, IncrementalPCA, load
from tests.contract import as_analysed, assert_contract, assert_scores, decaying


def genotypes(n, d):
    """Of four populations. The first two variants do not vary."""
    rng = np.random.default_rng(0)
    frequencies = rng.beta(1, 2, (4, d)) * rng.uniform(0.2, 1, d)
    frequencies[:, :2] = [0, 1]
    return rng.binomial(2, frequencies[np.arange(n) % 4]).astype(float)


X = genotypes(300, 24)
DIVISORS = np.geomspace(0.1, 10, 24)
every_scale = pytest.mark.parametrize(
    "scale", ["pareto", "hwe", DIVISORS], ids=["pareto", "hwe", "divisors"]
)


@every_scale
@pytest.mark.parametrize("form", [np.float32, np.asarray, sp.csr_array])
@pytest.mark.parametrize("rows", [300, 12])
def test_fit_and_scores(scale, form, rows, backend):
    x = form(X[:rows])
    pca = PCA(3, scale=scale, backend=backend)
    scores = pca.fit_transform(x)
    assert_contract(pca, x)
    assert_scores(pca, x, scores)


def test_scale_holds_the_divisors():
    p = X.mean(axis=0)[2:] / 2
    assert_allclose(PCA(scale="hwe").fit(X).scale_, [1, 1, *np.sqrt(2 * p * (1 - p))])
    assert_allclose(PCA(scale="pareto").fit(X).scale_, [1, 1, *X.std(0, ddof=1)[2:] ** 0.5])
    assert_array_equal(PCA(scale=list(DIVISORS)).fit(X).scale_, DIVISORS)
    assert DIVISORS.flags.writeable


@every_scale
def test_weights_batches_and_merging(scale):
    weights = np.arange(len(X)) % 3
    assert_contract(PCA(3, scale=scale).fit(X, sample_weight=weights), X, weights)
    assert_contract(PCA(3, scale=scale).fit(iter(np.split(X, 3))), X)
    assert_contract(PCA(3, scale=scale).fit(lambda: iter(np.split(X, 3))), X)
    first = IncrementalPCA(3, scale=scale).partial_fit(X[:100])
    assert_contract(first.merge(IncrementalPCA(scale=scale).fit(X[100:])), X)
    assert_allclose(first.var_, X.var(axis=0))


@every_scale
def test_dask(scale):
    lazy = pytest.importorskip("dask.array").from_array(X, chunks=(100, -1))
    pca = PCA(3, scale=scale).fit(lazy)
    assert_contract(pca, X)
    assert_scores(pca, X, pca.transform(lazy).compute())


@every_scale
def test_covariance_and_correlation(scale):
    known = {"mean": X.mean(axis=0), "n_samples": len(X)}
    covariance = np.cov(X.T)
    assert_contract(PCA(3, scale=scale).fit_covariance(covariance, **known), X)
    units = np.linspace(1, 5, 24)
    pca = PCA(3, scale=scale)
    pca.fit_covariance(covariance / np.outer(units, units), scale=units, **known)
    assert_contract(pca, X)
    assert_scores(pca, X, pca.transform(X))


@every_scale
def test_gaps_filled_with_means(scale):
    gappy = np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X)
    filled = np.where(np.isnan(gappy), np.nanmean(gappy, axis=0), X)
    assert_contract(PCA(3, scale=scale, missing="mean").fit(gappy), filled)


@every_scale
def test_em_is_em_of_the_columns_divided_by_its_own_scale(scale):
    gappy = np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X)
    pca = PCA(2, scale=scale, missing="em").fit(gappy)
    divided = PCA(2, missing="em").fit(gappy / pca.scale_)
    assert_allclose(pca.explained_variance_, divided.explained_variance_, rtol=1e-4)
    assert_allclose(pca.components_, divided.components_, atol=1e-4)
    assert_allclose(pca.scale_, PCA(scale=scale).fit(X).scale_, rtol=0.1)


@pytest.mark.parametrize(("dtype", "size"), [("f4", 1e15), ("f8", 1e150)])
def test_extreme_divisors(dtype, size, backend):
    x = decaying(200, 24, dtype)
    for scale in DIVISORS * size, DIVISORS / size:
        assert_contract(PCA(3, scale=scale, backend=backend).fit(x), x)


def test_without_centring():
    pca = PCA(3, scale="pareto", center=False).fit(X)
    expected = np.linalg.svd(as_analysed(X, center=False, scale="pareto"), compute_uv=False)
    assert_allclose(pca.singular_values_, expected[:3])


@every_scale
@pytest.mark.parametrize("kind", [PCA, IncrementalPCA])
def test_saved_pickled_and_cloned(scale, kind, tmp_path):
    pca = kind(3, scale=scale).fit(X)
    pca.save(tmp_path / "model.pca")
    for copy in load(tmp_path / "model.pca"), pickle.loads(pickle.dumps(pca)):
        assert_array_equal(copy.transform(X), pca.transform(X))
        assert_array_equal(clone(copy).fit(X).components_, pca.components_)


def test_a_series_must_be_in_the_order_of_the_columns(tmp_path):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(X[:, 2:5], columns=list("abc"))
    pca = PCA(scale=frame.std()).fit(frame)
    assert_allclose(pca.components_, PCA(scale=True).fit(frame).components_)
    pca.save(tmp_path / "model.pca")
    assert load(tmp_path / "model.pca").scale == list(frame.std())
    with pytest.raises(ValueError, match="label 'c' where X has the column 'a'"):
        PCA(scale=frame.std()[::-1]).fit(frame)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale": DIVISORS[1:]}, "23 divisors, but X has 24 columns"),
        ({"scale": -DIVISORS}, "positive and finite, but holds -0.1 for column 0"),
        ({"scale": X.std(axis=0)}, "holds 0 for column 0"),
        ({"scale": DIVISORS * np.nan}, "holds nan"),
        ({"scale": "unit"}, "'pareto', 'hwe' or a divisor for each column"),
        ({"scale": 2.0}, "'pareto', 'hwe' or a divisor for each column"),
        ({"scale": "hwe", "center": False}, "needs center=True"),
    ],
)
def test_bad_scales(options, message):
    for fit in PCA(**options).fit, IncrementalPCA(**options).partial_fit:
        with pytest.raises(ValueError, match=message):
            fit(X)


@pytest.mark.parametrize("code", [-1, 3])
def test_hwe_refuses_what_is_no_allele_count(code):
    bad = X.astype("i1")
    bad[200, 5] = code
    pca = PCA(2, scale="hwe")
    calls = [
        lambda: pca.fit(bad),
        lambda: pca.fit(sp.csr_array(bad)),
        lambda: pca.fit(iter(np.split(bad, 2))),
        lambda: pca.fit(lambda: iter(np.split(bad, 2))),
        lambda: PCA(2, scale="hwe", missing="em").fit(np.where(np.eye(300, 24), np.nan, bad)),
        lambda: IncrementalPCA(scale="hwe").partial_fit(bad),
        lambda: pca.fit(X).transform(bad),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=f"{code} at row 200, column 5.*from 0 to 2"):
            call()


def test_hwe_of_a_covariance_needs_means_of_allele_counts():
    with pytest.raises(ValueError, match="mean="):
        PCA(scale="hwe").fit_covariance(np.eye(2))
    with pytest.raises(ValueError, match="column 1 has the mean 3"):
        PCA(scale="hwe").fit_covariance(np.eye(2), mean=[1, 3])
