"""A fit in words, and as a table of variances."""

from collections.abc import Sequence

from .. import BasePCA, Dataset
from .names import component_names

MOST_COMPONENTS = 40  # in a printed table
MOST_NAMES = 40  # in a line
FIRST_NAMES = 5  # that stand for a longer list, such as of genes
VARIANCE_HEADINGS = ["Component", "Variance", "Share", "Cumulative"]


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
    if len(names) > MOST_NAMES:
        return f"{_listing(names[:FIRST_NAMES])} and {len(names) - FIRST_NAMES:,} more"
    return ", ".join(map(repr, names))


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
