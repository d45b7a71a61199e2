"""Pictures of a fitted model. Each function takes or makes matplotlib axes, and returns them.

matplotlib, which the `cli` extra installs, is imported by the first call.
"""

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
