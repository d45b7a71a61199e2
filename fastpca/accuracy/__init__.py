"""The one owner of accuracy: the contract, the ladder of precisions, and the verdicts.

Every threshold that decides whether an answer is good enough stands in this package.
"""

from .contract import Contract
from .ladder import FLOAT64, INT16, Precision, ladder
from .spectrum import Spectrum

__all__ = ["FLOAT64", "INT16", "Contract", "Precision", "Spectrum", "ladder"]
