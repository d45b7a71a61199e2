"""Agreement with scikit-learn: its checks, its own tests and its numbers."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn import decomposition
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from fastpca import PCA, IncrementalPCA, TruncatedSVD
from tests.contract import decaying, gaussian


def _needs_a_fixed_count(pca):
    reason = "None keeps min(n, d) components, and repeating rows changes n"
    kinds = ("dense", "sparse") * (pca.n_components is None)
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in kinds}


@estimator_checks.parametrize_with_checks(
    [PCA(), IncrementalPCA(), PCA(missing="mean"), TruncatedSVD()],
    expected_failed_checks=_needs_a_fixed_count,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
@pytest.mark.parametrize("kind", [PCA, TruncatedSVD])
def test_data_frame_checks(check, kind):
    getattr(estimator_checks, check)(kind.__name__, kind())


@pytest.mark.parametrize("kind", ["dense", "sparse"])
@pytest.mark.parametrize("pca", [PCA(3), IncrementalPCA(3, scale=True)])
def test_weight_equivalence_checks(pca, kind):
    getattr(estimator_checks, f"check_sample_weight_equivalence_on_{kind}_data")("PCA", pca)


def test_its_own_test_suite():
    modules = "sklearn.decomposition.tests.test_pca sklearn.decomposition.tests.test_truncated_svd"
    command = f"pytest -q -p tests.sklearn_swap --pyargs {modules}"
    run = subprocess.run(
        [sys.executable, "-m", *command.split(), "-o", "filterwarnings=", "-p", "no:cacheprovider"],
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-3000:]


@pytest.mark.parametrize("k", [0, 3, 8, 0.8, "mle"])
def test_same_numbers(backend, k):
    x = decaying(200, 8)
    ours, theirs = PCA(k, backend=backend).fit(x), decomposition.PCA(k, svd_solver="full").fit(x)
    for name in vars(theirs):
        if name.endswith("_"):
            np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-10)
    for method in "transform", "score_samples", "score":
        np.testing.assert_allclose(getattr(ours, method)(x), getattr(theirs, method)(x), atol=1e-9)
    np.testing.assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-10)
    np.testing.assert_allclose(ours.get_precision(), theirs.get_precision(), atol=1e-9)
    np.testing.assert_allclose(
        ours.denoise(x), theirs.transform(x) @ theirs.components_ + theirs.mean_, atol=1e-10
    )


def test_same_mle():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x = gaussian(rng.integers(15, 200), 1 + rng.exponential(1, rng.integers(2, 15)) ** 2, seed)
        assert PCA("mle").fit(x).n_components_ == decomposition.PCA("mle").fit(x).n_components_


def test_scale_equals_a_scaler_in_front(backend):
    x = decaying(100, 6) * np.arange(1, 7)
    scaler = StandardScaler().fit(x)
    ours, theirs = (
        PCA(3, scale=True, ddof=0, backend=backend).fit(x),
        decomposition.PCA(3).fit(scaler.transform(x)),
    )
    scores = theirs.transform(scaler.transform(x))
    np.testing.assert_allclose(ours.scale_, scaler.scale_)
    np.testing.assert_allclose(ours.transform(x), scores, atol=1e-10)
    np.testing.assert_allclose(
        ours.inverse_transform(scores), scaler.inverse_transform(theirs.inverse_transform(scores))
    )
