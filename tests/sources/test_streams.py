"""Iterators and IncrementalPCA give the answer of one fit."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn import decomposition
from sklearn.exceptions import NotFittedError

from fastpca import PCA, IncrementalPCA
from fastpca.fitting import one_pass
from fastpca.sources import as_source
from fastpca.sources import stream as streaming
from tests.accuracy.test_hard_inputs import EXACT, WHITE
from tests.accuracy.test_properties import matrices
from tests.contract import SOLVERS, assert_contract, assert_scores, decaying

X = decaying(500, 9)


@pytest.fixture(scope="module", autouse=True)
def few_batches_are_joined():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streaming, "JOINED_BYTES", 20_000)
        patch.setattr(one_pass, "BUFFER_BYTES", 50_000)
        yield


def batches(x, size):
    return (x[start : start + size] for start in range(0, x.shape[0], size))


@given(
    matrices(),
    st.data(),
    st.booleans(),
    st.sampled_from(["iterator", "function", "partial_fit", "merge"]),
)
def test_contract_whatever_the_batching(x, data, scale, way):
    k, size = (
        data.draw(st.none() | st.integers(1, min(x.shape))),
        data.draw(st.integers(1, x.shape[0])),
    )
    if way in ("iterator", "function"):
        pca = PCA(k, scale=scale).fit(
            batches(x, size) if way == "iterator" else lambda: batches(x, size)
        )
    else:
        pca = IncrementalPCA(k, scale=scale)
        for batch in batches(x, size):
            if way == "merge":
                other = IncrementalPCA().partial_fit(batch)
                hasattr(other, "components_")  # which reduces its rows
                pca.merge(other)
            else:
                pca.partial_fit(batch)
    assert_contract(pca, x)


@pytest.mark.parametrize("case", [case for case in EXACT if case != "many float32 rows"])
def test_hard_inputs_in_reduced_batches(case):
    x, pca = EXACT[case](), IncrementalPCA()
    for batch in batches(x, x.shape[0] // 5 + 1):
        assert pca.partial_fit(batch).n_components_
    assert_contract(pca, x)
    assert_contract(PCA().fit(lambda: batches(x, x.shape[0] // 5 + 1)), x)


@pytest.mark.parametrize("case", WHITE)
def test_rank_in_one_pass(case):
    make, rank = WHITE[case]
    assert PCA().fit(batches(make()[4:], 7)).fit_report_.rank == rank


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_in_one_pass(backend, solver):
    pca = PCA(3, svd_solver=solver, backend=backend).fit(batches(X, 64))
    assert_contract(pca, X)
    assert_scores(pca, X, pca.transform(batches(X, 99)))
    assert pca.fit_report_.passes == 1


def test_fit_transform_refuses_an_iterator_unread():
    stream = batches(X, 64)
    with pytest.raises(ValueError, match="function that returns"):
        PCA().fit_transform(stream)
    assert np.array_equal(next(stream), X[:64])


def test_a_function_that_returns_a_spent_iterator():
    stream = batches(X, 64)
    with pytest.raises(ValueError, match="0 sample"):
        PCA(2, svd_solver="power").fit(lambda: stream)


def test_a_batch_buffer_may_be_reused():
    pca, buffer = IncrementalPCA(3), np.empty((50, 9))
    for batch in batches(X, 50):
        buffer[:] = batch
        pca.partial_fit(buffer)
    assert_contract(pca, X)


def test_mixed_batches_bad_ones_and_pickling():
    pca = (
        IncrementalPCA(3).fit(X[:100]).partial_fit(X[100:101]).partial_fit(sp.csc_array(X[101:200]))
    )
    for bad, message in (
        (X[:5] * np.nan, "NaN at row 0"),
        (X[:5, 1:], "8 features"),
        (np.tile(X, (1000, 1)) * np.inf, "infinity"),
    ):
        with pytest.raises(ValueError, match=message):
            pca.partial_fit(bad)
    pca = pickle.loads(pickle.dumps(pca)).partial_fit(X[200:].tolist())
    assert_contract(pca, X)
    theirs = decomposition.IncrementalPCA(3).fit(X)
    assert pca.n_samples_seen_ == theirs.n_samples_seen_
    np.testing.assert_allclose(pca.var_, theirs.var_)


def test_it_solves_only_when_asked():
    pca = IncrementalPCA(3).partial_fit(X[:2])
    with pytest.raises(NotFittedError, match="n_components=3"):
        pca.transform(X)
    assert "components_" not in vars(pca.partial_fit(X[2:]))
    assert pca.components_ is pca.components_


def test_merge_leaves_the_other_alone():
    first, second = (
        IncrementalPCA(2).fit(X[:200].astype("f4")),
        IncrementalPCA(2).fit(X[200:].astype("f4")),
    )
    assert first.merge(second) is first
    assert_contract(first, X.astype("f4"))
    assert_contract(second.partial_fit(X[:200].astype("f4")), X.astype("f4"))


def test_columns_must_keep_their_order():
    frame = pd.DataFrame(X).add_prefix("c")
    with pytest.raises(ValueError, match="batch 1 has the column 'c8'"):
        PCA().fit(iter([frame, frame.iloc[:, ::-1]]))
    with pytest.raises(ValueError, match="same order"):
        IncrementalPCA().partial_fit(frame).partial_fit(frame.iloc[:, ::-1])


def test_too_wide_for_one_pass():
    with pytest.raises(MemoryError, match=r"PCA\(n_components\).fit"):
        IncrementalPCA(2).partial_fit(np.ones((1, 2_000_000)))


def test_progress(capsys):
    PCA(2).fit(lambda: batches(X, 50))
    assert not capsys.readouterr().err
    PCA(2, progress=True).fit(lambda: batches(X, 50))
    assert "rows" in capsys.readouterr().err


@pytest.mark.parametrize("solver", ["auto", "gram_eigh"])
def test_a_generator_may_reuse_its_buffer(solver):
    def stream():
        buffer = np.empty((50, 9))
        for batch in batches(X, 50):
            buffer[:] = batch
            yield buffer

    assert_contract(PCA(3, svd_solver=solver).fit(stream), X)
    assert_contract(PCA(3, svd_solver=solver).fit(stream()), X)


@pytest.mark.parametrize(
    "empty", [[], np.empty(0), np.empty((0, 9), "f4"), pd.DataFrame(), sp.csr_array((0, 9))]
)
def test_empty_batches_add_no_rows(empty):
    parts = [empty, X[:200], empty, X[200:], empty]
    pca = PCA(3).fit(iter(parts))
    assert_contract(pca, X)
    assert_scores(pca, X, pca.fit_transform(lambda: parts))
    incremental = IncrementalPCA(3).partial_fit(empty, sample_weight=[])
    with pytest.raises(NotFittedError):
        incremental.transform(X)
    for part in parts:
        incremental.partial_fit(part)
    assert incremental.n_samples_seen_ == len(X)
    assert_contract(incremental, X)


def test_an_empty_batch_has_no_weights():
    with pytest.raises(ValueError, match="0 sample"):
        IncrementalPCA().partial_fit(X[:0], sample_weight=[1, 2])


def test_partial_fit_of_a_frame_whose_length_is_lazy():
    dask_frame = pytest.importorskip("dask.dataframe")
    frame = dask_frame.from_pandas(pd.DataFrame(X), npartitions=2)
    assert_contract(IncrementalPCA(3).partial_fit(frame), X)


def test_names_are_checked_after_a_first_batch_without_any():
    frame = pd.DataFrame(X).add_prefix("c")
    with pytest.raises(ValueError, match="batch 2 has the column 'c8'"):
        PCA().fit(iter([X, frame, frame.iloc[:, ::-1]]))


def test_small_batches_keep_their_dtypes():
    parts = [X[:2].astype("f4"), X[2:4].astype("f4"), X[4:6], X[6:8].astype("f2")]
    blocks = as_source(iter(parts)).fold(lambda block: [(len(block), block.dtype)], list.__add__)
    assert blocks == [(4, "f4"), (2, "f8"), (2, "f2")]
