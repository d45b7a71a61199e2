"""From rows to scores, and back."""

import numpy as np
from numpy.typing import DTypeLike

from fastpca_kernels.centred import Centred

from ..backends import Backend
from ..blocks import Array, Block, result_dtype
from .model import Model

MANY_ROWS = 256  # with more, it pays to move centring from the rows to the axes
NEAR_ORIGIN = 2  # deviations: subtracting such a mean after the product loses nothing


def centred(model: Model, block: Block, dtype: DTypeLike) -> Centred:
    """The block as the fit saw its rows. Implicit zeros cannot shift, so a sparse one does not."""
    mean = model.require_mean()
    shift = np.zeros(len(mean)) if block.sparse else mean
    return Centred(block.values, shift, scale=model.multiplier, roots=None, dtype=dtype)


def project(model: Model, block: Block, backend: Backend, whiten: bool) -> Array:
    """The block's scores."""
    dtype = result_dtype(block.dtype)
    axes = model.components.T
    if whiten:
        axes = axes * np.divide(1, model.deviations, out=np.zeros(axes.shape[1]), where=~model.null)
    if block.sparse or (len(block) > MANY_ROWS and _is_near_origin(model)):
        if model.scale is not None:
            axes = axes * model.multiplier[:, None]
        offset = -np.einsum("i,ij->j", model.require_mean(), axes)
        return _product(block, backend, Centred.plain(block.values, dtype), axes, offset)
    return _product(block, backend, centred(model, block, dtype), axes, np.zeros(axes.shape[1]))


def reconstruct(model: Model, scores: Block, backend: Backend, whiten: bool) -> Array:
    """The rows that a block of scores stands for."""
    axes = model.components
    if whiten:
        axes = axes * model.deviations[:, None]
    if model.scale is not None:
        axes = axes * model.scale
    z = Centred.plain(scores.values, result_dtype(scores.dtype))
    # A copy, because Numba would compile its kernel again for a read-only array.
    return _product(scores, backend, z, axes, offset=model.require_mean().copy())


def _is_near_origin(model: Model) -> bool:
    distances = abs(model.require_mean()) * model.multiplier
    return bool(np.all(distances <= NEAR_ORIGIN * model.column_deviations))


def _product(
    block: Block, backend: Backend, z: Centred, v: np.ndarray, offset: np.ndarray
) -> Array:
    """z @ v + offset, where z is a view of block. NaN and infinity raise."""
    if not v.size:
        block.require_finite()
        return np.full((len(block), len(offset)), offset, z.dtype)
    with np.errstate(all="ignore"):
        out = backend.project(z, v, offset, z.dtype)
        # A NaN or infinity in a row reaches all of its results, so the first one shows it.
        if not np.isfinite(out[:, 0]).all():
            block.require_finite()
            out = backend.project(z._replace(dtype=np.float64), v, offset, z.dtype)  # it overflowed
    return out
