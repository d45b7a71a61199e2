"""What the report needs of the rows, from one pass and in bounded memory."""

from typing import Any, NamedTuple

import numpy as np

from .. import BasePCA
from ..analysis import t2_and_spe
from ..blocks import stack
from .dataset import Dataset

SAMPLE_ROWS, SAMPLE_CELLS = 20_000, 8_000_000  # at most, for the plots
EXTREMES = 10  # kept for each statistic


class Row(NamedTuple):
    position: int
    name: str
    label: str
    t2: float
    spe: float
    values: Any


class Survey(NamedTuple):
    sample: Any  # rows drawn at random, or all of them
    labels: list[str]
    extremes: list[Row]  # those with the largest T2 or SPE
    unsampled: list[Row]  # of the extremes


def survey(pca: BasePCA, data: Dataset) -> Survey:
    count = min(data.kept, SAMPLE_ROWS, max(100, SAMPLE_CELLS // data.columns))
    chosen = np.sort(np.random.default_rng(0).choice(data.kept, count, replace=False))
    parts, labels, extremes, start = [], [], [], 0
    for values, numbers, text in data.with_progress():
        picks = chosen[(chosen >= start) & (chosen < start + len(numbers))] - start
        parts.append(values[picks])
        labels += _cells(text, data.label_column, picks)
        t2, spe = t2_and_spe(pca, data.matrix(values))
        top = np.union1d(np.argsort(t2)[-EXTREMES:], np.argsort(spe)[-EXTREMES:])
        names, groups = (_cells(text, key, top) for key in (data.name_column, data.label_column))
        for at, name, group in zip(top, names, groups, strict=True):
            name = name or f"row {numbers[at]}"
            extremes.append(Row(start + at, name, group, t2[at], spe[at], values[[at]]))
        best = largest(extremes, "t2") + largest(extremes, "spe")
        extremes = list({row.position: row for row in best}.values())
        start += len(numbers)
    unsampled = [row for row in extremes if row.position not in chosen]
    return Survey(stack(parts), labels, extremes, unsampled)


def largest(rows: list[Row], statistic: str) -> list[Row]:
    return sorted(rows, key=lambda row: -getattr(row, statistic))[:EXTREMES]


def _cells(text: dict[str, Any], column: str | None, at: np.ndarray) -> list[str]:
    return [""] * len(at) if column is None else [str(text[column][int(i)]) for i in at]
