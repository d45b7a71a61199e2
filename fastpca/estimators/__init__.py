"""The estimators. Only `pca`, `incremental` and `truncated` import scikit-learn."""

from .._utils.lazy import lazy_names

# Pickles from 0.1.0 look for the two classes here.
__getattr__ = lazy_names(__name__, PCA=".pca", IncrementalPCA=".incremental")
