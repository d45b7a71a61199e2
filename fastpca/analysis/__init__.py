"""Read a fitted model: tables of variables and of rows, control limits, rotation, and counts.

Rows are variables or observations, and columns are components. Tables of variables are pandas
frames if the fit had column names, and tables of rows are if X is a data frame.
"""

from .diagnosis import spe_contributions, t2_contributions
from .distances import Distances, hotelling_t2, spe, t2_and_spe
from .interpretation import contributions, correlations, cos2, loadings, summary
from .limits import control_limits
from .parallel import ParallelAnalysis, parallel_analysis
from .quantiles import Limits
from .rotation import Rotation, rotate, varimax
from .validation import CrossValidation, cross_validate

__all__ = [
    "CrossValidation",
    "Distances",
    "Limits",
    "ParallelAnalysis",
    "Rotation",
    "contributions",
    "control_limits",
    "correlations",
    "cos2",
    "cross_validate",
    "hotelling_t2",
    "loadings",
    "parallel_analysis",
    "rotate",
    "spe",
    "spe_contributions",
    "summary",
    "t2_and_spe",
    "t2_contributions",
    "varimax",
]
