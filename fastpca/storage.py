"""Saved models: a zip of .npy arrays and one JSON header, with no pickle. See docs/reference.md."""

import json
import os
import zipfile
from typing import Any, NamedTuple

import numpy as np

from ._utils.atomic import atomic
from .model import FitReport, Model
from .moments import Moments
from .settings import Settings
from .summary import Reduced, Summary

VERSION = 1
HEADER = "fastpca.json"


class Saved(NamedTuple):
    parameters: dict[str, Any]
    names: list[str] | None
    model: Model | None  # None if too few rows have been added to solve for
    summary: Summary | None  # of an IncrementalPCA


def save(path: str | os.PathLike[str], saved: Saved) -> None:
    records: dict[str, Any] = {}
    if saved.model:
        records |= {
            "model": {**vars(saved.model), "report": None},
            "report": vars(saved.model.report),
        }
    if saved.summary and (reduced := saved.summary.reduced):
        state = {
            "dtype": saved.summary.dtype.name,
            "center": saved.summary.center,
            "factor": reduced.factor,
        }
        records |= {"summary": state, "moments": vars(reduced.moments)}
    header: dict[str, Any] = {
        "version": VERSION,
        "parameters": saved.parameters,
        "names": saved.names,
    }
    with atomic(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for title, record in records.items():
            header[title] = {
                name: value for name, value in record.items() if not isinstance(value, np.ndarray)
            }
            for name in sorted(record.keys() - header[title].keys()):
                with archive.open(f"{title}/{name}.npy", "w", force_zip64=True) as file:
                    np.lib.format.write_array(file, record[name], allow_pickle=False)
        # A generator given as random_state is not kept.
        archive.writestr(
            HEADER,
            json.dumps(header, default=lambda v: v.item() if isinstance(v, np.generic) else None),
        )


def load(path: str | os.PathLike[str]) -> Saved:
    with open(os.path.expanduser(path), "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                header = json.loads(archive.read(HEADER))
                if header["version"] <= VERSION:
                    return _read(archive, header)
        except Exception as error:  # zipfile, zlib, json and NumPy each have their own
            raise ValueError(
                f"{path} is damaged, or is not a fastpca model: {type(error).__name__}: {error}"
            ) from error
    raise ValueError(
        f"{path} has format version {header['version']}, and this fastpca reads up to {VERSION}. "
        "Upgrade fastpca."
    )


def _read(archive: zipfile.ZipFile, header: dict[str, Any]) -> Saved:
    for member in archive.infolist():
        if member.filename != HEADER:
            title, name = member.filename.removesuffix(".npy").split("/")
            if member.compress_type != zipfile.ZIP_STORED:
                raise ValueError(
                    f"{member.filename} is compressed"
                )  # so memory is bounded by the file's size
            with archive.open(member) as file:
                header[title][name] = np.lib.format.read_array(file, allow_pickle=False)
                if file.read(1):  # reaching the end is also what checks the CRC
                    raise ValueError(f"{member.filename} is too long")
    parameters, names, model, summary = header["parameters"], header["names"], None, None
    Settings(**{name: value for name, value in parameters.items() if name != "batch_size"})
    if not parameters.keys() >= Settings.__dataclass_fields__.keys():
        raise ValueError("its parameters are incomplete")
    sizes = {"e": 2} if names is None else {"e": 2, "d": len(names)}
    if "model" in header:
        model = Model(**{**header["model"], "report": FitReport(**header["report"])})
        _check(header["model"] | header["report"], sizes)
    if "batch_size" in parameters:
        import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)

        state, reduced = (
            header["summary"],
            Reduced(Moments(**header["moments"]), header["summary"]["factor"]),
        )
        _check(header["moments"] | state, sizes)
        if (reduced.factor is None) == (reduced.moments.scatter is None):
            raise ValueError("it needs either a scatter matrix or a factor")
        if (
            not isinstance(state["center"], bool)
            or np.dtype(str(state["dtype"])).kind not in "fiubV"
        ):
            raise ValueError("its summary is incomplete")
        summary = Summary(sizes["d"], np.dtype(state["dtype"]), state["center"], names, reduced)
    if not (model or summary) or not all(
        isinstance(text, str) for text in [*(names or ()), *(model.na if model else ())]
    ):
        raise ValueError("its header is incomplete")
    return Saved(parameters, names, model, summary)


# Arrays by their axes, and numbers as "". A question mark allows None.
_SHAPES = {
    **dict.fromkeys(("deviations", "null", "residuals"), "k"),
    **dict.fromkeys(
        ("column_deviations", "origin", "offset", "unit", "squares", "summed", "shifted"), "d"
    ),
    **dict.fromkeys(("mean", "scale", "column_means"), "d?"),
    **dict.fromkeys(
        (
            "total_deviation",
            "noise_deviation",
            "ddof",
            "observed",
            "rank",
            "iterations",
            "rows",
            "weight",
        ),
        "",
    ),
    **{"components": "kd", "error": "ed", "scatter": "dd?", "factor": "rd?", "n_samples": "?"},
}


def _check(record: dict[str, Any], sizes: dict[str, int]) -> None:
    """Kernels trust these shapes."""
    for name in record.keys() & _SHAPES.keys():
        if record[name] is None and _SHAPES[name].endswith("?"):
            continue
        value, axes = np.asarray(record[name]), _SHAPES[name].rstrip("?")
        kinds = (
            ("?",)
            if name in ("null", "shifted")
            else ("f", "d")
            if name == "components"
            else ("d",)
            if axes
            else "dlq"
        )
        fits = value.ndim == len(axes) and all(
            sizes.setdefault(a, n) == n for a, n in zip(axes, value.shape, strict=True)
        )
        if not (fits and value.dtype.char in kinds and np.isfinite(value).all()) or (
            axes and not isinstance(record[name], np.ndarray)
        ):
            raise ValueError(f"{name} has the wrong shape, type or values")
        if not axes and value < 0:
            raise ValueError(f"{name} is negative")
