"""The versioned record of what an estimator has learnt, which `save` and pickle both store.

It is a dict of sections, each a dict of numbers, text and NumPy arrays. docs/reference.md lists
them. The fields are spelt out here, so that changing a class cannot change the format.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..moments import Moments, Reduced, Summary
from .model import FitReport, Model

VERSION = 3
Record: TypeAlias = dict[str, Any]


class Field(NamedTuple):
    """An array whose axes are named by letters, or with no axes a single value or a list."""

    kind: type
    axes: str = ""
    optional: bool = False


# k counts components, d columns, q the factors that fill gaps, e the kinds of rounding error,
# and r the rows of a summary's factor.
FIELDS = {
    "model": {
        "components": Field(np.floating, "kd"),
        "deviations": Field(float, "k"),
        "null": Field(bool, "k"),
        "total_deviation": Field(float),
        "noise_deviation": Field(float),
        "mean": Field(float, "d", optional=True),
        "mean_remainder": Field(float, "d", optional=True),
        "scale": Field(float, "d", optional=True),
        "column_deviations": Field(float, "d"),
        "n_samples": Field(float, optional=True),
        "effective_rows": Field(float, optional=True),
        "ddof": Field(float),
        "observed": Field(float),
        "column_observed": Field(float, "d", optional=True),
        "column_means": Field(float, "d", optional=True),
        "factor_loadings": Field(float, "dq", optional=True),
        "factor_noise": Field(float),
        "na": Field(list),
        "alleles": Field(list),
    },
    "report": {
        "solver": Field(str),
        "backend": Field(str),
        "passes": Field(int),
        "residuals": Field(float, "k"),
        "rank": Field(int),
        "converged": Field(bool),
        "unsettled": Field(str),
        "iterations": Field(int),
        "notes": Field(list),
    },
    "moments": {
        "rows": Field(int),
        "weight": Field(float),
        "observations": Field(float),
        "effective_rows": Field(float),
        "origin": Field(float, "d"),
        "origin_low": Field(float, "d"),
        "offset": Field(float, "d"),
        "unit": Field(float, "d"),
        "squares": Field(float, "d"),
        "summed": Field(float, "d"),
        "error": Field(float, "ed"),
        "rounding": Field(float, "d"),
        "steps": Field(float, "d"),
        "shifted": Field(bool, "d"),
        "scatter": Field(float, "dd", optional=True),
    },
    "summary": {
        "dtype": Field(str),
        "center": Field(bool),
        "factor": Field(float, "rd", optional=True),
    },
}


class Learnt(NamedTuple):
    model: Model | None  # None if an IncrementalPCA has not solved for it
    summary: Summary | None = None  # of an IncrementalPCA

    @property
    def columns(self) -> int:
        if self.summary is not None:
            return self.summary.columns
        assert self.model is not None
        return self.model.components.shape[1]


def to_record(learnt: Learnt) -> Record:
    """The summary must have no batches waiting."""
    record: Record = {"version": VERSION}
    if learnt.model is not None:
        record["model"] = _section("model", learnt.model)
        record["report"] = _section("report", learnt.model.report)
    if (summary := learnt.summary) is not None:
        assert summary.reduced is not None and not summary.waiting
        record["moments"] = _section("moments", summary.reduced.moments)
        record["summary"] = {
            "dtype": summary.dtype.name,
            "center": summary.center,
            "factor": summary.reduced.factor,
        }
    return record


def from_record(record: Record) -> Learnt:
    """From a record of the current version."""
    model = None
    if "model" in record:
        report = FitReport(**_fields("report", record))
        model = Model(**_fields("model", record), report=report)
    if "summary" not in record:
        return Learnt(model)
    moments = Moments(**_fields("moments", record))
    fields = _fields("summary", record)
    summary = Summary(
        columns=len(moments.origin),
        dtype=stored_dtype(fields["dtype"]),
        center=fields["center"],
        reduced=Reduced(moments, fields["factor"]),
    )
    return Learnt(model, summary)


def stored_dtype(name: str) -> np.dtype:
    import ml_dtypes  # noqa: F401  (teaches NumPy the name bfloat16)

    return np.dtype(name)


def _section(title: str, holder: object) -> dict[str, Any]:
    return {name: getattr(holder, name) for name in FIELDS[title]}


def _fields(title: str, record: Record) -> dict[str, Any]:
    """With memmaps as plain arrays."""
    section = {name: record[title][name] for name in FIELDS[title]}
    return {
        name: np.asarray(value) if isinstance(value, np.ndarray) else value
        for name, value in section.items()
    }
