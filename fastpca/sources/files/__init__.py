"""Files, and lists of them, as sources."""

from ..tables.batch import Batch
from .dataset import Dataset
from .opening import open_data

__all__ = ["Batch", "Dataset", "open_data"]
