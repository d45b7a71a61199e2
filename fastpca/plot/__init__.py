"""Pictures of a fitted model. Each function takes or makes matplotlib axes, and returns them."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        "fastpca.plot needs matplotlib. In the fastpca folder run: pip install '.[cli]'"
    ) from error

from .charts import biplot, correlation_circle, scores, scree, t2_spe
from .images import components, reconstructions

__all__ = [
    "biplot",
    "components",
    "correlation_circle",
    "reconstructions",
    "scores",
    "scree",
    "t2_spe",
]
