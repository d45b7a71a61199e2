"""Exact principal component analysis of large matrices, on NumPy, Numba or CuPy.

`PCA`, `IncrementalPCA` and `TruncatedSVD` replace scikit-learn's. `svd` gives U, S and Vt, and
`batched_pca` fits many small matrices at once. `open_data` reads files in blocks, and `load`
opens a saved model. `analysis` and `plot` hold functions of a fitted model, and `integrations`
serves ONNX, scanpy and xarray.

Examples
--------
>>> from fastpca import PCA
>>> PCA(1).fit_transform([[0, 0], [3, 4], [6, 8]]).round(6).ravel().tolist()
[-5.0, 0.0, 5.0]
"""

from typing import TYPE_CHECKING

__version__ = "0.2.0"
__all__ = [
    "PCA",
    "BasePCA",
    "Batch",
    "Dataset",
    "FitReport",
    "IncrementalPCA",
    "Model",
    "Rows",
    "Source",
    "TruncatedSVD",
    "analysis",
    "batched_pca",
    "integrations",
    "load",
    "open_data",
    "plot",
    "svd",
]

if TYPE_CHECKING:
    from . import analysis, integrations, plot
    from .estimators.base import BasePCA
    from .estimators.batched import batched_pca
    from .estimators.incremental import IncrementalPCA
    from .estimators.loading import load
    from .estimators.pca import PCA
    from .estimators.svd import svd
    from .estimators.truncated import TruncatedSVD
    from .model import FitReport, Model, Rows
    from .sources import Source
    from .sources.files import Batch, Dataset, open_data
else:
    # scikit-learn takes a second to import and NumPy a tenth, so each name waits until it is used.
    from ._utils.lazy import lazy_names

    __getattr__ = lazy_names(
        __name__,
        analysis=".analysis",
        integrations=".integrations",
        plot=".plot",
        BasePCA=".estimators.base",
        batched_pca=".estimators.batched",
        IncrementalPCA=".estimators.incremental",
        load=".estimators.loading",
        PCA=".estimators.pca",
        svd=".estimators.svd",
        TruncatedSVD=".estimators.truncated",
        FitReport=".model",
        Model=".model",
        Rows=".model",
        Source=".sources",
        Batch=".sources.files",
        Dataset=".sources.files",
        open_data=".sources.files",
    )


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
