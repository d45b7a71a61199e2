"""Saving and opening a model, beside scikit-learn's estimator under joblib or pickle."""

import os
import pickle
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import joblib

from fastpca import load

from .pairs import Case, Pair


def _dump(estimator: object, path: Path) -> None:
    """`save` returns once its file is on the disk, and so does this."""
    with path.open("wb") as file:
        joblib.dump(estimator, file)
        file.flush()
        os.fsync(file.fileno())


def pairs(case: Case) -> Iterator[Pair]:
    with tempfile.TemporaryDirectory() as folder:
        ours = Path(folder, "model.pca")
        theirs = Path(folder, "model.joblib")
        saving = Pair(
            "save, flushed to the disk",
            ours=partial(case.pca.save, ours),
            theirs=partial(_dump, case.peer, theirs),
        )
        saving.ours()
        saving.theirs()
        yield saving
        yield Pair("load", ours=partial(load, ours), theirs=partial(joblib.load, theirs))
    yield Pair(
        "pickle and unpickle",
        ours=lambda: pickle.loads(pickle.dumps(case.pca)),
        theirs=lambda: pickle.loads(pickle.dumps(case.peer)),
    )
