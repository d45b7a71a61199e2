"""Scores and variances as `plink2 --pca` writes them."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from .. import BasePCA, Dataset
from .names import component_names
from .targets import replacing
from .writers import Results

SUFFIXES = (".eigenvec", ".eigenval")
FAMILY = "FID"
NUMBER = "{:.6g}"  # as many digits as plink2 gives


def eigenvec_paths(stem: Path | None) -> list[Path]:
    if stem is None:
        return []
    return [Path(str(stem).removesuffix(SUFFIXES[0]) + suffix) for suffix in SUFFIXES]


def write_eigenvec(stem: Path, pca: BasePCA, data: Dataset, scores: Iterable[Results]) -> None:
    """The eigenpairs of ZZ' / variants: the scores at unit length, and their squared lengths."""
    vectors_path, values_path = eigenvec_paths(stem)
    model = pca.model_
    divisor = pca.n_samples_ - pca.ddof
    deviations = np.where(model.null, np.inf, 1.0 if pca.whiten else model.deviations)
    lengths = deviations * np.sqrt(divisor)
    lines = _lines(component_names(pca), data, scores, lengths)
    with replacing(vectors_path) as draft, draft.open("wb") as file:
        file.writelines(("\t".join(line) + "\n").encode() for line in lines)
    with replacing(values_path) as draft:
        values = model.deviations**2 * divisor / pca.n_features_in_
        draft.write_text("".join(NUMBER.format(value) + "\n" for value in values))


def _lines(
    names: list[str], data: Dataset, scores: Iterable[Results], lengths: np.ndarray
) -> Iterator[list[str]]:
    """Samples without names are numbered from 1."""
    unread = iter(scores)
    first = next(unread)
    has_families = FAMILY in first.identifiers and data.name_column not in (None, FAMILY)
    columns = [FAMILY, data.name_column] if has_families else [data.name_column]
    yield [*([f"#{FAMILY}", "IID"] if has_families else ["#IID"]), *names]
    number = 0
    for rows in chain([first], unread):
        cells = [rows.identifiers[name].to_pylist() for name in columns if name is not None]
        for *identifiers, vector in zip(*cells, rows.values / lengths, strict=True):
            number += 1
            yield [*map(_field, identifiers or [number]), *map(NUMBER.format, vector)]


def _field(cell: object) -> str:
    """PLINK ends a field at any blank, and writes 0 for an unknown one."""
    words = [] if cell is None else str(cell).split()
    return "_".join(words) if words else "0"
