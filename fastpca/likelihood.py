"""A model read as probabilistic PCA (Tipping and Bishop, 1999), in the data's own units."""

import numpy as np

from .backends import Array, Backend, spans
from .model import Model
from .operators.operator import Piece
from .sources import Block, result_dtype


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
    return (matrix * scale * scale[:, None]).astype(model.components.dtype)


def scores_and_errors(model: Model, block: Block, backend: Backend) -> Array:
    """Each row's scores in float64, and in a last column its squared distance from their span."""
    xp, z = backend.xp, model.centred(block, np.float64)
    axes = xp.asarray(model.components, np.float64)
    out = xp.empty((z.shape[0], len(axes) + 1))
    piece, step = Piece(backend, z, (model.mean - z.shift) * z.scale), backend.slab_rows(z.shape[1])
    with np.errstate(all="ignore"):
        for span, part in zip(spans(len(out), step), piece.split(step), strict=True):
            rows = part.dense()
            out[span, :-1] = scores = rows @ axes.T
            rows -= scores @ axes
            out[span, -1] = backend.row_squares(rows)
    if not xp.isfinite(out[:, -1]).all():
        block.require_finite()
    return out


def log_likelihood(model: Model, block: Block, backend: Backend) -> Array:
    """Of each row, as a column. A model with a direction of no variance has no density: -inf."""
    (axes, variances, noise), xp = _variances(model), backend.xp
    (k, d), parts = axes.shape, scores_and_errors(model, block, backend)
    dtype = result_dtype(block.values.dtype)
    if not variances.all() or (k < d and not noise):
        return xp.full((len(parts), 1), -np.inf, dtype)
    log_volume = (
        d * np.log(2 * np.pi) + np.log(variances).sum() + ((d - k) * np.log(noise) if k < d else 0)
    )
    log_volume += 0 if model.scale is None else 2 * np.log(model.scale).sum()
    parts[:, :-1] **= 2
    distances = parts @ xp.asarray(np.append(1 / variances, 1 / noise if k < d else 0))
    return (-(distances + log_volume) / 2).astype(dtype)[:, None]
