"""The fitted attributes of a model. They are the truth: users may edit, cut or assign them."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..model import Model

Attributes: TypeAlias = Mapping[str, Any]
NAMES = (
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "noise_variance_",
    "mean_",
    "scale_",
    "n_components_",
    "n_samples_",
    "n_iter_",
    "fit_report_",
)


def attributes_of(model: Model) -> dict[str, Any]:
    """In the result's dtype. Each array is a new one, except the components."""
    dtype = model.components.dtype

    def cast(values: np.ndarray | None) -> np.ndarray | None:
        return None if values is None else values.astype(dtype)

    with np.errstate(over="ignore"):
        return {
            "components_": model.components,
            "explained_variance_": cast(model.deviations**2),
            "explained_variance_ratio_": cast(model.variance_ratios),
            "singular_values_": cast(model.singular_values),
            "noise_variance_": dtype.type(np.square(model.noise_deviation)),
            "mean_": cast(model.mean),
            "scale_": cast(model.scale),
            "n_components_": len(model.components),
            "n_samples_": model.n_samples,
            "n_iter_": model.report.iterations,
            "fit_report_": model.report,
        }


def is_same(value: Any, published: Any) -> bool:
    if value is published:
        return True
    if type(value) is not type(published):
        return False
    if isinstance(value, np.ndarray):
        return value.dtype == published.dtype and np.array_equal(value, published)
    return bool(value == published)


class Published(NamedTuple):
    """A model, and a quick way to tell whether its attributes still say what it does."""

    model: Model
    fingerprint: tuple[Any, ...]

    @classmethod
    def of(cls, model: Model, attributes: Attributes) -> "Published":
        return cls(model, _fingerprint(attributes))

    def matches(self, attributes: Attributes) -> bool:
        """The components are one array, so editing them in place edits the model's too."""
        if attributes.get("components_") is not self.model.components:
            return False
        return _fingerprint(attributes) == self.fingerprint


def _fingerprint(attributes: Attributes) -> tuple[Any, ...]:
    """Of the attributes that the model holds a float64 copy of."""
    get = attributes.get
    return (
        _as_bytes(get("mean_")),
        _as_bytes(get("scale_")),
        _as_bytes(get("explained_variance_")),
        get("noise_variance_"),
        get("n_samples_"),
    )


def _as_bytes(values: Any) -> bytes | None:
    return None if values is None else np.asarray(values).tobytes()
