"""What earlier versions stored, as today's.

A pickle from 0.1.0 names that version's own classes. Their attributes are the fields of a record
of version 1. `Model`, `FitReport` and `Moments` must stay importable from their packages for it,
and the classes whose modules are gone get stand-ins here.
"""

import sys
from collections import namedtuple
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np

from ..accuracy.storage import rounding_deviations
from ..blocks import as_block
from ..moments import Summary
from .record import VERSION, Learnt, Record, from_record, stored_dtype


class _Attributes:
    """Takes whatever attributes a pickle gives it."""


_Block = namedtuple("_Block", "values start roots label names position masked")
_GONE: dict[str, dict[str, type]] = {
    "fastpca.summary": {"Summary": _Attributes, "Reduced": _Attributes},
    "fastpca.sources.source": {"Block": _Block},
}
for _name, _classes in _GONE.items():
    vars(sys.modules.setdefault(_name, ModuleType(_name))).update(_classes)


def upgraded(record: Record) -> Record:
    """A record of any version up to the current one, as one of that."""
    if record["version"] > VERSION:
        raise ValueError(
            f"This has format version {record['version']}, and this fastpca reads up to {VERSION}. "
            "Upgrade fastpca."
        )
    if record["version"] == 1:
        record = _from_version_1(record)
    if record["version"] == 2:
        record = _from_version_2(record)
    return record


def _from_version_2(record: Record) -> Record:
    record = record | {"version": 3}
    if "model" in record:
        record["model"] = record["model"] | {"alleles": ()}
    return record


def _from_version_1(record: Record) -> Record:
    record = record | {"version": 2, "headings": None}
    if "model" in record:
        report = record["report"]
        unsettled = "" if report["converged"] else f"svd_solver={report['solver']!r}"
        record["report"] = report | {"unsettled": unsettled}
        record["model"] = record["model"] | {
            "effective_rows": None,
            "mean_remainder": None,
            "column_observed": None,
            "factor_loadings": None,
            "factor_noise": 0.0,
        }
    if "summary" in record:
        record["moments"] = _with_rounding(record["moments"], record["summary"]["dtype"])
    return record


def _with_rounding(moments: Record, dtype: str) -> Record:
    """Version 1 took every batch to have the first one's dtype, and whole weights to be repeats."""
    weight = moments["weight"]
    deviations = np.sqrt(moments["squares"] / (weight or 1)) / moments["unit"]
    means = moments["origin"] + moments["offset"]
    return moments | {
        "observations": weight if isinstance(weight, int) and weight > 1 else moments["rows"],
        "effective_rows": moments["rows"],
        "origin_low": np.zeros(len(means)),
        "rounding": rounding_deviations(stored_dtype(dtype), means, deviations),
        "steps": np.zeros(len(means)),
    }


def take_from_old_pickle(state: dict[str, Any]) -> Learnt:
    """Remove 0.1.0's private attributes from an estimator's state, and return what they held."""
    state.pop("_mean", None)
    state.pop("fit_report_", None)
    model = state.pop("_model", None)
    old = state.pop("_summary", None)
    record: Record = {"version": 1}
    if model is not None:
        record["model"] = vars(model)
        record["report"] = vars(model.report)
    if old is None:
        return from_record(upgraded(record))
    if old.reduced is not None:
        record["moments"] = vars(old.reduced.moments)
        record["summary"] = {
            "dtype": old.dtype.name,
            "center": old.center,
            "factor": old.reduced.factor,
        }
    model, summary = from_record(upgraded(record))
    summary = summary or Summary(columns=old.columns, dtype=old.dtype, center=old.center)
    waiting = [replace(as_block(block.values), roots=block.roots) for block in old.waiting]
    return Learnt(model, summary.with_waiting(*waiting))
