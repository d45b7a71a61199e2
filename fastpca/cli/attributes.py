"""The fitted attributes, as `--json` prints them."""

import math
from dataclasses import asdict

import numpy as np

from .. import BasePCA, Dataset


def as_json(pca: BasePCA, data: Dataset) -> object:
    """The fitted attributes without their underscore, and what was left out of the fit."""
    fitted = {
        name.removesuffix("_"): value
        for name, value in vars(pca).items()
        if name.endswith("_") and not name.startswith("_")
    }
    fitted["fit_report"] = asdict(pca.fit_report_)
    fitted["set_aside"] = data.set_aside
    fitted["dropped_rows"] = data.dropped_rows
    return _plain(fitted)


def _plain(value: object) -> object:
    """In Python's own types. JSON has no infinity or NaN, so they become null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
