"""Orthonormal bases, whose vectors are rows."""

from typing import NamedTuple

import numpy as np

from ..backends import Backend
from ..blocks import Array, to_host
from .request import Request

WELL_CONDITIONED = 1e-2  # one round then leaves vectors orthogonal to about 1e-14
LOST = 1e-13  # a direction this far below the strongest of a Gram matrix is only rounding
TINY = 1e-40  # keeps a block of zeros from being divided by zero
MAX_ROUNDS = 20  # two or three are usual


def squared_norms(vectors: Array) -> Array:
    return (vectors * vectors).sum(axis=1)


def norms(vectors: Array) -> np.ndarray:
    """On the host."""
    return np.sqrt(to_host(squared_norms(vectors)))


def residual_norms(
    backend: Backend, values: np.ndarray, vectors: Array, images: Array
) -> np.ndarray:
    return norms(images - backend.xp.asarray(values)[:, None] * vectors)


def orthonormal(backend: Backend, block: Array, request: Request) -> Array:
    """A basis of block's span."""
    vectors, _ = extend(backend, block[:0], block, request)
    return vectors


def extend(backend: Backend, basis: Array, block: Array, request: Request) -> tuple[Array, Array]:
    """Orthonormal vectors that add block's span to basis, and basis @ block.T.

    Where block adds too little, random directions stand in, as far as the space allows.
    """
    known, size = basis.shape
    wanted = min(len(block), size - known)
    block, coefficients = _project_out(backend, basis, block)
    if not wanted:
        return block[:0], coefficients
    overlap = coefficients
    for attempt in range(MAX_ROUNDS):
        block, strengths = _normalised(backend, block, overlap, wanted)
        if strengths[0] > WELL_CONDITIONED:
            return block, coefficients
        lost = int(np.count_nonzero(strengths < LOST))
        if lost and attempt > 0:  # a weak direction gets one more round to show itself
            block[:lost] = request.random(backend.xp, lost, size)
        block, overlap = _project_out(backend, basis, block)
    raise np.linalg.LinAlgError("Could not find an orthonormal basis.")


def _project_out(backend: Backend, basis: Array, block: Array) -> tuple[Array, Array]:
    if not len(basis):
        return block, backend.xp.zeros((0, len(block)))
    overlap = backend.matmul(basis, block.T)
    return block - backend.matmul(basis.T, overlap).T, overlap


def _normalised(
    backend: Backend, block: Array, overlap: Array, count: int
) -> tuple[Array, np.ndarray]:
    """The `count` strongest directions of block, weakest first, and their strengths.

    A strength is a squared length, relative to those that the vectors had with their overlap.
    """
    gram, taken_out = backend.download(block @ block.T, squared_norms(overlap.T))
    lengths = np.sqrt(gram.diagonal() + taken_out)
    lengths[lengths == 0] = 1
    strengths, directions = np.linalg.eigh(gram / lengths / lengths[:, None])
    strengths = strengths[-count:]
    floor = max(LOST * strengths[-1], TINY)
    combinations = (directions[:, -count:] / np.sqrt(np.maximum(strengths, floor))).T / lengths
    return backend.xp.asarray(combinations) @ block, strengths


class RitzPairs(NamedTuple):
    values: np.ndarray
    vectors: Array
    images: Array  # of the vectors, under the operator
    residuals: np.ndarray


def rayleigh_ritz(backend: Backend, basis: Array, images: Array) -> RitzPairs:
    """The best eigenpairs within a basis, largest first."""
    projection = to_host(basis @ images.T)
    values, coordinates = np.linalg.eigh((projection + projection.T) / 2)
    values = values[::-1].copy()
    coordinates = backend.xp.asarray(coordinates.T[::-1].copy())
    vectors = coordinates @ basis
    images = coordinates @ images
    return RitzPairs(values, vectors, images, residual_norms(backend, values, vectors, images))
