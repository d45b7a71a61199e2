"""The frozen result of a fit, what it does to rows, and how it is stored."""

from .model import FitReport, Model
from .rows import Rows

__all__ = ["FitReport", "Model", "Rows"]
