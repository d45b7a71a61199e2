"""Whether the columns of new rows are those of the fit, in scikit-learn's words, or which are."""

import warnings
from collections import Counter, UserString
from collections.abc import Hashable, Iterable, Sequence, Set
from itertools import repeat
from typing import Any

import numpy as np

from .._utils.caller import outside_level
from .attributes import Attributes

LISTED = 5  # names of each kind in a message
ABSENT = -1  # in place of a column's place


def column_attributes(count: int, names: Sequence[Hashable] | None) -> dict[str, Any]:
    """Names that are not all text are not feature names, but their order is still checked."""
    if _text_names(names):
        return {"n_features_in_": count, "feature_names_in_": np.array(names, dtype=object)}
    if names:
        return {"n_features_in_": count, "_headings": _as_headings(names)}
    return {"n_features_in_": count}


def fitted_names(attributes: Attributes) -> list[str] | None:
    names = attributes.get("feature_names_in_")
    return None if names is None else np.asarray(names).tolist()


def fitted_labels(attributes: Attributes) -> list[str] | None:
    """The feature names, or else the headings."""
    return fitted_names(attributes) or attributes.get("_headings")


def wanted_labels(attributes: Attributes, data: Any) -> list[str] | None:
    """The fit's, and a table's or an AnnData's spellings of them. None if all are wanted."""
    fitted = fitted_labels(attributes)
    holders = [
        name for name in ("var_names", "column_names", "columns") if hasattr(type(data), name)
    ]
    if fitted is None or not holders:
        return fitted
    own = getattr(data, holders[0])
    own = own.tolist() if hasattr(own, "tolist") else own
    known = set(fitted)
    if known.issuperset(own):
        return None
    absent = {label.casefold() for label in known.difference(own)}
    if not absent:
        return fitted
    return fitted + [name for name in own if str(name).casefold() in absent]


def fitted_columns(attributes: Attributes) -> Sequence[Hashable] | None:
    """As the fitted rows had them: headings are wrapped, so as not to pass for feature names."""
    if "_headings" in attributes:
        return [UserString(heading) for heading in attributes["_headings"]]
    return fitted_names(attributes)


def match_columns(
    estimator: object, expected: int, count: int, names: Sequence[Hashable] | None
) -> tuple[np.ndarray, np.ndarray]:
    """The places of the columns that are in both, among these names and among the fit's.

    If either has no names, the columns must be the same.
    """
    fitted = fitted_labels(vars(estimator)) or []
    has_headings = "_headings" in vars(estimator)
    given = _as_headings(names or ()) if has_headings else list(map(str, names or ()))
    is_unnamed = not _text_names(names) and _are_positions(given)
    was_unnamed = not fitted or (has_headings and _are_positions(fitted))
    if is_unnamed or given == fitted or (was_unnamed and not set(given) <= set(fitted)):
        check_columns(estimator, expected, count, names)
        return np.arange(count), np.arange(count)
    places = dict(zip(fitted, range(len(fitted)), strict=True))
    found = _places_of(given, places)
    times_found = np.bincount(found[found != ABSENT], minlength=len(fitted))
    if not times_found.all():
        given = _respelt(given, places.keys())
        found = _places_of(given, places)
    shared = np.flatnonzero(found != ABSENT)
    if not len(shared):
        raise ValueError(
            f"X has no column in common with the fit. Its names start with {given[:LISTED]}, and "
            f"the fit's with {fitted[:LISTED]}."
        )
    if times_found.max() > 1 or len(places) < len(fitted):
        _require_unique([given[place] for place in shared], fitted)
    return shared, found[shared]


def _places_of(names: list[str], places: dict[str, int]) -> np.ndarray:
    return np.fromiter(map(places.get, names, repeat(ABSENT)), np.intp, len(names))


def _require_unique(matched: list[str], fitted: list[str]) -> None:
    counts = Counter(matched) | Counter(fitted)
    for name in matched:
        if counts[name] > 1:
            raise ValueError(
                f"Several columns of X or of the fit are named {name!r}, so they cannot be "
                "matched. Make the names unique."
            )


def _respelt(given: list[str], fitted: Set[str]) -> list[str]:
    """With the fit's spelling for a name that alone differs from one of its absent ones by case."""
    ours = _by_folded_case(fitted - set(given))
    theirs = _by_folded_case(name for name in given if name not in fitted)
    spellings = {theirs[key]: ours[key] for key in ours.keys() & theirs.keys()}
    return [spellings.get(name, name) for name in given]


def _by_folded_case(names: Iterable[str]) -> dict[str, str]:
    """Those that no other name is folded to."""
    folded = [(name.casefold(), name) for name in names]
    counts = Counter(key for key, _ in folded)
    return {key: name for key, name in folded if counts[key] == 1}


def _are_positions(headings: list[str]) -> bool:
    """A frame that was given no headings has its positions."""
    return all(heading == str(place) for place, heading in enumerate(headings))


def check_columns(
    estimator: object, expected: int, count: int, names: Sequence[Hashable] | None
) -> None:
    """Of rows that have `count` columns with these names."""
    kind = type(estimator).__name__
    given = _text_names(names)
    fitted = fitted_names(vars(estimator))
    if given and fitted and given != fitted:
        raise ValueError(_describe_mismatch(given, fitted))
    if names and not given and "_headings" in vars(estimator):
        _check_order(_as_headings(names), vars(estimator)["_headings"])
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
    if names and all(issubclass(kind, str) for kind in set(map(type, names))):
        return list(names)
    return None


def _as_headings(names: Sequence[Hashable]) -> list[str]:
    """1100 and 1100.0 are one heading."""
    return [str(name).removesuffix(".0") for name in names]


def _check_order(given: list[str], fitted: list[str]) -> None:
    if given == fitted:
        return
    # A frame that was given no headings has its positions, which say nothing of other headings.
    positions = _as_headings(range(len(fitted)))
    if positions in (given, fitted) and set(given) != set(fitted):
        return
    places = {heading: place for place, heading in enumerate(fitted)}
    for place, heading in enumerate(given):
        if heading in places and fitted[place : place + 1] != [heading]:
            raise ValueError(
                f"X has the heading {heading} in column {place}, but the fit had it in column "
                f"{places[heading]}. Put the columns in the order that they had in fit."
            )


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
