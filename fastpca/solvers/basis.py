"""Orthonormal bases, whose vectors are rows."""

import numpy as np

from ..backends import Array, Backend, to_host
from .problem import Request

WELL_CONDITIONED = 1e-2  # one round then leaves vectors orthogonal to about 1e-14
LOST = 1e-13  # a direction this far below the strongest of a Gram matrix is only rounding


def norms(vectors: Array) -> np.ndarray:
    return np.sqrt(to_host((vectors * vectors).sum(axis=1)))


def extend(
    backend: Backend, basis: Array, block: Array, request: Request
) -> tuple[Array, np.ndarray]:
    """Orthonormal vectors that add block's span to basis, and basis @ block.T on the host.

    Where block adds too little, random directions stand in, as far as the space allows.
    """
    xp, (known, size) = backend.xp, basis.shape
    wanted, coefficients = min(len(block), size - known), None
    for attempt in range(20):
        overlap = np.zeros((0, len(block)))
        if known:
            shadow = backend.matmul(basis, block.T)
            block, overlap = block - backend.matmul(basis.T, shadow).T, to_host(shadow)
        coefficients = overlap if coefficients is None else coefficients
        if not wanted:
            return block[:0], coefficients
        gram = to_host(block @ block.T)
        lengths = np.sqrt(gram.diagonal() + (overlap * overlap).sum(axis=0))
        lengths[lengths == 0] = 1
        strengths, mixes = np.linalg.eigh(gram / lengths / lengths[:, None])
        strengths, mixes = strengths[-wanted:], mixes[:, -wanted:]
        floor = max(LOST * strengths[-1], 1e-40)
        block = xp.asarray((mixes / np.sqrt(np.maximum(strengths, floor))).T / lengths) @ block
        if strengths[0] > WELL_CONDITIONED:
            return block, coefficients
        if lost := attempt and int((strengths < LOST).sum()):
            block[:lost] = request.random(xp, lost, size)
    raise np.linalg.LinAlgError("Could not find an orthonormal basis.")


def rayleigh_ritz(
    backend: Backend, basis: Array, images: Array
) -> tuple[np.ndarray, Array, Array, np.ndarray]:
    """The best eigenpairs within a basis: values, vectors, their images and their residuals."""
    small = to_host(basis @ images.T)
    values, mixes = np.linalg.eigh((small + small.T) / 2)
    values, mixes = values[::-1].copy(), backend.xp.asarray(mixes.T[::-1].copy())
    vectors, images = mixes @ basis, mixes @ images
    return values, vectors, images, norms(images - backend.xp.asarray(values)[:, None] * vectors)
