"""Whether the columns of new rows are those of the fit, in scikit-learn's words."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .._utils.caller import outside_level
from .attributes import Attributes

LISTED = 5  # names of each kind in a message


def column_attributes(count: int, names: Sequence[Hashable] | None) -> dict[str, Any]:
    if _text_names(names) is None:
        return {"n_features_in_": count}
    return {"n_features_in_": count, "feature_names_in_": np.array(names, dtype=object)}


def fitted_names(attributes: Attributes) -> list[str] | None:
    names = attributes.get("feature_names_in_")
    return None if names is None else np.asarray(names).tolist()


def check_columns(
    estimator: object, expected: int, count: int, names: Sequence[Hashable] | None
) -> None:
    """Of rows that have `count` columns with these names."""
    kind = type(estimator).__name__
    given = _text_names(names)
    fitted = fitted_names(vars(estimator))
    if given and fitted and given != fitted:
        raise ValueError(_describe_mismatch(given, fitted))
    if count != expected:
        raise ValueError(
            f"X has {count} features, but {kind} is expecting {expected} features as input."
        )
    if given and not fitted:
        message = f"X has feature names, but {kind} was fitted without feature names"
        warnings.warn(message, stacklevel=outside_level())
    elif fitted and not given:
        message = f"X does not have valid feature names, but {kind} was fitted with feature names"
        warnings.warn(message, stacklevel=outside_level())


def _text_names(names: Sequence[Any] | None) -> list[str] | None:
    """As in scikit-learn, only names that are all text are feature names."""
    return list(names) if names and all(isinstance(name, str) for name in names) else None


def _describe_mismatch(given: list[str], fitted: list[str]) -> str:
    lines = ["The feature names should match those that were passed during fit."]
    groups = {
        "unseen at fit time": set(given) - set(fitted),
        "seen at fit time, yet now missing": set(fitted) - set(given),
    }
    for title, names in groups.items():
        if names:
            lines.append(f"Feature names {title}:")
            lines += [f"- {name}" for name in sorted(names)[:LISTED]]
    if not any(groups.values()):
        lines.append("Feature names must be in the same order as they were in fit.")
    return "\n".join(lines) + "\n"
