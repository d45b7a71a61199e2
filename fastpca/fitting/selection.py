"""How many components to keep."""

import numpy as np

from ..model.rules import gavish_donoho, minka
from ..moments import Columns
from ..planning import Settings
from .problem import Sample


def count_to_keep(
    values: np.ndarray, rank: int, columns: Columns, sample: Sample, settings: Settings
) -> int:
    """`rank` of the eigenvalues that were found are not null."""
    d = len(columns.mean)
    if settings.n_components == "mle":
        return minka(np.pad(values, (0, d - len(values))), rank, sample.observations or 0)
    if settings.n_components == "gavish-donoho":
        return gavish_donoho(values, rank, sample.observations or 1, len(columns.varying) or 1)
    if settings.fraction:  # the solver stopped when it reached the fraction
        return max(1, len(values))
    return sample.most_components(settings, d)
