"""A model read as probabilistic PCA (Tipping and Bishop, 1999), in the data's own units."""

import numpy as np

from fastpca_kernels.centred import Centred

from .backends import Array, Backend, spans, to_host
from .model import Model
from .operators.operator import Piece
from .sources import Block, result_dtype

# A squared distance found by subtraction must be this accurate, by the item size of the results.
TOLERANCE = {4: 1e-4, 8: 1e-9}
NARROW_REST = 0.05  # with less variance left over, float32 subtraction misses that for many rows
CHUNK_SLABS = (
    64  # enough rows at once to occupy the threads, and few enough to bound scratch memory
)


def _variances(model: Model) -> tuple[np.ndarray, np.ndarray, float]:
    """Axes in float64, the variance along each, and the variance in every other direction."""
    noise = model.noise_deviation**2
    return (
        model.components.astype(np.float64),
        np.maximum(np.where(model.null, 0, model.deviations**2), noise),
        noise,
    )


def covariance(model: Model, inverse: bool = False) -> np.ndarray:
    """The covariance or its inverse, which is the pseudo-inverse where there is no noise."""
    axes, variances, noise = _variances(model)
    scale = np.ones(axes.shape[1]) if model.scale is None else model.scale
    if inverse:
        variances = np.divide(1, variances, out=np.zeros_like(variances), where=variances > 0)
        noise, scale = noise and 1 / noise, 1 / scale
    matrix = (axes.T * (variances - noise)) @ axes
    matrix.flat[:: len(matrix) + 1] += noise
    if model.scale is not None:
        matrix *= scale * scale[:, None]
    return matrix.astype(model.components.dtype, copy=False)


def scores_and_errors(model: Model, block: Block, backend: Backend) -> tuple[Array, Array]:
    """Each row's scores and its squared distance from their span, in float64."""
    xp, (k, d) = backend.xp, model.components.shape
    axes, dtype = model.components.astype(np.float64), result_dtype(block.values.dtype)
    z = model.centred(block, np.float64)
    offset, n = (model.mean - z.shift) * z.scale, z.shape[0]
    step = backend.slab_rows(d)
    with np.errstate(all="ignore"):
        if 0 < k < n / 4:  # with fewer rows, checking the axes costs more than subtraction saves
            rest = 1 - model.variance_ratios.sum()
            narrow = rest > NARROW_REST and 1e-12 < model.total_deviation < 1e12
            fast = z._replace(dtype=dtype) if narrow and not z.sparse else z
            scores, errors, sizes = _by_subtraction(fast, offset, axes, backend)
            skew = abs(axes @ axes.T - np.eye(k)).sum(axis=1).max()
            doubt = float(skew + 8 * np.finfo(fast.dtype).eps) * sizes * (k < d)
            tolerance = TOLERANCE[min(dtype.itemsize, model.components.itemsize)]
            settled = to_host((errors * tolerance >= doubt) & xp.isfinite(errors))
        else:
            scores, errors, settled = xp.empty((n, k)), xp.empty(n), np.zeros(n, bool)
        axes = xp.asarray(axes)
        for span in spans(n, step):
            if not settled[span].all():
                rows = Piece(backend, z.rows(span), offset).dense()
                scores[span] = rows @ axes.T
                rows -= scores[span] @ axes
                errors[span] = backend.row_squares(rows)
    if not xp.isfinite(errors).all():
        block.require_finite()
    return scores, errors if k < d else xp.zeros(n)


def _by_subtraction(
    z: Centred, offset: np.ndarray, axes: np.ndarray, backend: Backend
) -> tuple[Array, Array, Array]:
    """Scores of z - offset, what they leave of each row's squares, and the terms' size."""
    xp = backend.xp
    scores = xp.asarray(backend.project(z, axes.T, -axes @ offset, np.float64))
    if len(axes) == z.shape[1]:
        sizes = backend.row_squares(scores)
        return scores, 0 * sizes, sizes
    sizes = xp.empty(z.shape[0])
    width = z.x.nnz // z.shape[0] if z.sparse else z.shape[1]
    for span in spans(len(sizes), CHUNK_SLABS * backend.slab_rows(width + 8)):
        sizes[span] = _row_squares(z.rows(span), backend)
    sizes += float(offset @ offset)
    errors = sizes - backend.row_squares(scores)
    if z.sparse:
        errors -= 2 * xp.asarray(backend.project(z, offset[:, None], np.zeros(1), np.float64))[:, 0]
    return scores, errors, sizes


def _row_squares(z: Centred, backend: Backend) -> Array:
    if not z.sparse:
        return backend.xp.asarray(backend.moments(z.T)[1])
    x = type(z.x)((z.x.data.astype(np.float64) ** 2, z.x.indices, z.x.indptr), z.x.shape)
    squares, ones = z._replace(x=x, scale=z.scale**2), np.ones((z.shape[1], 1))
    return backend.xp.asarray(backend.project(squares, ones, np.zeros(1), np.float64))[:, 0]


def log_likelihood(model: Model, block: Block, backend: Backend) -> Array:
    """Of each row, as a column. A model with a direction of no variance has no density: -inf."""
    (axes, variances, noise), xp = _variances(model), backend.xp
    (k, d), (scores, errors) = axes.shape, scores_and_errors(model, block, backend)
    dtype = result_dtype(block.values.dtype)
    if not variances.all() or (k < d and not noise):
        return xp.full((len(scores), 1), -np.inf, dtype)
    log_volume = (
        d * np.log(2 * np.pi) + np.log(variances).sum() + ((d - k) * np.log(noise) if k < d else 0)
    )
    log_volume += 0 if model.scale is None else 2 * np.log(model.scale).sum()
    scores *= scores
    distances = scores @ xp.asarray(1 / variances) + (errors / noise if k < d else 0)
    return (-(distances + log_volume) / 2).astype(dtype)[:, None]
