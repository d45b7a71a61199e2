"""Matrices, their float64 variances and the peers' last times, kept in the user's cache folder."""

import inspect
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import scipy.sparse as sp

from . import truth
from .workloads import Matrix, Workload

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fastpca-bench")


def _folder(workload: Workload) -> Path:
    """Named after the generator's arguments and source, so that a change makes a new matrix."""
    make = partial(workload.make)
    recipe = repr((inspect.getsource(make.func), make.args, make.keywords))
    return CACHE / f"{make.func.__name__}-{joblib.hash(recipe)[:12]}"


def _cached(path: Path, compute: Callable[[], Any]) -> Any:
    """What `compute` returns, with its arrays mapped from the file."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{os.getpid()}")
        joblib.dump(compute(), unfinished)
        unfinished.replace(path)
    return joblib.load(path, mmap_mode="r")


def _in_memory(array: np.ndarray) -> np.ndarray:
    # scranpy knows a dtype by identity, which pickling loses and a view by name restores.
    return np.array(array).view(array.dtype.name)


def mapped(workload: Workload) -> Matrix:
    """The matrix, not yet read."""
    return _cached(_folder(workload) / "matrix", workload.make)


def matrix(workload: Workload) -> Matrix:
    """The matrix, in ordinary memory."""
    x = mapped(workload)
    if sp.issparse(x):
        return type(x)(tuple(map(_in_memory, (x.data, x.indices, x.indptr))), x.shape)
    return _in_memory(x)


def variances(workload: Workload) -> np.ndarray:
    """The true leading variances."""
    path = _folder(workload) / f"variances for k={workload.k}"
    return np.array(_cached(path, lambda: truth.variances(matrix(workload), workload.k)))


def last_comparison(workload: Workload, instructions: str) -> Path:
    """The JSON file of the last run with the peers on that instruction set."""
    return _folder(workload) / f"{instructions} for k={workload.k}.json"
