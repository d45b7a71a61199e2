"""An estimator can be edited, copied, shared and sent as scikit-learn's can."""

import copy
import pickle
import pickletools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn import decomposition
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from fastpca import PCA, IncrementalPCA, analysis, load
from tests.contract import assert_contract, decaying, gaussian

X = decaying(300, 8)
FAR = (0.05 * X + 3e4).astype("f4")  # whose mean float32 cannot hold


def cut(pca, rows):
    pca.components_ = pca.components_[rows]
    pca.explained_variance_ = pca.explained_variance_[rows]


EDITS = {
    "flip in place": lambda pca: pca.components_[1].__imul__(-1),
    "zero the mean in place": lambda pca: pca.mean_.fill(0),
    "assign the mean": lambda pca: setattr(pca, "mean_", np.arange(8.0)),
    "scale the variances in place": lambda pca: pca.explained_variance_.__imul__(4),
    "keep the first": lambda pca: cut(pca, slice(2)),
    "drop the first": lambda pca: cut(pca, slice(1, None)),
    "reorder": lambda pca: cut(pca, [2, 0]),
}


def through_pickle(pca, _):
    return pickle.loads(pickle.dumps(pca))


def through_joblib(pca, folder, mode=None):
    joblib.dump(pca, folder / "model")
    return joblib.load(folder / "model", mmap_mode=mode)


def through_save(pca, folder):
    pca.save(folder / "model")
    return load(folder / "model")


WAYS = {
    "pickle": through_pickle,
    "joblib": through_joblib,
    "memory-mapped": lambda pca, folder: through_joblib(pca, folder, "r"),
    "deepcopy": lambda pca, _: copy.deepcopy(pca),
    "save": through_save,
}


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("estimator", [PCA, IncrementalPCA])
@pytest.mark.parametrize("edit", EDITS)
def test_edits_act_as_in_scikit_learn_and_are_kept(edit, estimator, dtype, tmp_path):
    x = X.astype(dtype)
    ours = estimator(3, whiten=True).fit(x)
    theirs = decomposition.PCA(3, whiten=True).fit(X)
    for pca in ours, theirs:
        EDITS[edit](pca)
    scores = ours.transform(x)
    assert_allclose(scores, theirs.transform(X), atol=1e-4)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-4)
    for way in WAYS.values():
        assert np.array_equal(way(ours, tmp_path).transform(x), scores)


def test_the_float64_copy_serves_what_was_not_edited():
    pca = PCA(3, whiten=True).fit(FAR)
    scores = pca.transform(FAR)
    pca.mean_ = pca.mean_.copy()
    cut(pca, [2, 0])
    assert np.array_equal(pca.transform(FAR), scores[:, [2, 0]])


def test_a_null_component_stays_null_until_it_is_given_a_variance():
    x = gaussian(100, [3, 2, 0])
    pca = PCA(whiten=True).fit(x)
    pca.explained_variance_ *= 4
    assert not pca.transform(x + 1)[:, 2].any()
    pca.explained_variance_ += 0.01
    assert_allclose(pca.transform(x + 1)[:, 2], (x + 1 - pca.mean_) @ pca.components_[2] / 0.1)


def test_components_cut_alone_project_but_are_not_whitened_or_saved(tmp_path):
    pca = PCA(4).fit(X)
    scores = pca.transform(X)
    pca.save(path := tmp_path / "model")
    pca.components_ = pca.components_[1:]
    assert_allclose(pca.transform(X), scores[:, 1:])
    assert_allclose(through_pickle(pca, None).transform(X), scores[:, 1:])
    for call in lambda: pca.save(path), lambda: pca.set_params(whiten=True).transform(X):
        with pytest.raises(ValueError, match="Cut or assign both"):
            call()
    assert np.array_equal(load(path).transform(X), scores)


@pytest.mark.parametrize(
    "name, value",
    [
        ("mean_", np.zeros(3)),
        ("mean_", np.full(8, np.inf)),
        ("components_", np.full((2, 8), np.nan)),
        ("explained_variance_", np.array([1, -1])),
        ("scale_", np.zeros(8)),
        ("feature_names_in_", np.array(["a"])),
        ("whiten", "yes"),
    ],
)
def test_save_refuses_what_load_would(name, value, tmp_path):
    pca = PCA(2).fit(X)
    setattr(pca, name, value)
    with pytest.raises(ValueError):
        pca.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("estimator", [PCA, IncrementalPCA])
def test_attributes_assigned_to_a_fresh_object(estimator, tmp_path):
    theirs = decomposition.PCA(3).fit(X)
    pca = estimator()
    pca.components_ = theirs.components_
    pca.mean_ = theirs.mean_
    assert_allclose(pca.transform(X), theirs.transform(X))
    pca.explained_variance_ = theirs.explained_variance_
    pca.noise_variance_ = theirs.noise_variance_
    assert pca.score(X) == pytest.approx(theirs.score(X))
    assert_allclose(analysis.hotelling_t2(pca, X), analysis.hotelling_t2(PCA(3).fit(X), X))
    for way in WAYS.values():
        assert_allclose(way(pca, tmp_path).transform(X), theirs.transform(X))


def test_the_model_is_frozen():
    pca = PCA(2).fit(X)
    model = pca.model_
    pca.mean_[:] = 0
    assert model.mean.all() and not pca.model_.mean.any()
    with pytest.raises(FrozenInstanceError):
        model.mean = None
    with pytest.raises(ValueError, match="read-only"):
        model.deviations[0] = 1


