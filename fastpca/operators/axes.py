"""The principal axes of wide data, from the images under A' of the eigenvectors of AA'."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np

from fastpca_kernels.threads import run, split

from .._utils.spans import spans
from ..backends import Backend
from ..backends.blas import blas_threads
from ..blocks import Array, on_device, to_host

MANY_AXES = 64  # with more, their products with each other cost more than probing those
PROBES = 16
NEARLY_ORTHOGONAL = 1.5  # cosines that sum to less make one round of Cholesky QR exact
LARGEST_ROUNDING = 1e-3  # of the cosines, as a round magnifies it: the next one can remove so much
ROUNDS = 3  # the images of null vectors are only rounding, and usually take two
PART_VALUES = 1 << 18  # fewer are not worth waking a thread for
PART_COLUMNS = 2  # for each axis, at least, so that the threads' own sums take little memory
SLAB_COLUMNS = 2048  # at a time, so that they stay in cache and float32 rounds no long sum
BAND = 128  # rows of a triangle that are multiplied at a time, so that most of its zeros are not


def orthonormalised(backend: Backend, images: Array, cosine: float) -> Array:
    """Each is made orthogonal to those before it, which is where A' has magnified its error.

    Many images are only normalised, if their cosines are already within the one that is given.
    They may be overwritten.
    """
    if on_device(images):
        step = _cholesky_step(to_host(images @ images.T), images.dtype)
        if step is not None and step.is_exact:
            return backend.xp.asarray(step.triangle) @ images
    elif _orthonormalise_in_place(_Slabs(images, backend.n_threads), cosine):
        return images
    orthonormal, _ = backend.xp.linalg.qr(images.T)
    return orthonormal.T


class _Slabs:
    """The images, a few columns at a time, of which each thread takes its own."""

    def __init__(self, images: np.ndarray, n_threads: int) -> None:
        self.count, columns = images.shape
        self.dtype = images.dtype
        most = min(images.size // PART_VALUES, columns // (PART_COLUMNS * self.count))
        self.parts = [images[:, slice(*span)] for span in split(columns, min(n_threads, most))]

    def sum(self, term: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """In float64."""
        totals = [np.zeros(1)] * len(self.parts)

        def add(part: int, slab: np.ndarray) -> None:
            totals[part] = totals[part] + term(slab)

        self._visit(add)
        return np.sum(totals, axis=0)

    def change(self, function: Callable[[np.ndarray], None]) -> None:
        self._visit(lambda _, slab: function(slab))

    def _visit(self, function: Callable[[int, np.ndarray], None]) -> None:
        def visit_part(index: int) -> None:
            part = self.parts[index]
            for span in spans(part.shape[1], SLAB_COLUMNS):
                function(index, part[:, span])

        workers = len(self.parts)
        with blas_threads(1) if workers > 1 else nullcontext():
            run(visit_part, range(workers), workers)


def _orthonormalise_in_place(slabs: _Slabs, cosine: float) -> bool:
    """False if they are too nearly dependent for that."""
    for _ in range(ROUNDS):
        if slabs.count > MANY_AXES:
            squares = slabs.sum(lambda slab: np.einsum("ij,ij->i", slab, slab))
            if squares.all() and _largest_cosines(slabs, squares) <= cosine:
                slabs.change(partial(_scale, (squares**-0.5).astype(slabs.dtype)))
                return True
        step = _cholesky_step(slabs.sum(lambda slab: slab @ slab.T), slabs.dtype)
        if step is None:
            return False
        slabs.change(partial(_combine, step.triangle.astype(slabs.dtype)))
        if step.is_exact:
            return True
    return False


def _largest_cosines(slabs: _Slabs, squares: np.ndarray) -> float:
    """The largest norm of one image's cosines with the others, estimated with random probes.

    It is also taken with each cosine times the ratio of the two values, as in a residual.
    """
    probes = np.random.default_rng(0).standard_normal((slabs.count, PROBES)) / math.sqrt(PROBES)
    probes = np.hstack([probes, probes * squares[:, None]])
    lengths = np.sqrt(squares)[:, None]
    weights = (probes / lengths).astype(slabs.dtype)
    errors = slabs.sum(lambda slab: slab @ (slab.T @ weights)) / lengths - probes
    errors[:, PROBES:] /= squares[:, None]
    return np.linalg.norm(errors.reshape(-1, PROBES), axis=1).max()


class _Step(NamedTuple):
    """A round of Cholesky QR."""

    triangle: np.ndarray  # a lower one, by which to multiply the vectors
    is_exact: bool  # or they need another round


def _cholesky_step(gram: np.ndarray, dtype: np.dtype) -> _Step | None:
    """None if one of the vectors adds no more than rounding to those before it."""
    lengths = np.sqrt(gram.diagonal())
    if not lengths.all():
        return None
    cosines = gram / lengths / lengths[:, None]
    is_exact = bool(abs(cosines).sum(axis=0).max() < NEARLY_ORTHOGONAL)
    try:
        inverse = _inverse_cholesky(cosines)
    except np.linalg.LinAlgError:
        return None
    if not abs(inverse).max() ** 2 * np.finfo(dtype).eps < LARGEST_ROUNDING:
        return None
    return _Step(inverse / lengths, is_exact)


def _inverse_cholesky(matrix: np.ndarray) -> np.ndarray:
    if len(matrix) <= MANY_AXES:  # importing SciPy's LAPACK would take longer than a small fit
        return np.linalg.inv(np.linalg.cholesky(matrix))
    from scipy.linalg import cholesky
    from scipy.linalg.lapack import dtrtri

    with blas_threads(1):  # SciPy has a BLAS of its own, whose threads would spin against NumPy's
        factor = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        inverse, _ = dtrtri(factor, lower=True, overwrite_c=True)
    return inverse


def _scale(factors: np.ndarray, slab: np.ndarray) -> None:
    slab *= factors[:, None]


def _combine(triangle: np.ndarray, slab: np.ndarray) -> None:
    """slab = triangle @ slab, for a lower triangle."""
    for band in reversed(list(spans(len(slab), BAND))):
        combined = np.empty_like(slab[band])  # in the same memory order
        np.matmul(triangle[band, : band.stop], slab[: band.stop], out=combined)
        slab[band] = combined
