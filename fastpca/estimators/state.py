"""What an estimator holds: its parameters and what it has learnt, and how they are stored."""

import os
import warnings
from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._utils.caller import outside_level
from .._utils.choices import (
    Auto,
    BackendName,
    CountRule,
    Missing,
    Normalizer,
    ScaleRule,
    SolverName,
)
from .._utils.seeds import Seed
from ..model import FitReport, Model
from ..model.archive import write_archive
from ..model.migration import take_from_old_pickle, upgraded
from ..model.record import Learnt, from_record, to_record
from ..moments import Divisors, Summary
from ..planning import Settings
from ..planning.parameters import DIVISORS
from ..planning.settings import PARAMETERS
from .attributes import Attributes, Published, attributes_of, is_same
from .edits import edited_model
from .feature_names import column_attributes, fitted_names


class State:
    """The parameters, and the fitted attributes with the model that they describe."""

    components_: np.ndarray
    explained_variance_: np.ndarray
    explained_variance_ratio_: np.ndarray
    singular_values_: np.ndarray
    noise_variance_: float
    mean_: np.ndarray
    scale_: np.ndarray | None
    n_components_: int
    n_samples_: float
    n_features_in_: int
    feature_names_in_: np.ndarray
    n_iter_: int
    fit_report_: FitReport

    _not_fitted: type[Exception] = AttributeError
    _unconverged: type[Warning] = UserWarning

    def __init__(
        self,
        n_components: float | CountRule | None = None,
        *,
        whiten: bool = False,
        center: bool = True,
        scale: bool | ScaleRule | ArrayLike = False,
        ddof: float = 1,
        missing: Missing = "raise",
        svd_solver: SolverName = "auto",
        backend: BackendName = "auto",
        tol: float | None = None,
        max_iter: int | None = None,
        random_state: Seed = None,
        n_threads: int | None = None,
        memory_limit: int | str | None = None,
        progress: bool | Auto = "auto",
        copy: bool = True,
        iterated_power: int | Auto = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: Normalizer = "auto",
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.center = center
        self.scale = scale
        self.ddof = ddof
        self.missing = missing
        self.svd_solver = svd_solver
        self.backend = backend
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_threads = n_threads
        self.memory_limit = memory_limit
        self.progress = progress
        self.copy = copy
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer

    @property
    def model_(self) -> Model:
        """The frozen `Model` that the fitted attributes describe, with any edits to them."""
        return self._model()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the estimator to a file that `fastpca.load` opens. It holds no pickle.

        Parameters
        ----------
        path : str or path
            It is replaced whole or not at all.

        Examples
        --------
        >>> from fastpca import PCA, load
        >>> PCA(1).fit([[0, 0], [3, 4]]).save("model.pca")
        >>> load("model.pca").components_
        array([[0.6, 0.8]])
        """
        record = to_record(self._to_save())
        record["parameters"] = self._parameters()
        if DIVISORS.accepts(self.scale):
            record["parameters"]["scale"] = Divisors.of(self.scale).values.tolist()
        record["names"] = fitted_names(vars(self))
        record["headings"] = vars(self).get("_headings")
        write_archive(path, record)

    def __getstate__(self) -> dict[str, Any]:
        """The record of the fit, and every attribute that does not follow from it."""
        summary = self._reduced_summary()
        state = dict(vars(self))
        published = state.pop("_published", None)
        model = None if published is None else published.model
        if model is not None:
            for name, value in self._attributes_of(model).items():
                if name in state and is_same(state[name], value):
                    del state[name]
        state["_record"] = to_record(Learnt(model, summary))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if "_record" in state:
            self._restore(from_record(upgraded(state.pop("_record"))))
        else:
            self._restore(take_from_old_pickle(state))
        vars(self).update(state)

    def _parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in PARAMETERS}

    def _settings(self) -> Settings:
        return Settings(**State._parameters(self))

    def _attributes(self) -> Attributes:
        return vars(self)

    def _attributes_of(self, model: Model) -> dict[str, Any]:
        return attributes_of(model)

    def _reduced_summary(self) -> Summary | None:
        return None

    def _to_save(self) -> Learnt:
        return Learnt(self.model_)

    def _restore(self, learnt: Learnt) -> None:
        if learnt.model is not None:
            vars(self).update(self._publish(learnt.model))

    def _publish(self, model: Model) -> dict[str, Any]:
        """All that a model adds to the estimator."""
        attributes = self._attributes_of(model)
        return attributes | {"_published": Published.of(model, attributes)}

    def _adopt(self, model: Model, names: Sequence[Hashable] | None) -> Self:
        self._warn_unless_converged(model.report)
        self._set_columns(model.components.shape[1], names)
        vars(self).update(self._publish(model))
        return self

    def _set_columns(self, count: int, names: Sequence[Hashable] | None) -> None:
        vars(self).pop("feature_names_in_", None)
        vars(self).pop("_headings", None)
        vars(self).update(column_attributes(count, names))

    def _warn_unless_converged(self, report: FitReport) -> None:
        if report.converged:
            return
        if report.unsettled.startswith("missing"):
            problem = f"{report.unsettled} did not settle."
            advice = "Raise max_iter, or ask for fewer components."
        else:
            problem = (
                f"{report.unsettled} did not reach the accuracy asked for: the largest relative "
                f"residual is {report.residuals.max():.1e}."
            )
            advice = "Allow more iterations, or use svd_solver='auto'."
        sentences = [problem, *report.notes, advice]
        warnings.warn(" ".join(sentences), self._unconverged, stacklevel=outside_level())

    def _model(self, needs_variances: bool = True) -> Model:
        attributes = self._attributes()
        published = attributes.get("_published")
        if published is not None and published.matches(attributes):
            return published.model
        if "components_" not in attributes:
            kind = type(self).__name__
            raise self._not_fitted(f"This {kind} is not fitted yet. Call 'fit' first.")
        fitted = None if published is None else published.model
        return edited_model(attributes, fitted, self.ddof, needs_variances)
