"""A fit in words, as a table of variances, and as JSON."""

import math
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from .. import BasePCA, Dataset

MOST_COMPONENTS = 40  # in a printed table
MOST_NAMES = 40  # in a line
VARIANCE_HEADINGS = ["Component", "Variance", "Share", "Cumulative"]


def component_names(pca: BasePCA) -> list[str]:
    return [f"PC{index + 1}" for index in range(pca.n_components_)]


def variable_names(pca: BasePCA) -> list[str]:
    if hasattr(pca, "feature_names_in_"):
        return list(pca.feature_names_in_)
    return [f"x{index}" for index in range(pca.n_features_in_)]


def loadings(pca: BasePCA) -> np.ndarray:
    """As from `analysis.loadings`, which is slow to import. No zero has a minus sign."""
    model = pca.model_
    return np.where(model.null, 0.0, model.components.T * model.deviations) + 0.0


def title(data: Dataset) -> str:
    """It goes into reports, which get shared, so it names no folder."""
    first, *others = data.paths
    name = first.name or first.resolve().name
    return f"{name} and {len(others)} more" if others else name


def reading_lines(data: Dataset) -> list[str]:
    """What was read, and what was not used."""
    files = f"Read {title(data)}"
    if data.description:
        files += f" ({data.description})"
    rows = f"Used {_counted(data.kept_rows or 0, 'row')}"
    if data.dropped_rows:
        rows += f", after dropping {data.dropped_rows:,} with missing cells"
    columns = f"Used {_counted(data.shape[1], 'column')}"
    if data.names:
        columns += f": {_listing(data.names)}"
    by_reason: dict[str, list[str]] = {}
    for name, reason in data.set_aside.items():
        by_reason.setdefault(reason, []).append(name)
    aside = [f"Set aside {_listing(names)}: {reason}" for reason, names in by_reason.items()]
    return [files, rows, columns, *aside]


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _listing(names: Sequence[str]) -> str:
    shown = ", ".join(map(repr, names[:MOST_NAMES]))
    hidden = len(names) - MOST_NAMES
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown


def method_line(pca: BasePCA) -> str:
    scaling = f"scaled ({pca.scale})" if isinstance(pca.scale, str) else "scaled"
    if pca.center:
        steps = [f"Centred and {scaling}" if pca.scale else "Centred, not scaled"]
    else:
        steps = [f"Not centred, but {scaling}" if pca.scale else "Not centred or scaled"]
    if pca.whiten:
        steps.append("whitened")
    if pca.missing != "raise":
        steps.append(f"missing cells filled by {pca.missing}")
    steps.append(f"solver {pca.fit_report_.solver} on {pca.fit_report_.backend}")
    return "; ".join(steps)


def variance_rows(pca: BasePCA, most: int) -> list[list[str]]:
    """Of many components, the first ones and the last."""
    shares = pca.explained_variance_ratio_
    columns = (component_names(pca), pca.explained_variance_, shares, shares.cumsum())
    rows = [
        [name, f"{variance:.6g}", f"{share:.2%}", f"{cumulative:.2%}"]
        for name, variance, share, cumulative in zip(*columns, strict=True)
    ]
    if len(rows) <= most:
        return rows
    return [*rows[: most - 2], ["...", "", "", ""], rows[-1]]


def as_text(pca: BasePCA, data: Dataset) -> str:
    rows = [VARIANCE_HEADINGS, *variance_rows(pca, MOST_COMPONENTS)]
    table = ["{:<9} {:>13} {:>8} {:>11}".format(*row).rstrip() for row in rows]
    return "\n".join([*reading_lines(data), method_line(pca), "", *table])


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
