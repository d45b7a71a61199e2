"""The left singular vectors: the scores of an uncentred fit, made orthonormal."""

from dataclasses import replace
from functools import partial

import numpy as np

from fastpca_kernels.centred import Centred

from .._utils.spans import spans
from ..accuracy import Contract
from ..accuracy.rounding import FLOAT64_SUMS
from ..backends import Backend
from ..blocks import Array, DenseBlock, as_array, namespace, to_host
from ..model import Model
from ..model.projection import project
from ..operators.axes import NEARLY_ORTHOGONAL
from ..operators.rows import SCORE_SLABS
from ..planning import Settings, dispatch, map_blocks
from ..solvers.basis import MAX_ROUNDS
from ..sources import InMemory, Source

LEAST_PIVOT = 1e-4  # a unit column with less outside the earlier ones is mostly float32's rounding


def left_vectors(source: Source, model: Model, settings: Settings) -> Array:
    """As columns, in the result's dtype, on the side of the bus where the data is."""
    # A direction that only storage rounding explains still has a left vector of its own.
    floor = Contract.of(model.components.dtype, settings.tol).floor
    is_negligible = model.deviations <= floor * model.deviations[0]
    model = replace(model, null=model.null & is_negligible)
    whitened = partial(project, model, whiten=True)
    scores = as_array(map_blocks(whitened, source, len(model.components), settings), "U")
    if namespace(scores) is np:
        scores = np.require(scores, requirements="W")  # some libraries' arrays are immutable
    job = partial(_orthonormalise, scores, settings)
    dispatch(job, InMemory(DenseBlock(scores)), settings)
    return scores


def _orthonormalise(vectors: Array, settings: Settings, source: Source, backend: Backend) -> None:
    """Cholesky QR in place. A column that adds nothing to the earlier ones becomes a random one."""
    rng = settings.rng()
    count = vectors.shape[1]
    for _ in range(MAX_ROUNDS):
        gram = to_host(backend.scatter(_reached(vectors, backend))[0])
        norms = np.sqrt(gram.diagonal()).clip(np.finfo(float).tiny)
        cosines = gram / norms / norms[:, None]
        is_last = norms.min() > LEAST_PIVOT and abs(cosines).sum(axis=0).max() < NEARLY_ORTHOGONAL
        ridge = 0.0 if is_last else count * FLOAT64_SUMS
        factor = np.linalg.cholesky(cosines + ridge * np.eye(count))
        lost = np.flatnonzero(factor.diagonal() < LEAST_PIVOT)
        if len(lost):
            _randomise(vectors, lost, rng, backend)
            continue
        _multiply(vectors, (np.linalg.inv(factor) / norms).T, backend)
        if is_last:
            return
    raise np.linalg.LinAlgError("Could not find an orthonormal basis.")


def _reached(vectors: Array, backend: Backend) -> Centred:
    return Centred.plain(backend.reach(DenseBlock(vectors)).values, np.float64)


def _randomise(
    vectors: Array, columns: np.ndarray, rng: np.random.Generator, backend: Backend
) -> None:
    xp = namespace(vectors)
    for span in spans(len(vectors), backend.slab_rows(len(columns))):
        values = rng.standard_normal((span.stop - span.start, len(columns)))
        vectors[span, xp.asarray(columns)] = xp.asarray(values)


def _multiply(vectors: Array, matrix: np.ndarray, backend: Backend) -> None:
    """vectors @= matrix."""
    xp = namespace(vectors)
    offset = np.zeros(len(matrix))
    for span in spans(len(vectors), SCORE_SLABS * backend.slab_rows(len(matrix))):
        product = backend.project(_reached(vectors[span], backend), matrix, offset, vectors.dtype)
        vectors[span] = xp.asarray(product)
