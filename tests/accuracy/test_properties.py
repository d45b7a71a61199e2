"""The accuracy contract over generated matrices."""

import numpy as np
import scipy.sparse as sp
from hypothesis import assume, given
from hypothesis import strategies as st

from fastpca import PCA
from tests.contract import as_analysed, assert_contract, assert_scores, gaussian

SPECTRA = {
    "flat": np.ones_like,
    "slow": lambda i: i**-0.5,
    "geometric": lambda i: 0.5**i,
    "cliff": lambda i: np.where(i <= 3, 1, 1e-7),
    "steps": lambda i: 10.0 ** -(i // 4),
}


@st.composite
def matrices(draw):
    n, d = draw(st.sampled_from([(40, 40), (1500, 70), (30, 600), (400, 300)]))
    n, d, seed = draw(st.integers(2, n)), draw(st.integers(1, d)), draw(st.integers(0, 999))
    rng, index = np.random.default_rng(seed), np.arange(1.0, d + 1)
    deviations = SPECTRA[draw(st.sampled_from(list(SPECTRA)))](index) * (
        index <= draw(st.just(d) | st.integers(1, d))
    )
    x = gaussian(n, deviations, seed) + draw(st.sampled_from([0, 1, 1e3])) * rng.normal(size=d)
    dtype = draw(st.sampled_from(["f4", "f8", "f8", "u1"]))
    if dtype == "u1":
        x = np.clip(100 + 40 * x, 0, 255)
    else:
        x *= draw(st.sampled_from([1, 1e-15, 1e12])) * 10 ** (
            draw(st.sampled_from([0, 0, 4])) * rng.uniform(-1, 1, d)
        )
    form = draw(st.sampled_from(["C", "F", "sparse"]))
    if form == "sparse":
        return sp.csr_array(
            (x * (rng.random((n, d)) < draw(st.sampled_from([0.05, 0.5, 1])))).astype(dtype)
        )
    return x.astype(dtype, order=form)


@given(
    matrices(),
    st.data(),
    st.booleans(),
    st.booleans(),
    st.sampled_from(["auto", "auto", "lanczos", "full", "gram_eigh"]),
)
def test_contract(backend, x, data, center, scale, solver):
    k = data.draw(st.none() | st.integers(1, min(x.shape)) | st.floats(0.05, 0.999))
    assert_contract(
        PCA(k, center=center, scale=scale, svd_solver=solver, backend=backend).fit(x), x
    )


def outlying(x, rng):
    x[rng.choice([0, len(x) // 2, len(x) - 1])] *= 1e9
    return x


def far_columns(x, rng):
    """Large means, with a few cells of zero, as dates have in a sparse matrix."""
    x[:, ::3] += 10 ** rng.uniform(3, 9) * (abs(x).max() or 1)
    x[rng.integers(len(x)), ::3] = 0
    return x


ROWS = {
    "as drawn": lambda x, rng: x,
    "outlying": outlying,
    "sorted": lambda x, rng: np.sort(x * np.exp(4 * rng.normal(size=(len(x), 1))), axis=0),
    "far columns": far_columns,
}
WEIGHTS = {
    "none": lambda n, rng: None,
    "mostly zero": lambda n, rng: (np.arange(n) >= n - max(3, n // 20)) * 2.0,
    "uneven": lambda n, rng: np.exp(8 * rng.normal(size=n)),
    "decaying": lambda n, rng: 0.9 ** np.arange(n)[::-1],
    "tiny": lambda n, rng: 1e-90 * rng.uniform(0.5, 1, n),
}
LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "sparse": sp.csr_array,
    "batches": lambda x: lambda: (x[start : start + 97] for start in range(0, len(x), 97)),
    "one pass": lambda x: (x[start : start + 97] for start in range(0, len(x), 97)),
    "sparse batches": lambda x: lambda: map(sp.csr_array, np.array_split(x, min(3, len(x)))),
}


@st.composite
def poorly_guessed(draw):
    """Rows and weights from which a few rows give a poor guess at the mean."""
    n = draw(st.sampled_from([5, 40, 700, 3000]))
    d = draw(st.sampled_from([1, 3, 20, 90]))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    spectrum = SPECTRA[draw(st.sampled_from(list(SPECTRA)))](np.arange(1.0, d + 1))
    x = gaussian(n, spectrum, rng) * (rng.random((n, d)) < draw(st.sampled_from([0.2, 1])))
    x = ROWS[draw(st.sampled_from(list(ROWS)))](x, rng)
    dtype = draw(st.sampled_from(["f4", "f8", "i8", "u8"]))
    if dtype in ("i8", "u8"):
        spread = draw(st.sampled_from([30, 1e12]))
        offsets = rng.choice([2**41, 2**55 + 1, 17 * 10**17 + 77], d)
        x = np.rint(x / (abs(x).max() or 1) * spread).astype("i8") + offsets
    return x.astype(dtype), WEIGHTS[draw(st.sampled_from(list(WEIGHTS)))](n, rng)


@given(
    poorly_guessed(),
    st.data(),
    st.sampled_from(list(LAYOUTS)),
    st.sampled_from(["auto", "auto", "lanczos", "full", "gram_eigh", "randomized"]),
)
def test_contract_where_the_shift_is_a_poor_guess(backend, drawn, data, layout, solver):
    x, weights = drawn
    assume(solver != "gram_eigh" or len(x) < 1000)
    rows = len(x) if weights is None else np.count_nonzero(weights)
    k = data.draw(st.none() | st.integers(1, min(rows, x.shape[1])))
    # Scaling takes a column that varies by no more than its rounding for a constant.
    z = as_analysed(x, weights=weights)[slice(None) if weights is None else weights > 0]
    varies = abs(z).max(axis=0) > 1e-5 * abs(x).max(axis=0) * (x.dtype.kind == "f")
    scale = bool(varies.all()) and data.draw(st.booleans())
    pca = PCA(k, scale=scale, ddof=0, svd_solver=solver, backend=backend)
    pca.fit(LAYOUTS[layout](x), sample_weight=weights)
    assert_contract(pca, x, weights)
    if weights is None:
        assert_scores(pca, x, pca.transform(LAYOUTS[layout](x)))


@given(matrices(), st.data(), st.booleans(), st.sampled_from(["auto", "lanczos", "full"]))
def test_a_given_covariance_equals_a_fit(backend, x, data, scale, solver):
    """Whatever the units, as far as the correlations in float64 are not singular."""
    z = as_analysed(x)
    assume(np.isfinite(z.T @ z).all())
    k = data.draw(st.none() | st.integers(1, min(z.shape)))
    fitted = PCA(k, scale=scale, svd_solver="full").fit(z)
    pca = PCA(k, scale=scale, svd_solver=solver, backend=backend)
    pca.fit_covariance(z.T @ z / (len(z) - 1), n_samples=len(z))
    variances = fitted.explained_variance_
    standardised = as_analysed(z[:, z.any(axis=0)], scale=True)
    least = np.linalg.eigvalsh(standardised.T @ standardised / len(z)).min(initial=1)
    floor = np.minimum(1e-13 * variances[0], 1e-14 * variances / max(least, 1e-100))
    floor = np.where(least > 1e-13, floor + 1e-26 * variances[0], 1e-13 * variances[0])
    error = abs(pca.explained_variance_ - variances)
    assert pca.fit_report_.converged
    assert np.all(error <= 1e-6 * fitted.explained_variance_ + floor)
    assert pca.fit_report_.rank <= fitted.fit_report_.rank
