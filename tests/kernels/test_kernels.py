"""Each Numba kernel against the NumPy line it replaces, with guards around what it writes."""

import math
import mmap
import os
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from fastpca.backends import get_backend
from fastpca_kernels.centred import Centred
from fastpca_kernels.cpu import buffers, dense, sparse

GUARD = 1024
NUMPY = get_backend("numpy")
SIZES = st.sampled_from([1, 2, 7, 8, 9, 15, 16, 17, 47, 49, 65, 130, 255, 257, 513, 800, 1601])


@pytest.fixture(scope="module", autouse=True)
def guards():
    """Every scratch buffer lies between bytes that must come back unchanged."""
    made, padded = [], buffers.padded

    def guarded(*arguments, **options):
        like = padded(*arguments, **options)
        raw = np.full(like.nbytes + 2 * GUARD, 0xA5, "u1")
        raw[GUARD:-GUARD] = 0
        made.append(raw)
        return np.ndarray(like.shape, like.dtype, raw, GUARD)

    def check():
        assert all((raw[:GUARD] == 0xA5).all() and (raw[-GUARD:] == 0xA5).all() for raw in made)
        made.clear()

    with pytest.MonkeyPatch.context() as patch:
        for module in buffers, dense, sparse:
            patch.setattr(module, "padded", guarded)
        patch.setattr(dense, "TASK_PRODUCTS", 1)  # so that small matrices are divided too
        patch.setattr(sparse, "TASK_ENTRIES", 1)
        yield check


@st.composite
def blocks(draw):
    n = draw(SIZES)
    d, rng = (
        draw(SIZES.filter(lambda d: n * d < 300_000)),
        np.random.default_rng(draw(st.integers(0, 99))),
    )
    stored, dtype = draw(
        st.sampled_from([("f4", np.float32), ("f8", np.float64), ("i1", np.float64)])
    )
    form = draw(st.sampled_from(["C", "F", "strided", "sparse"]))
    x = (
        (30 * rng.normal(size=(n, d)))
        .clip(-128, 127)
        .astype(stored, order="F" if form == "F" else "C")
    )
    if form == "strided":
        x = np.repeat(x, 2, axis=1)[::-1, ::2]
    if form == "sparse":
        x, dtype = (
            sp.csr_array(x * (rng.random((n, d)) < draw(st.sampled_from([0.01, 0.3])))),
            np.float64,
        )
    plain = draw(st.booleans())
    shift, scale = (
        rng.integers(-100, 100, d) * 1.0,
        np.full(d, 0.5) if plain else rng.uniform(1, 2, d),
    )
    roots = None if plain or draw(st.booleans()) else rng.random(n)
    return Centred(x, shift, scale, roots, dtype, draw(st.booleans()))


@given(blocks(), st.sampled_from([1, 3, 16, 17, 50]), st.sampled_from([1, 3, 64]))
def test_primitives(guards, z, width, n_threads):
    numba, written = get_backend("numba", n_threads), NUMPY.explicit(z)
    written = written.toarray() if z.sparse else written
    v, offset = np.random.default_rng(0).normal(size=(z.shape[1], width)), np.arange(width) * 1.0
    scatter, moments = numba.scatter(z)
    pairs = [
        (scatter, written.T @ written),
        (moments[1], (written**2).sum(axis=0)),
        (numba.times(z, v), written.T @ (written @ v)),
        (numba.project(z, v, offset, np.float64), written @ v + offset),
    ]
    if not z.transposed:
        pairs.append((numba.moments(z), NUMPY.moments(z)))
    for got, expected in pairs:
        size = max(abs(expected).max(), abs(written).max())
        assert abs(got - expected).max() <= (2e-5 if z.dtype == np.float32 else 1e-12) * size
    guards()


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_every_16_bit_float(dtype):
    x = np.arange(1 << 16, dtype="u2").view(dtype)[None]
    sums = dense.scatter(Centred(x, np.zeros(x.size), np.ones(x.size), None, np.float32), 1, False)[
        1
    ][0]
    finite = np.isfinite(x[0].astype("f4"))
    assert np.array_equal(np.isfinite(sums), finite)
    assert np.array_equal(sums[finite], x[0, finite].astype("f4"))


def test_8_bit_products_are_exact():
    x = np.random.default_rng(0).choice(np.array([-128, 127], "i1"), (70_001, 35))
    z = x.astype("i8") - 127
    assert np.array_equal(
        dense.scatter(Centred(x, np.full(35, 127.0), np.ones(35), None, np.float64), 2)[0], z.T @ z
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs mprotect")
@pytest.mark.parametrize("shape", [(300, 3), (9, 17), (1, 5), (40, 300)])
def test_nothing_is_read_past_the_input(shape):
    """The page after the matrix is unreadable, so a stray load would end the process."""
    import ctypes

    size = 4 * math.prod(shape)
    end = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    x = np.ndarray(shape, "f4", mmap.mmap(-1, end + mmap.PAGESIZE), end - size)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(x.ctypes.data + size), mmap.PAGESIZE, 0) == 0
    x[:] = 1
    for view in x, x.T, x[::-1]:
        z = Centred(view, np.zeros(view.shape[1]), np.ones(view.shape[1]), None, np.float32)
        for each in z, z.T:
            assert (dense.scatter(each, 1)[0] == each.shape[0]).all()
            assert (dense.times(each, np.ones((each.shape[1], 1)), 1) == x.size).all()


@pytest.mark.skipif("NUMBA_BOUNDSCHECK" in os.environ, reason="this is the inner run")
def test_on_a_generic_cpu_with_bounds_checks(tmp_path):
    options = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_BOUNDSCHECK": "1",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    command = [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", __file__]
    run = subprocess.run(command, env=os.environ | options, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-3000:]
