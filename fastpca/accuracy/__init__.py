"""The one owner of accuracy: the contract, the ladder of precisions, and the verdicts.

Every threshold that decides whether an answer is good enough stands in this package.
"""

from .contract import Contract
from .ladder import CORRECTED_INT16, FLOAT64, INT16, Precision, fixed_point_rung, ladder
from .spectrum import Spectrum

__all__ = [
    "CORRECTED_INT16",
    "FLOAT64",
    "INT16",
    "Contract",
    "Precision",
    "Spectrum",
    "fixed_point_rung",
    "ladder",
]
