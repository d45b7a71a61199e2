"""The estimator, less scikit-learn, whose import takes a second that the command line spares."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Self

from numpy.typing import ArrayLike

from .._utils.matrices import Matrix
from ..blocks.arrays import is_host_csc
from ..fitting import fit, fit_covariance
from ..model.truncation import truncated
from ..planning.parameters import COUNT
from ..sources import InMemory, as_source, weighted
from .transformer import Transformer


class BasePCA(Transformer):
    """`PCA` without scikit-learn, for programs that must start quickly.

    It has the same parameters, attributes and methods, less `get_params`, `set_params`,
    `set_output` and `get_feature_names_out`.

    Examples
    --------
    >>> from fastpca import BasePCA
    >>> BasePCA(1).fit([[0, 0], [3, 4]]).components_
    array([[0.6, 0.8]])
    """

    __module__ = "fastpca"  # which is where pickles look for it, however the package is laid out

    def fit(self, X: Matrix, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the components of X.

        Parameters
        ----------
        X : matrix of shape (n_samples, n_features)
            An array, list, sparse matrix, data frame, tensor, AnnData or Dask array; a source
            from `open_data`; an iterator of 2-D batches, or a function that returns one.
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            Frequencies: integers give the fit of repeated rows. Their sum must exceed `ddof`.

        Returns
        -------
        self

        Examples
        --------
        >>> from fastpca import PCA
        >>> PCA(1).fit([[0, 0], [3, 4]], sample_weight=[3, 1]).mean_
        array([0.75, 1.  ])
        """
        settings = self._settings()
        source = as_source(X)
        model = fit(weighted(source, sample_weight), settings)
        return self._adopt(model, source.names)

    def fit_transform(
        self, X: Matrix, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Matrix:
        """Find the components of X and return its scores, exactly as `fit(X).transform(X)` does.

        A fit has no gradient, so the scores of a tensor have none.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`, except that X is read twice and so cannot be an iterator.

        Returns
        -------
        scores : matrix of shape (n_samples, n_components)

        Examples
        --------
        >>> from fastpca import PCA
        >>> PCA(1).fit_transform([[0, 0], [6, 8]])
        array([[-5.],
               [ 5.]])
        """
        if isinstance(X, Iterator):
            raise ValueError(
                "fit_transform reads X twice. Pass a function that returns the iterator."
            )
        source = as_source(X)
        self.fit(source, y, sample_weight)
        rows = X if is_host_csc(X) else source  # which `transform` would not have converted
        return BasePCA.transform(self, rows)  # set_output has wrapped this method already

    def fit_covariance(
        self,
        C: Matrix,
        mean: ArrayLike | None = None,
        scale: ArrayLike | None = None,
        n_samples: int | None = None,
    ) -> Self:
        """Find the components from a covariance or correlation matrix.

        Parameters
        ----------
        C : matrix of shape (n_features, n_features)
        mean : array of shape (n_features,), optional
            The data's mean, which `transform` needs.
        scale : array of shape (n_features,), optional
            The data's standard deviations, where C is a correlation matrix.
        n_samples : int, optional
            The number of rows, which `singular_values_` and the rules for `n_components` need.

        Returns
        -------
        self

        Examples
        --------
        >>> from fastpca import PCA
        >>> PCA().fit_covariance([[1, 0.5], [0.5, 1]]).explained_variance_
        array([1.5, 0.5])
        """
        settings = self._settings()
        source = InMemory.of(C, "C")
        return self._adopt(fit_covariance(source, mean, scale, n_samples, settings), source.names)

    def truncate(self, n_components: int) -> Self:
        """A new estimator with only the leading components, as if it had been fitted with so few.

        Under `missing="em"` it fills gaps from the same factors as this one.

        Parameters
        ----------
        n_components : int
            At most `n_components_`.

        Returns
        -------
        estimator : of the same class
            This one stays as it is.

        Examples
        --------
        >>> from fastpca import PCA
        >>> pca = PCA(ddof=0).fit([[2, 1], [2, -1], [-2, 1], [-2, -1]]).truncate(1)
        >>> pca.explained_variance_, float(pca.noise_variance_)
        (array([4.]), 1.0)
        """
        model = self.model_
        most = len(model.components)
        if not COUNT.accepts(n_components) or n_components > most:
            raise ValueError(
                f"n_components must be an integer from 0 to the {most} that were fitted. Got "
                f"{n_components!r} instead."
            )
        estimator = deepcopy(self)
        estimator.n_components = n_components
        vars(estimator).update(self._publish(truncated(model, n_components)))
        return estimator
