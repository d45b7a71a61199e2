"""What `scale` divides each column by."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._utils.choices import ScaleRule
from ..blocks import Block, as_row
from ..blocks.block import CHECKED_CELLS
from ..sources import Edited, Source

PLOIDY = 2  # the most copies of an allele that a sample has


class Divisors(NamedTuple):
    """A positive number for each column."""

    values: np.ndarray
    names: Sequence[Hashable] | None = None  # the labels that they came with

    @classmethod
    def of(cls, given: Any) -> "Divisors":
        """From a list, array, series or tensor."""
        if isinstance(given, cls):
            return given
        row = as_row(given, "scale")
        values = row.sample(slice(None)).ravel()
        allowed = (values > 0) & (values < np.inf)
        if not allowed.all():
            column = allowed.argmin()
            raise ValueError(
                f"scale must be positive and finite, but holds {values[column]:g} for column "
                f"{column}. Give a constant column the divisor 1."
            )
        return cls(values, row.names)

    def require_columns(self, count: int, names: Sequence[Hashable] | None = None) -> None:
        if len(self.values) != count:
            raise ValueError(f"scale has {len(self.values)} divisors, but X has {count} columns.")
        if self.names is None or names is None or list(self.names) == list(range(count)):
            return
        for label, name in zip(self.names, names, strict=True):
            if label != name:
                raise ValueError(
                    f"scale has the label {label!r} where X has the column {name!r}. Put it in "
                    "the order of the columns, as in scale[X.columns]."
                )


Scaling: TypeAlias = bool | ScaleRule | Divisors


def follows_deviations(scale: Scaling) -> bool:
    """Whether a column's divisor comes from its standard deviation."""
    return not isinstance(scale, Divisors) and scale in (True, "pareto")


def divisors_for(scale: Scaling, mean: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Of columns with these means and standard deviations. Where a rule gives 0, it is 1."""
    if isinstance(scale, Divisors):
        scale.require_columns(len(mean))
        return scale.values
    if scale == "hwe":
        divisors = _binomial_deviations(mean)
    elif scale == "pareto":
        divisors = np.sqrt(deviations)
    else:
        divisors = deviations
    return np.where(divisors > 0, divisors, 1.0)


def _binomial_deviations(mean: np.ndarray) -> np.ndarray:
    """Of allele counts under Hardy-Weinberg equilibrium."""
    frequencies = mean / PLOIDY
    variances = PLOIDY * frequencies * (1 - frequencies)
    if (variances < 0).any():
        column = variances.argmin()
        raise ValueError(
            f"scale='hwe' needs allele counts from 0 to {PLOIDY}, but column {column} has the "
            f"mean {mean[column]:g}."
        )
    return np.sqrt(variances)


def scalable(source: Source, scale: Scaling) -> Source:
    """The source, once it suits `scale`. Values that are not in memory are checked when read."""
    if isinstance(scale, Divisors):
        scale.require_columns(source.columns, source.names)
    elif scale == "hwe" and not source.alleles:
        if not source.resident:
            return Edited(source, _allele_counts, any_columns=True)
        _allele_counts(source.whole())
    return source


def _allele_counts(block: Block) -> list[Block]:
    """The block as it is, or an error at its first value outside 0..2. Gaps pass."""
    for part in block.split(int(CHECKED_CELLS / (block.density or 1))):
        if not _is_outside(part.stored).any():
            continue
        values = part.on_host().dense().values
        row, column = np.argwhere(_is_outside(values))[0]
        found = part.describe(f"{float(values[row, column]):g}", row, column)
        raise ValueError(
            f"{found} scale='hwe' needs allele counts from 0 to {PLOIDY}, and NaN for a missing "
            "call."
        )
    return [block]


def _is_outside(values: np.ndarray) -> np.ndarray:
    return (values < 0) | (values > PLOIDY)
