"""Fits of files, beside reading each whole with its own library, and then scikit-learn."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sklearn.decomposition import PCA as SklearnPCA

from fastpca import PCA, open_data

from ..formats import FORMATS, Format
from .pairs import Case, Pair


def fit_opened(form: Format, path: Path, k: int) -> PCA:
    return PCA(k).fit(open_data(path, transpose=form.transpose))


def fit_read(form: Format, path: Path, k: int) -> SklearnPCA:
    return SklearnPCA(k).fit(form.read(path))


def pairs(case: Case) -> Iterator[Pair]:
    n, d = case.x.shape
    for name, form in FORMATS.items():
        rows = int(min(n, form.most_cells / d))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            yield Pair(
                f"open_data, {name}",
                ours=partial(fit_opened, form, path, case.k),
                theirs=partial(fit_read, form, path, case.k),
                prepare=partial(form.write, path, case.x[:rows]),
            )
