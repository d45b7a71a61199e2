"""Kinds of input on which PCA tools go wrong."""

import numpy as np
import pytest
import scipy.sparse as sp

from fastpca import PCA
from tests.contract import (
    as_analysed,
    assert_contract,
    assert_scores,
    decaying,
    gaussian,
    sparse_counts,
)

BASE = gaussian(2500, np.linspace(2, 0.25, 9), seed=3)


def replaced(x, cells, values):
    x = x.copy()
    x[cells] = values
    return x


def two_valued():
    """Near-copies of one column of 0.1 and 0.7: float32 rounds every sum the same way."""
    rng = np.random.default_rng(1)
    bits = (rng.random((30_000, 1)) < 0.5) ^ (rng.random((30_000, 20)) < 2e-4)
    return np.where(bits, 0.7, 0.1).astype("f4")


EXACT = {
    "float32 far from zero": lambda: (BASE + 3e4).astype("f4"),
    "float64 far from zero": lambda: BASE - 5e8,
    "many float32 rows": lambda: (gaussian(700_000, [2, 1]) + 500).astype("f4"),
    "epoch milliseconds": lambda: replaced(BASE, np.s_[:, 4], 1.8e12 + 7 * np.arange(2500)),
    "big integers": lambda: (BASE * 30).astype("i8") - 2**33,
    "units far apart": lambda: BASE * 10.0 ** np.array([3, -4, 0, 8, 1, -1, 5, 2, -2]),
    "float32 units far apart": lambda: (BASE * 10.0 ** np.arange(-4, 5)).astype("f4"),
    "steep": lambda: gaussian(800, 10.0 ** -np.arange(13)),
    "steep and wide": lambda: gaussian(14, 10.0 ** -np.arange(60)),
    "steep float32": lambda: gaussian(800, 10.0 ** -np.arange(7)).astype("f4"),
    "float32 whose squares overflow": lambda: (BASE * 1e30).astype("f4"),
    "float32 whose squares underflow": lambda: (BASE * 1e-32).astype("f4"),
    "float64 whose squares overflow": lambda: BASE * 1e200,
    "float64 whose squares underflow": lambda: BASE * 1e-200,
    "one huge cell": lambda: replaced(BASE, (1, 2), 1e25).astype("f4"),
    "one huge float64 cell": lambda: replaced(BASE, (1, 2), 1e190),
    "one tiny cell among zeros": lambda: replaced(0 * BASE, (1, 2), 1e-190),
    "an outlier in the first row": lambda: replaced(BASE, 0, 1e6).astype("f4"),
    "sorted rows": lambda: np.sort(np.exp(3 * BASE), axis=0).astype("f4"),
    "two values": two_valued,
    "one-hot columns": lambda: np.eye(7)[np.random.default_rng(0).integers(0, 7, 5000)],
    "flat spectrum": lambda: np.random.default_rng(0).normal(size=(700, 260)).astype("f4"),
    "sparse with a date column": lambda: sp.csr_array(
        replaced(sparse_counts(900, 25).toarray(), np.s_[:, 3], 2e7 + np.arange(900) % 5)
    ),
    "sparse with one gap in a date column": lambda: sp.csr_array(
        replaced(sparse_counts(900, 25).toarray(), np.s_[1:, 3], 2e7)
    ),
    "sparse and huge": lambda: sparse_counts(300, 25) * 1e170,
}


@pytest.mark.parametrize("k", [2, None])
@pytest.mark.parametrize("case", EXACT)
def test_contract_holds(backend, case, k):
    x = EXACT[case]()
    pca = PCA(k, backend=backend).fit(x)
    assert_contract(pca, x)
    assert_scores(pca, x, pca.transform(x))


@pytest.mark.parametrize("case", EXACT)
def test_contract_holds_after_scaling(backend, case):
    x = EXACT[case]()
    assert_contract(PCA(2, scale=True, backend=backend).fit(x), x)


