"""The model for rows that have only some of the fit's columns, or others besides."""

from dataclasses import replace
from typing import Any

import numpy as np

from .model import Model

BY_COLUMN = ("components", "mean", "mean_remainder", "scale", "column_deviations", "column_means")


def of_columns(model: Model, places: np.ndarray) -> Model:
    """As much of some columns' model as `project` and a `Filler` of means need."""
    fields = {name: getattr(model, name) for name in BY_COLUMN}
    present = {name: value for name, value in fields.items() if value is not None}
    return replace(model, **{name: value.take(places, axis=-1) for name, value in present.items()})


def among_others(model: Model, places: np.ndarray, count: int) -> Model:
    """As much as `project` needs, for `count` columns that have the model's at these places."""

    def spread(name: str) -> np.ndarray | None:
        if (values := getattr(model, name)) is None:
            return None
        filler = 1 if name == "scale" else 0
        wide = np.full((*values.shape[:-1], count), filler, values.dtype)
        wide[..., places] = values
        return wide

    changes: dict[str, Any] = {name: spread(name) for name in BY_COLUMN}
    return replace(model, **changes)
