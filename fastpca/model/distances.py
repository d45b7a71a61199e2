"""How far rows lie from the span of a model's components."""

import numpy as np

from fastpca_kernels.centred import Centred

from .._utils.spans import spans
from ..accuracy.distances import float32_may_do, subtraction_sufficed
from ..backends import Backend
from ..blocks import Array, Block, result_dtype, stack, to_host
from ..moments import CentredRows
from .model import Model
from .projection import about, centred, mean_beyond, shift_for_copies

ROWS_PER_AXIS = 4  # with fewer, checking the axes costs more than subtraction saves
CHUNK_SLABS = 64  # enough rows at once to occupy the threads, and few enough to bound scratch
ROW_SCRATCH = 8  # float64 values that summing a row's squares holds for it


def scores_and_errors(model: Model, block: Block, backend: Backend) -> tuple[Array, Array]:
    """Each row's scores and its squared distance from their span, in float64.

    Distances come from subtracting the scores' squares from the row's. Rows in which that
    cancels too much are done again from their residuals.
    """
    xp = backend.xp
    n = len(block)
    k, d = model.components.shape
    if (shift := shift_for_copies(model, block)) is not None:
        near = about(model, shift)
        parts = block.shifted_parts(shift, backend.memory_limit)
        results = [scores_and_errors(near, part, backend) for part in parts]
        return stack(scores for scores, _ in results), stack(errors for _, errors in results)
    z = centred(model, block, np.float64)
    rows = CentredRows(backend, z, offset=mean_beyond(model, z.shift) * z.scale)
    axes = model.components.astype(np.float64)
    with np.errstate(all="ignore"):
        if 0 < k < n / ROWS_PER_AXIS:
            scores, errors, settled = _by_subtraction(model, rows, axes)
        else:
            scores = xp.empty((n, k))
            errors = xp.empty(n)
            settled = np.zeros(n, bool)
        axes = xp.asarray(axes)
        unsettled = np.flatnonzero(~settled)
        for span in spans(len(unsettled), backend.slab_rows(d)):
            places = unsettled[span]
            is_run = places[-1] - places[0] < len(places)  # which needs no copy
            x = z.x[places[0] : places[-1] + 1] if is_run else z.x[block.xp.asarray(places)]
            residuals = rows._replace(z=z._replace(x=x)).dense()
            redone = residuals @ axes.T
            residuals -= redone @ axes
            scores[xp.asarray(places)] = redone
            errors[xp.asarray(places)] = backend.row_squares(residuals)
    if not xp.isfinite(errors).all():
        block.require_finite()
    return scores, (errors if k < d else xp.zeros(n))


def _by_subtraction(
    model: Model, rows: CentredRows, axes: np.ndarray
) -> tuple[Array, Array, np.ndarray]:
    """Scores, what they leave of each row's squares, and for which rows that is accurate."""
    backend, z, offset = rows
    xp = backend.xp
    dtype = result_dtype(z.x.dtype)
    is_read_in_place = backend.shifts_for_free and not z.sparse
    if is_read_in_place and float32_may_do(1 - model.variance_ratios.sum(), model.total_deviation):
        z = z._replace(dtype=dtype)
    if len(axes) == z.shape[1]:
        scores = xp.asarray(backend.project(z, axes.T, -axes @ offset, np.float64))
        errors = 0 * backend.row_squares(scores)  # NaN where the scores are not finite
        return scores, errors, to_host(xp.isfinite(errors))
    scores, sizes = _scores_and_squares(z, axes, -axes @ offset, backend)
    sizes += float(offset @ offset)
    errors = sizes - backend.row_squares(scores)
    if z.sparse:
        errors -= 2 * _times_vector(z, offset, backend)
    narrower = min(dtype, model.components.dtype, key=lambda kind: kind.itemsize)
    return scores, errors, to_host(subtraction_sufficed(errors, sizes, axes, z.dtype, narrower))


def _scores_and_squares(
    z: Centred, axes: np.ndarray, offset: np.ndarray, backend: Backend
) -> tuple[Array, Array]:
    """A backend that has to write z out does so once for both."""
    if z.sparse or backend.shifts_for_free:
        scores = backend.xp.asarray(backend.project(z, axes.T, offset, np.float64))
        return scores, _row_squares(z, backend)
    columns = np.ascontiguousarray(axes.T)
    scores = np.empty((z.shape[0], len(axes)))
    squares = np.empty(len(scores))
    for span, slab in backend.slabs(z):
        np.matmul(slab, columns, out=scores[span])
        squares[span] = backend.row_squares(slab)
    if offset.any():
        scores += offset
    return scores, squares


def _row_squares(z: Centred, backend: Backend) -> Array:
    n, d = z.shape
    squares = backend.xp.empty(n)
    stored_in_a_row = z.x.nnz // n if z.sparse else d
    for span in spans(n, CHUNK_SLABS * backend.slab_rows(stored_in_a_row + ROW_SCRATCH)):
        part = z.rows(span)
        if z.sparse:
            x = part.x
            squared = type(x)((x.data.astype(np.float64) ** 2, x.indices, x.indptr), x.shape)
            part = part._replace(x=squared, scale=z.scale**2)
            squares[span] = _times_vector(part, np.ones(d), backend)
        else:
            _, of_rows = backend.moments(part.T)
            squares[span] = backend.xp.asarray(of_rows)
    return squares


def _times_vector(z: Centred, vector: np.ndarray, backend: Backend) -> Array:
    return backend.xp.asarray(backend.project(z, vector[:, None], np.zeros(1), np.float64))[:, 0]
