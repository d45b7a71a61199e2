"""Inputs for the kernels, and the same matrices written out by NumPy."""

import numpy as np
import scipy.sparse as sp
from hypothesis import strategies as st

from fastpca_kernels.centred import Centred

# Either side of a vector, a tile, a slab, a panel and a block.
SIZES = [1, 2, 7, 8, 9, 15, 16, 17, 47, 49, 65, 130, 255, 257, 513, 800, 1601]
MAX_VALUES = 300_000
WIDTHS = st.sampled_from([1, 3, 7, 16, 17, 50])
THREADS = st.sampled_from([1, 3, 64])
PRODUCT_DTYPES = {"f4": np.float32, "f8": np.float64, "i1": np.float64}
TOLERANCES = {np.float32: 2e-5, np.float64: 1e-12}


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def uncentred(x, dtype=np.float32):
    d = x.shape[1]
    return Centred(x, shift=np.zeros(d), scale=np.ones(d), roots=None, dtype=dtype)


def weighted(x, dtype, rng):
    """x with a shift, a scale and weights."""
    n, d = x.shape
    shift = rng.integers(-100, 100, d).astype(float)
    return Centred(x, shift=shift, scale=rng.uniform(1, 2, d), roots=rng.random(n), dtype=dtype)


def _draw_values(draw, rng):
    n = draw(st.sampled_from(SIZES))
    d = draw(st.sampled_from([size for size in SIZES if n * size < MAX_VALUES]))
    stored = draw(st.sampled_from(list(PRODUCT_DTYPES)))
    return (30 * rng.normal(size=(n, d))).clip(-128, 127).astype(stored)


def _draw_centred(draw, rng, x, dtype):
    z = weighted(x, dtype, rng)
    if draw(st.booleans()):  # as 8-bit values need, to be multiplied as integers
        return z._replace(scale=np.full(x.shape[1], 0.5), roots=None)
    return z._replace(roots=None) if draw(st.booleans()) else z


@st.composite
def dense_matrices(draw):
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    x = _draw_values(draw, rng)
    layout = draw(st.sampled_from(["row-major", "column-major", "strided"]))
    if layout == "column-major":
        x = np.asfortranarray(x)
    elif layout == "strided":
        x = np.repeat(x, 2, axis=1)[::-1, ::2]
    z = _draw_centred(draw, rng, x, PRODUCT_DTYPES[x.dtype.str[1:]])
    return z.T if draw(st.booleans()) else z


@st.composite
def sparse_matrices(draw):
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    x = _draw_values(draw, rng)
    density = draw(st.sampled_from([0.01, 0.3]))
    x = sp.csr_array(x * (rng.random(x.shape) < density))
    z = _draw_centred(draw, rng, x, np.float64)
    return z._replace(shift=0 * z.shift) if draw(st.booleans()) else z


def written_out(z):
    """z as a dense float64 array."""
    if z.sparse:
        x = z.x.toarray()
        values = np.where(x != 0, x - z.shift, 0) * z.scale
    else:
        x = z.x if z.fill is None else np.where(np.isnan(z.x), z.fill, z.x)
        values = (x - z.shift) * z.scale
    if z.roots is not None:
        values *= z.roots[:, None]
    return values.T if z.transposed else values


def moments_of(z):
    """Each column's sum of z * roots, and of z ** 2. Transposed, its rows have no roots."""
    values = written_out(z)
    weighted_twice = z if z.roots is None or z.transposed else z._replace(roots=z.roots**2)
    return np.array([written_out(weighted_twice).sum(axis=0), (values**2).sum(axis=0)])


def assert_close(result, expected, z):
    """They agree to the precision of z's products."""
    size = max(abs(expected).max(), abs(written_out(z)).max())
    assert result.shape == expected.shape
    assert abs(result - expected).max() <= TOLERANCES[z.dtype] * size
