"""The accuracy contract over generated matrices."""

import numpy as np
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from fastpca import PCA
from tests.contract import assert_contract, gaussian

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
