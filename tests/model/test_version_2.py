"""What was saved and pickled in format version 2 opens with the results that it gave then."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.conftest import FIXTURES
from tests.contract import assert_contract
from tests.model.test_migration import FLOAT32, TABLE, opened

SAVED = FIXTURES / "version-2"
RESULTS = dict(np.load(SAVED / "results.npz"))
WEIGHTS = np.arange(15) % 4 + 0.5
ROWS = {
    "pca": TABLE,
    "pca-weighted": TABLE,  # with WEIGHTS
    "incremental-midway": TABLE,  # which has seen the first 9, and holds a factor
    "incremental-float32": FLOAT32,  # likewise, and holds a scatter matrix
}
pytestmark = pytest.mark.parametrize("suffix", [".fastpca", ".pickle"])


@pytest.mark.parametrize("name", ROWS)
def test_same_results(name, suffix):
    x = ROWS[name]
    pca = opened(SAVED / f"{name}{suffix}")
    tolerance = 1e-5 if x is FLOAT32 else 1e-9
    for what in "components_", "explained_variance_", "mean_", "transform", "score_samples":
        found = getattr(pca, what) if what.endswith("_") else getattr(pca, what)(x)
        expected = RESULTS[f"{name}/{what}"]
        assert_allclose(found, expected, rtol=tolerance, atol=tolerance, err_msg=what)
    assert pca.feature_names_in_.tolist() == list(TABLE)


def test_weights_keep_their_counts(suffix):
    model = opened(SAVED / f"pca-weighted{suffix}").model_
    assert model.n_samples == pytest.approx(WEIGHTS.sum())
    assert model.effective_rows == pytest.approx(WEIGHTS.sum() ** 2 / np.sum(WEIGHTS**2))


@pytest.mark.parametrize("name", ["incremental-midway", "incremental-float32"])
def test_more_rows_can_be_added(name, suffix):
    x = ROWS[name]
    assert_contract(opened(SAVED / f"{name}{suffix}").partial_fit(x[9:]), x)
