"""A fit in words, as a table of variances, and as JSON."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from .. import BasePCA
from ..sources.tables.options import listing
from .dataset import Dataset

MOST_COMPONENTS = 40  # in a table for people
VARIANCE_HEADINGS = ("Component", "Variance", "Share", "Cumulative")


def component_names(pca: BasePCA) -> list[str]:
    return [f"PC{index + 1}" for index in range(pca.n_components_)]


def variable_names(pca: BasePCA) -> list[str]:
    unnamed = (f"x{index}" for index in range(pca.n_features_in_))
    return list(getattr(pca, "feature_names_in_", unnamed))


def loadings(pca: BasePCA) -> np.ndarray:
    from .. import analysis

    return analysis.loadings(pca.model_)


def reading(data: Dataset) -> list[str]:
    """What was read, and what was not used."""
    lines = [f"Read {data.title}" + (f" ({data.description})" if data.description else "")]
    dropped = f", after dropping {data.dropped:,} with missing cells" if data.dropped else ""
    lines.append(f"Used {data.kept:,} rows{dropped}")
    lines.append(
        f"Used {data.columns:,} columns" + (f": {listing(data.names)}" if data.names else "")
    )
    reasons: dict[str, list[str]] = {}
    for name, reason in data.set_aside.items():
        reasons.setdefault(reason, []).append(name)
    return lines + [f"Set aside {listing(names)}: {why}" for why, names in reasons.items()]


def method(pca: BasePCA) -> str:
    report = pca.fit_report_
    steps = ["Centred and scaled" if pca.scale else "Centred, not scaled"]
    steps += ["whitened"] * pca.whiten
    steps += [f"missing cells filled by {pca.missing}"] * (pca.missing != "raise")
    return f"{'; '.join(steps)}; solver {report.solver} on {report.backend}"


def variances(pca: BasePCA) -> list[tuple[str, ...]]:
    shares = pca.explained_variance_ratio_
    rows = zip(component_names(pca), pca.explained_variance_, shares, shares.cumsum(), strict=True)
    table = [(name, f"{v:.6g}", f"{share:.2%}", f"{total:.2%}") for name, v, share, total in rows]
    if len(table) > MOST_COMPONENTS:
        table[MOST_COMPONENTS - 2 : -1] = [("...", "", "", "")]
    return list(table)


def as_text(pca: BasePCA, data: Dataset) -> str:
    rows = [VARIANCE_HEADINGS, *variances(pca)]
    table = ["{:<9} {:>13} {:>8} {:>11}".format(*row).rstrip() for row in rows]
    return "\n".join([*reading(data), method(pca), "", *table])


def attributes(pca: BasePCA, data: Dataset) -> dict[str, Any]:
    fitted = {
        name[:-1]: value
        for name, value in vars(pca).items()
        if name.endswith("_") and not name.startswith("_")
    }
    fitted["fit_report"] = asdict(pca.fit_report_)
    return _plain(fitted | {"set_aside": data.set_aside, "dropped_rows": data.dropped})


def _plain(value: Any) -> Any:
    """JSON has no infinity or NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
