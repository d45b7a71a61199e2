"""The model that edited or assigned attributes describe.

Where an attribute still equals the cast of the fitted model's float64 value, that value serves.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..blocks import result_dtype
from ..model import FitReport, Model
from .attributes import Attributes, attributes_of

NULL_GROWTH = 10  # a null deviation that was edited to so much more of the largest is now real


def edited_model(
    attributes: Attributes, fitted: Model | None, ddof: float, needs_variances: bool
) -> Model:
    """Unless it `needs_variances`, the components may have been cut or assigned without them."""
    components = _components(attributes["components_"])
    k, d = components.shape
    variances = np.asarray(attributes.get("explained_variance_", ()), np.float64)
    if variances.shape != (k,):
        if needs_variances:
            raise ValueError(
                f"components_ has {k} rows, but explained_variance_ does not have {k} values. "
                "Cut or assign both."
            )
        variances = np.zeros(k)
    noise = float(attributes.get("noise_variance_", 0))
    if not ((variances >= 0).all() and noise >= 0):
        raise ValueError("explained_variance_ and noise_variance_ must not be negative or NaN.")
    mean = _by_column(attributes, "mean_", d)
    scale = _by_column(attributes, "scale_", d)
    if scale is not None and not (scale > 0).all():
        raise ValueError("scale_ must be positive.")

    assigned = partial(_assigned_model, components, variances, noise, attributes, ddof)
    if fitted is None or fitted.components.shape[1] != d:
        return replace(assigned(), mean=mean, scale=scale)
    published = attributes_of(fitted)
    kept = _fitted_rows(variances, published["explained_variance_"])
    if kept is None:
        model = assigned()
    else:
        unedited = variances == published["explained_variance_"][kept]
        model = _with_variances(fitted.select(kept), variances, unedited)
    is_same_noise = noise == published["noise_variance_"]
    n_samples = attributes.get("n_samples_")
    mean = _exact_where_equal(mean, fitted.mean, published["mean_"])
    remainder = fitted.mean_remainder
    return replace(
        model,
        components=components,
        mean=mean,
        mean_remainder=None if remainder is None else np.where(mean == fitted.mean, remainder, 0),
        scale=_exact_where_equal(scale, fitted.scale, published["scale_"]),
        noise_deviation=fitted.noise_deviation if is_same_noise else math.sqrt(noise),
        n_samples=n_samples,
        effective_rows=fitted.effective_rows if n_samples == fitted.n_samples else None,
    )


def _components(values: Any) -> np.ndarray:
    components = np.asarray(values)
    if components.ndim != 2:
        raise ValueError(
            f"components_ must have a row for each component, but has shape {components.shape}."
        )
    return components.astype(result_dtype(components.dtype), copy=False)


def _by_column(attributes: Attributes, name: str, d: int) -> np.ndarray | None:
    """A single number serves for every column, as in `mean_ = 0`."""
    if attributes.get(name) is None:
        return None
    values = np.array(attributes[name], np.float64)
    if values.shape not in ((), (d,), (1, d)) or np.isnan(values).any():
        raise ValueError(f"{name} must hold a number for each of the {d} columns of components_.")
    return np.full(d, values.ravel())


def _assigned_model(
    components: np.ndarray, variances: np.ndarray, noise: float, attributes: Attributes, ddof: float
) -> Model:
    """What the attributes imply with no fit behind them, under probabilistic PCA."""
    k, d = components.shape
    n_samples = attributes.get("n_samples_")
    ratios = np.asarray(attributes.get("explained_variance_ratio_", ()), np.float64)
    with np.errstate(all="ignore"):
        total = variances.sum() + noise * max(0, min(n_samples or d, d) - k)
        if ratios.shape == (k,) and ratios.sum() > 0:
            total = variances.sum() / ratios.sum()
        by_column = np.einsum("i,ij,ij->j", (variances - noise).clip(0), components, components)
    report = FitReport(
        solver="assigned",
        backend="numpy",
        passes=0,
        residuals=np.zeros(k),
        rank=int(np.count_nonzero(variances)),
        converged=True,
    )
    return Model(
        components=components,
        deviations=np.sqrt(variances),
        null=variances == 0,
        total_deviation=float(np.sqrt(total)),
        noise_deviation=float(np.sqrt(noise)),
        mean=None,
        scale=None,
        column_deviations=np.sqrt(by_column + noise),
        n_samples=n_samples,
        ddof=ddof,
        report=report,
    )


def _fitted_rows(variances: np.ndarray, published: np.ndarray) -> np.ndarray | None:
    """Which fitted component each is: by its variance if they were picked, and else by position."""
    count = len(variances)
    values = variances.tolist()
    fitted = published.tolist()
    if values != fitted[:count] and set(values) <= set(fitted):
        rows = {value: row for row, value in enumerate(fitted)}
        return np.array([rows[value] for value in values], int)
    return np.arange(count) if count <= len(published) else None


def _with_variances(model: Model, variances: np.ndarray, unedited: np.ndarray) -> Model:
    if unedited.all():
        return model
    old = model.deviations
    new = np.where(unedited, old, np.sqrt(variances))
    still_tiny = new * old.max() <= NULL_GROWTH * old * new.max()
    null = (new == 0) | (model.null & (unedited | still_tiny))
    model = replace(model, deviations=new, null=null)
    return model.with_report(rank=int(np.count_nonzero(~null)))


def _exact_where_equal(
    values: np.ndarray | None, exact: np.ndarray | None, published: np.ndarray | None
) -> np.ndarray | None:
    if values is None or exact is None:
        return values
    return np.where(values == published, exact, values)
