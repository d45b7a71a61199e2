"""One driver, and the three kinds of problem that it solves."""

from .entry import fit, fit_and_summarise, fit_summary
from .given import fit_covariance

__all__ = ["fit", "fit_and_summarise", "fit_covariance", "fit_summary"]