WHITE = {
    "deficient rank": (lambda: gaussian(900, [4, 2, 1, 1, 0, 0, 0]) + 50, 4),
    "deficient float32": (lambda: (gaussian(900, [4, 2, 1, 1, 0, 0, 0]) + 50).astype("f4"), 4),
    "wide": (lambda: np.random.default_rng(0).normal(size=(24, 150)), 19),
    "steep": (lambda: gaussian(900, 10.0 ** -np.arange(10)), 10),
    "tiny": (lambda: (BASE * 1e-20).astype("f4"), 9),
    "one float32 column in tiny units": (lambda: (BASE * np.r_[np.ones(8), 1e-10]).astype("f4"), 9),
    "nanoseconds beside fractions": (lambda: BASE * np.r_[1e-3, np.ones(7), 1e17], 9),
}


@pytest.mark.parametrize("case", WHITE)
def test_whitening(backend, case):
    x, rank = WHITE[case][0](), WHITE[case][1]
    pca = PCA(whiten=True, backend=backend).fit(x[4:])
    assert pca.fit_report_.rank == rank
    np.testing.assert_allclose(np.cov(pca.transform(x[4:])[:, :rank].T), np.eye(rank), atol=1e-3)
    assert not pca.transform(x[:4])[:, rank:].any()


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("shape", [(400, 8), (6, 40)])
def test_constant_column_loads_on_nothing_else(backend, scale, shape):
    x = replaced(decaying(*shape, "f4"), np.s_[:, 2], 777.77)
    pca = PCA(scale=scale, backend=backend).fit(x)
    assert_contract(pca, x)
    assert sorted(pca.components_[:, 2]) == [0] * (min(shape) - 1) + [1]


def test_no_variance_at_all(backend):
    pca = PCA(2, whiten=True, backend=backend).fit(np.full((30, 4), 0.3))
    assert pca.fit_report_.rank == 0
    assert not pca.explained_variance_ratio_.any()
    assert not pca.transform(np.ones((2, 4))).any()


def test_tied_loadings_keep_their_sign(backend):
    for seed in range(20):
        x = gaussian(90, [3, 1], seed)
        for rows in x, x[::-1]:
            assert (PCA(scale=True, backend=backend).fit(rows).components_[:, 0] > 0).all()


def test_small_noise_variance_is_not_lost_in_float32(backend):
    x = gaussian(5000, [3, 2, 1e-3, 1e-3, 1e-3]).astype("f4")
    expected = np.linalg.eigvalsh(np.cov(x.T.astype(float)))[:3].mean()
    assert PCA(2, backend=backend).fit(x).noise_variance_ == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("k", [1, 3])
def test_noise_variance_beside_a_column_in_huge_units(backend, k, dtype):
    x = (BASE * np.r_[1e10, np.ones(8)]).astype(dtype)
    expected = np.linalg.svd(as_analysed(x), compute_uv=False)[k:] ** 2 / (len(x) - 1)
    assert PCA(k, backend=backend).fit(x).noise_variance_ == pytest.approx(
        expected.mean(), rel=1e-4
    )


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(90, 7), (12, 400), (500, 300)])
def test_no_noise_beyond_the_rank(backend, shape, dtype):
    x = gaussian(shape[0], np.pad([3, 2, 1], (0, shape[1] - 3))).astype(dtype)
    assert [PCA(k, backend=backend).fit(x).noise_variance_ for k in (3, 5)] == [0, 0]


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
@pytest.mark.parametrize("noise", [0, 0.03])
def test_mle_ignores_units(noise, unit):
    x = gaussian(1000, np.r_[4, 3, 2, 1, np.full(7, noise)])
    assert PCA("mle").fit((x * unit).astype("f4")).n_components_ == 4


def test_mle_with_tied_variances():
    design = np.indices((2,) * 7).reshape(7, -1).T * [6, 6, 6, 1, 1, 1, 1]
    assert PCA("mle").fit(design).n_components_ == 3
