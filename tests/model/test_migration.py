"""What 0.1.0 saved and pickled opens with the results that it gave then."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastpca
from tests.conftest import FIXTURES
from tests.contract import assert_contract

OLD = FIXTURES / "0.1.0"
RESULTS = dict(np.load(OLD / "results.npz"))
FILES = sorted(
    path.name for path in OLD.iterdir() if any(f"{path.stem}/" in key for key in RESULTS)
)
# The rows that the fixtures were fitted to.
TABLE = pd.DataFrame((np.arange(1, 61) ** 3 % 47).reshape(15, 4), columns=["a", "b", "身高", "=d"])
GAPPY = TABLE.mask(np.arange(60).reshape(15, 4) % 7 == 3)
FLOAT32 = (TABLE / 64 + 30000).astype("f4")


def opened(path):
    if path.suffix == ".fastpca":
        return fastpca.load(path)
    return pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else joblib.load(path, "r")


def rows_of(name):
    if "float32" in name or "waiting" in name:
        return FLOAT32
    return GAPPY if name.startswith(("pca-em", "pca-mean")) else TABLE


@pytest.mark.parametrize("again", [False, True])
@pytest.mark.parametrize("file", FILES)
def test_same_results(file, again):
    name = file.partition(".")[0]
    x = rows_of(name)
    pca = opened(OLD / file)
    if again:
        pca = pickle.loads(pickle.dumps(pca))
    tolerance = 1e-5 if x is FLOAT32 else 1e-9
    for key in (key for key in RESULTS if key.startswith(f"{name}/")):
        what = key.partition("/")[2]
        if what == "continued":
            found = pca.partial_fit(x[9:]).transform(x)
        else:
            found = getattr(pca, what) if what.endswith("_") else getattr(pca, what)(x)
        assert_allclose(found, RESULTS[key], rtol=tolerance, atol=tolerance, err_msg=key)
    assert pca.feature_names_in_.tolist() == list(TABLE)
    assert pca.fit_report_.converged


def test_an_unfitted_pickle_keeps_its_settings():
    pca = opened(OLD / "unfitted.pickle")
    assert (pca.n_components, pca.whiten) == (3, True)
    assert isinstance(pca.fit_transform(TABLE), pd.DataFrame)


def test_files_of_version_1():
    expected = fastpca.PCA(2, scale=True, whiten=True).fit_transform(TABLE)
    assert_allclose(opened(OLD / "pca-v1.fastpca").transform(TABLE), expected, atol=1e-12)
    for dtype in "f4", "f8":
        x = TABLE.astype(dtype)
        incremental = opened(OLD / f"incremental-{dtype}-v1.fastpca")
        assert_contract(incremental, x[:9])
        assert_contract(incremental.partial_fit(x[9:]), x)


def test_a_pickle_from_a_later_version():
    pca = fastpca.PCA(2).fit(TABLE)
    state = pca.__getstate__()
    state["_record"]["version"] += 1
    with pytest.raises(ValueError, match="Upgrade fastpca"):
        pca.__setstate__(state)
