"""Read a fitted model: tables of variables and of rows, control limits, rotation, and a count.

Rows are variables or observations, and columns are components. Tables of variables are pandas
frames if the fit had column names, and tables of rows are if X is a data frame.
"""

from .distances import Distances, hotelling_t2, spe, t2_and_spe
from .interpretation import contributions, correlations, cos2, loadings, summary
from .limits import Limits, control_limits
from .parallel import ParallelAnalysis, parallel_analysis
from .rotation import varimax

__all__ = [
    "Distances",
    "Limits",
    "ParallelAnalysis",
    "contributions",
    "control_limits",
    "correlations",
    "cos2",
    "hotelling_t2",
    "loadings",
    "parallel_analysis",
    "spe",
    "summary",
    "t2_and_spe",
    "varimax",
]
