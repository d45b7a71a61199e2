"""The scikit-learn estimator for rows that arrive in batches."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from threading import RLock
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.utils.metadata_routing import UNUSED

from .._utils.choices import Auto, BackendName, CountRule, Missing, Normalizer, SolverName
from .._utils.seeds import Seed
from ..blocks import has_no_rows
from ..fitting import fit_and_summarise, fit_summary, one_pass
from ..model import Model
from ..model.record import Learnt
from ..moments import Summary
from ..planning import Settings
from ..planning.parameters import check
from ..planning.settings import PARAMETERS
from ..sources import as_source, weighted
from .attributes import NAMES, Attributes
from .base import Matrix
from .feature_names import check_columns, fitted_columns
from .pca import PCA

SOLVED = {*NAMES, "var_", "_published"}  # the attributes that wait until one is asked for
ROWS_PER_COLUMN = 5  # scikit-learn's default batch size


class IncrementalPCA(PCA):
    """PCA of data that arrives in batches, with the answer of one fit to all of it.

    It holds a d x d matrix, and solves when a result is asked for.

    Parameters
    ----------
    batch_size : int or None
        Accepted as in scikit-learn. It has no effect.
    n_components, whiten, copy, center, scale, ddof, missing, svd_solver, backend, tol, max_iter,
    random_state, n_threads, memory_limit, progress, iterated_power, n_oversamples,
    power_iteration_normalizer
        As for `PCA`. `missing` works with `fit` only.

    Attributes
    ----------
    n_samples_seen_, var_, batch_size_
        As in scikit-learn. It has those of `PCA` too.

    Examples
    --------
    >>> from fastpca import IncrementalPCA
    >>> IncrementalPCA(1).partial_fit([[0, 0]]).partial_fit([[3, 4]]).components_
    array([[0.6, 0.8]])
    """

    __module__ = "fastpca"
    __metadata_request__partial_fit: ClassVar = {"sample_weight": False, "check_input": UNUSED}

    n_samples_seen_: float
    var_: np.ndarray
    batch_size_: int

    def __init__(
        self,
        n_components: float | CountRule | None = None,
        *,
        whiten: bool = False,
        copy: bool = True,
        batch_size: int | None = None,
        center: bool = True,
        scale: bool = False,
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
        iterated_power: int | Auto = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: Normalizer = "auto",
    ) -> None:
        arguments = locals()  # scikit-learn needs the signature spelt out
        super().__init__(**{name: arguments[name] for name in PARAMETERS})
        self.batch_size = batch_size

    def fit(self, X: Matrix, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Start again from X. `partial_fit` can add to it afterwards.

        Parameters
        ----------
        X, y, sample_weight
            As for `PCA.fit`.

        Returns
        -------
        self

        Examples
        --------
        >>> from fastpca import IncrementalPCA
        >>> IncrementalPCA().fit([[0, 0], [3, 4]]).partial_fit([[6, 2]]).mean_
        array([3., 2.])
        """
        settings = self._settings()
        source = weighted(as_source(X), sample_weight)
        model, summary = fit_and_summarise(source, settings)
        self._adopt(model, source.names)
        self._hold(summary)
        return self

    def partial_fit(
        self,
        X: Matrix,
        y: object = None,
        check_input: bool = True,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add any number of rows. A batch that is empty, or that raises, adds nothing.

        Parameters
        ----------
        X, y, sample_weight
            As for `PCA.fit`.
        check_input : bool
            Accepted as in scikit-learn. Input is always checked.

        Returns
        -------
        self

        Examples
        --------
        >>> from fastpca import IncrementalPCA
        >>> IncrementalPCA().partial_fit([[0, 0]]).partial_fit([[3, 4], [6, 2]]).n_samples_seen_
        3
        """
        settings = self._settings()
        if _is_empty(X, sample_weight):
            return self
        source = weighted(as_source(X), sample_weight)
        if settings.missing != "raise":
            raise ValueError(
                f"missing={settings.missing!r} needs all the rows at once. Use fit, or fill each "
                "batch first."
            )
        settings.most_components(None, source.columns)
        summary = self._summary_to_add_to(source.columns, source.names)
        summary = summary or one_pass.empty_summary(source, settings)
        return self._move_on(one_pass.with_batch(summary, source, settings), source.names)

    def merge(self, other: "IncrementalPCA") -> Self:
        """Add the rows that another IncrementalPCA has seen.

        Parameters
        ----------
        other : IncrementalPCA
            It stays as it is.

        Returns
        -------
        self

        Examples
        --------
        >>> from fastpca import IncrementalPCA
        >>> other = IncrementalPCA().partial_fit([[3, 4]])
        >>> IncrementalPCA(1).partial_fit([[0, 0]]).merge(other).components_
        array([[0.6, 0.8]])
        """
        if not isinstance(other, IncrementalPCA):
            raise TypeError(f"merge takes an IncrementalPCA, not {type(other).__name__}.")
        theirs = vars(other).get("_summary")
        if theirs is None:
            return self
        if theirs.center != self.center:
            raise ValueError("Rows seen with different values of `center` cannot be merged.")
        names = fitted_columns(vars(other))
        ours = self._summary_to_add_to(theirs.columns, names)
        settings = self._settings()
        if ours is None:
            one_pass.require_memory(theirs, settings)
            return self._move_on(theirs, names)
        return self._move_on(one_pass.merged(ours, theirs, settings), names)

    def fit_covariance(self, *arguments: Any, **options: Any) -> NoReturn:
        """Not available: a covariance matrix alone cannot be added to."""
        raise ValueError("fit_covariance is a method of PCA. IncrementalPCA needs rows.")

    if not TYPE_CHECKING:  # or any misspelt attribute would pass

        def __getattr__(self, name: str) -> Any:
            if name in SOLVED:
                self._attributes()
            return object.__getattribute__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: state[name] for name in state if name not in ("_summary", "_lock")}

    def _summary_to_add_to(self, count: int, names: Sequence[Hashable] | None) -> Summary | None:
        summary = vars(self).get("_summary")
        if summary is not None:
            check_columns(self, summary.columns, count, names)
            if self.center != summary.center:
                raise ValueError("`center` cannot change between batches.")
        return summary

    def _move_on(self, summary: Summary, names: Sequence[Hashable] | None) -> Self:
        """To a summary of more rows, whose results are not known yet."""
        if "_summary" not in vars(self):
            self._set_columns(summary.columns, names)
        for name in SOLVED & vars(self).keys():
            delattr(self, name)
        self._hold(summary)
        return self

    def _hold(self, summary: Summary) -> None:
        self._summary = summary
        self._lock = RLock()  # so that readers on many threads reduce and solve it only once
        self.n_samples_seen_ = summary.weight
        self.batch_size_ = vars(self).get("batch_size") or ROWS_PER_COLUMN * summary.columns

    def _reduced_summary(self) -> Summary | None:
        """The summary with no batches waiting. It replaces the one that had some."""
        if "_summary" not in vars(self):
            return None
        with self._lock:
            if self._summary.waiting:
                self._summary = one_pass.flushed(self._summary, self._settings())
            return self._summary

    def _attributes(self) -> Attributes:
        if "_summary" in vars(self) and "_published" not in vars(self):
            with self._lock:
                if "_published" not in vars(self):
                    self._solve()
        return vars(self)

    def _solve(self) -> None:
        settings = self._settings()
        summary = self._reduced_summary()
        assert summary is not None
        try:
            model = fit_summary(summary, settings)
        except ValueError as error:  # too few rows so far
            raise NotFittedError(str(error)) from None
        self._warn_unless_converged(model.report)
        # In one step, for other readers. What the user has assigned meanwhile stays.
        self.__dict__ = self._publish(model) | vars(self)

    def _attributes_of(self, model: Model) -> dict[str, Any]:
        deviations = model.column_deviations * (1 if model.scale is None else model.scale)
        with np.errstate(over="ignore"):
            variances = deviations**2 * (1 - model.ddof / (model.n_samples or np.inf))
        return super()._attributes_of(model) | {"var_": variances}

    def _parameters(self) -> dict[str, Any]:
        return super()._parameters() | {"batch_size": self.batch_size}

    def _settings(self) -> Settings:
        check("batch_size", self.batch_size)
        return super()._settings()

    def _to_save(self) -> Learnt:
        """With too few rows to solve for, the summary alone."""
        summary = self._reduced_summary()
        if summary is None:
            return super()._to_save()
        with suppress(NotFittedError):
            return Learnt(self.model_, summary)
        return Learnt(None, summary)

    def _restore(self, learnt: Learnt) -> None:
        super()._restore(learnt)
        if learnt.summary is not None:
            self._hold(learnt.summary)


def _is_empty(X: Matrix, sample_weight: ArrayLike | None) -> bool:
    """Whether a batch has no rows, and no weights that say it should have some."""
    if not has_no_rows(X):
        return False
    return sample_weight is None or np.isscalar(sample_weight) or has_no_rows(sample_weight)
