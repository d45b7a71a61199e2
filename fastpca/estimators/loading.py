"""Opening a saved estimator."""

import os
from inspect import signature
from typing import TYPE_CHECKING, Any, Literal, overload

from ..model.archive import read_archive
from ..model.record import from_record
from .base import BasePCA
from .svd import BaseTruncatedSVD

if TYPE_CHECKING:
    from .pca import PCA


@overload
def load(path: str | os.PathLike[str], *, scikit_learn: Literal[True] = True) -> "PCA": ...
@overload
def load(path: str | os.PathLike[str], *, scikit_learn: Literal[False]) -> BasePCA: ...
def load(path: str | os.PathLike[str], *, scikit_learn: bool = True) -> BasePCA:
    """Open an estimator that `save` wrote, in this version of fastpca or an earlier one.

    Parameters
    ----------
    path : str or path
    scikit_learn : bool
        False gives a `BasePCA`, which applies the model without importing scikit-learn.

    Returns
    -------
    estimator : PCA, IncrementalPCA or TruncatedSVD
        An `IncrementalPCA` can carry on with `partial_fit`.

    Examples
    --------
    >>> from fastpca import PCA, load
    >>> PCA(1, whiten=True).fit([[0, 0], [3, 4]]).save("model.pca")
    >>> load("model.pca")
    PCA(n_components=1, whiten=True)
    """
    record = read_archive(path)
    learnt = from_record(record)
    parameters = record["parameters"]
    if learnt.model is None and not scikit_learn:
        raise ValueError(
            f"{path} holds an IncrementalPCA that has seen too few rows to be applied."
        )
    kind = _class_of(parameters, scikit_learn)
    estimator = kind(**{name: parameters[name] for name in signature(kind).parameters})
    estimator._set_columns(learnt.columns, record["names"])
    if record["headings"] is not None:
        vars(estimator)["_headings"] = record["headings"]
    estimator._restore(learnt)
    return estimator


def _class_of(parameters: dict[str, Any], scikit_learn: bool) -> type[BasePCA]:
    """Each class saves PCA's parameters, and any of its own."""
    is_svd = "algorithm" in parameters
    if not scikit_learn:
        return BaseTruncatedSVD if is_svd else BasePCA
    from .incremental import IncrementalPCA
    from .pca import PCA
    from .truncated import TruncatedSVD

    if is_svd:
        return TruncatedSVD
    return IncrementalPCA if "batch_size" in parameters else PCA
