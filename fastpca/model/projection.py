"""From rows to scores, and back."""

from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from fastpca_kernels.centred import Centred

from ..backends import Backend
from ..blocks import Array, Block, result_dtype, stack
from .model import Model

# Deviations: subtracting such a mean after a float64 product still keeps the contract's floor.
FAR = {"float32": 1e8, "float64": 50}
MANY_ROWS = 256  # with more, it pays to move centring from the rows to the axes
NEAR_ORIGIN = 2  # deviations: subtracting such a mean after the product loses nothing


def centred(model: Model, block: Block, dtype: DTypeLike) -> Centred:
    """The block as the fit saw its rows. Implicit zeros cannot shift, so a sparse one does not."""
    mean = model.require_mean()
    shift = np.zeros(len(mean)) if block.sparse else mean
    return Centred(
        block.values, shift, scale=model.multiplier, roots=None, dtype=dtype, fill=block.fill
    )


def project(model: Model, block: Block, backend: Backend, whiten: bool) -> Array:
    """The block's scores."""
    dtype = result_dtype(block.dtype)
    if (shift := shift_for_copies(model, block)) is not None:
        near = about(model, shift)
        parts = block.shifted_parts(shift, backend.memory_limit)
        return stack(project(near, part, backend, whiten).astype(dtype) for part in parts)
    axes = _axes(model, whiten, len(block))
    if block.sparse or (len(block) > MANY_ROWS and model.mean_distances.max() <= NEAR_ORIGIN):
        z = Centred.plain(block.values, dtype)._replace(fill=block.fill)
        if block.sparse:
            z = z._replace(shift=_far_means(model, dtype))
        return _product(block, backend, z, *_folded(model, axes, z.shift))
    offset = np.zeros(axes.shape[1])
    if model.mean_remainder is not None:
        offset = -np.einsum("i,ij->j", model.mean_remainder * model.multiplier, axes)
    return _product(block, backend, centred(model, block, dtype), axes, offset)


def project_transposed(
    model: Model, columns: Block, backend: Backend, whiten: bool
) -> np.ndarray | None:
    """The scores of a sparse block's columns. None if they have gaps, or need centring first."""
    dtype = result_dtype(columns.dtype)
    shift = _far_means(model, dtype)
    if shift.any() or not len(model.components):
        return None
    axes, offset = _folded(model, _axes(model, whiten, columns.shape[1]), shift)
    with np.errstate(all="ignore"):
        scores = backend.project(Centred.plain(columns.values, dtype).T, axes, offset, dtype)
    return scores if np.isfinite(scores[:, 0]).all() else None


def _axes(model: Model, whiten: bool, rows: int) -> np.ndarray:
    """As columns. For many rows they are in C order, for which BLAS has a quicker kernel."""
    axes = model.components.T
    if whiten:
        axes = axes * whitening(model)
    return np.ascontiguousarray(axes) if rows > MANY_ROWS else axes


def _folded(model: Model, axes: np.ndarray, shift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The matrix and the offset for rows that are not scaled, and have had only this shift."""
    if model.scale is not None:
        axes = axes * model.multiplier[:, None]
    return axes, -np.einsum("i,ij->j", mean_beyond(model, shift), axes)


def whitening(model: Model) -> np.ndarray:
    """What each score is multiplied by to have unit variance, or 0 for a null one."""
    return np.divide(1, model.deviations, out=np.zeros(len(model.null)), where=~model.null)


def affine(model: Model, whiten: bool) -> tuple[np.ndarray, np.ndarray]:
    """The matrix and the offset that take rows to their scores."""
    matrix = np.multiply(model.components.T, model.multiplier[:, None], order="C")
    if whiten:
        matrix *= whitening(model)
    return matrix, -model.require_mean() @ matrix


def shift_for_copies(model: Model, block: Block) -> np.ndarray | None:
    """What must be subtracted from copies of the block, because kernels would lose its digits."""
    mean = model.require_mean()
    shift = _far_means(model, result_dtype(block.dtype)) if block.sparse else mean
    needs_copies = block.rounds_before(shift) or (block.sparse and block.lacks_values(shift != 0))
    return shift if needs_copies else None


def _far_means(model: Model, dtype: np.dtype) -> np.ndarray:
    """And 0 for the columns whose mean can be subtracted after the product."""
    return np.where(model.mean_distances > FAR[dtype.name], model.require_mean(), 0.0)


def mean_beyond(model: Model, shift: np.ndarray) -> np.ndarray:
    beyond = model.require_mean() - shift
    return beyond if model.mean_remainder is None else beyond + model.mean_remainder


def about(model: Model, shift: np.ndarray) -> Model:
    """The model of rows that have had the shift subtracted."""
    mean = mean_beyond(model, shift)
    # What is left of a constant column's mean needs no second shift.
    left = np.where(shift, abs(mean) * model.multiplier, 0.0)
    deviations = np.maximum(model.column_deviations, left)
    return replace(model, mean=mean, mean_remainder=None, column_deviations=deviations)


def reconstruction_matrix(model: Model, whiten: bool) -> np.ndarray:
    """It takes scores to centred rows."""
    axes = model.components
    if whiten:
        axes = axes * model.deviations[:, None]
    return axes if model.scale is None else axes * model.scale


def reconstruct(model: Model, scores: Block, backend: Backend, whiten: bool) -> Array:
    """The rows that a block of scores stands for."""
    axes = reconstruction_matrix(model, whiten)
    z = Centred.plain(scores.values, result_dtype(scores.dtype))
    # A copy, because Numba would compile its kernel again for a read-only array.
    return _product(scores, backend, z, axes, offset=model.require_mean().copy())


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