@pytest.mark.parametrize("way", WAYS)
def test_a_copy_gives_the_same_bits(way, tmp_path):
    pca = PCA(3, scale=True, whiten=True).fit(FAR)
    assert np.array_equal(WAYS[way](pca, tmp_path).transform(FAR), pca.transform(FAR))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("way", WAYS)
def test_a_copy_carries_on_and_leaves_the_original(way, dtype, tmp_path):
    x = X.astype(dtype)
    pca = IncrementalPCA(3).fit(x[:100]).partial_fit(x[100:200])
    assert_contract(WAYS[way](pca, tmp_path).partial_fit(x[200:]), x)
    assert_contract(pca, x[:200])


def test_in_joblib_workers():
    x = decaying(600, 400, "f4")  # large enough that workers get its scatter as a read-only map
    pca = IncrementalPCA(2).fit(x[:500])
    carry_on = joblib.delayed(lambda model: model.partial_fit(x[500:]))
    for result in joblib.Parallel(2)(carry_on(pca) for _ in range(2)):
        assert_contract(result, x)


@pytest.mark.parametrize("pca", [PCA(2).fit(X), IncrementalPCA(2).fit(X).partial_fit(X)])
def test_a_pickle_names_only_the_public_class(pca):
    texts = [text for _, text, _ in pickletools.genops(pickle.dumps(pca)) if isinstance(text, str)]
    assert [text for text in texts if "fastpca" in text] == ["fastpca"]
    assert "version" in texts


def test_many_readers_of_an_unsolved_estimator():
    x = decaying(2000, 100)

    def read(task):
        return pickle.dumps(pca) if task % 4 == 3 else pca.transform(x[:5])

    for _ in range(10):
        pca = IncrementalPCA(3).fit(x[:900]).partial_fit(x[900:])
        with ThreadPoolExecutor(6) as pool:
            scores = [result for result in pool.map(read, range(12)) if type(result) is not bytes]
        assert all(np.array_equal(result, scores[0]) for result in scores)
        assert_contract(pca, x)


def test_copying_saving_and_merging_at_once(tmp_path):
    pca = IncrementalPCA(3).fit(X[:100]).partial_fit(X[100:])
    uses = [
        lambda: through_save(pca, tmp_path),
        lambda: copy.deepcopy(pca),
        lambda: IncrementalPCA(3).merge(pca),
        lambda: pca.truncate(2),
    ]
    with ThreadPoolExecutor(5) as pool:
        longer = pool.submit(lambda: copy.copy(pca).partial_fit(X))
        for result in pool.map(lambda use: use(), uses):
            assert_contract(result, X)
    assert_contract(longer.result(), np.r_[X, X])
    assert_contract(pca, X)


@pytest.mark.parametrize("estimator", [PCA, IncrementalPCA])
@pytest.mark.parametrize("requested", [False, True])
def test_weights_are_routed_only_on_request(requested, estimator):
    weights = np.arange(300) % 4
    with sklearn.config_context(enable_metadata_routing=True):
        pca = estimator(2).set_fit_request(sample_weight=True) if requested else estimator(2)
        classifier = LogisticRegression().set_fit_request(sample_weight=True)
        make_pipeline(pca, classifier).fit(X, X[:, 0] > -1, sample_weight=weights)
    assert_contract(pca, X, weights if requested else None)


@pytest.mark.parametrize("way", ["pickle", "save"])
def test_numeric_headings_keep_their_order(way, tmp_path):
    spectra = pd.DataFrame(X, columns=np.arange(1100.0, 1116, 2))
    pca = WAYS[way](PCA(2).fit(spectra), tmp_path)
    for same in spectra.set_axis(range(1100, 1116, 2), axis=1), pd.DataFrame(X):
        assert_allclose(pca.transform(same), pca.transform(X))
    for moved in spectra.iloc[:, ::-1], spectra.set_axis(spectra.columns + 2, axis=1):
        with pytest.raises(ValueError, match=r"heading 11\d\d in column 0"):
            pca.transform(moved)


@pytest.mark.parametrize(
    "headings",
    [
        np.arange(1100.0, 1116, 2),
        range(8),
        pd.date_range("2020", periods=8),
        pd.MultiIndex.from_product([["u", "v"], range(4)]),
    ],
    ids=["wavelengths", "positions", "dates", "two levels"],
)
def test_headings_keep_their_order_in_a_merge(headings):
    frame = pd.DataFrame(X, columns=headings)
    pca = IncrementalPCA(2).merge(IncrementalPCA().fit(frame[:100]))
    moved = frame[100:].iloc[:, ::-1]
    with pytest.raises(ValueError, match=r"heading .* in column 0"):
        pca.merge(IncrementalPCA().fit(moved))
    with pytest.raises(ValueError, match=r"heading .* in column 0"):
        pca.partial_fit(moved)
    assert_contract(pca.merge(IncrementalPCA().fit(frame[100:])), X)
    assert not hasattr(pca, "feature_names_in_")


def test_assigning_the_number_of_rows_forgets_the_effective_number():
    pca = PCA(2).fit(X, sample_weight=np.tile([1, 3], 150))
    pca.mean_ = 0
    assert pca.model_.effective_rows == pytest.approx(600**2 / 1500)
    pca.n_samples_ = 50
    assert pca.model_.effective_rows is None
