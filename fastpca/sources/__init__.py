"""Where blocks of rows come from."""

from .base import Source
from .convert import as_source
from .edited import Edited
from .memory import InMemory
from .output import check_out
from .weights import weighted

__all__ = ["Edited", "InMemory", "Source", "as_source", "check_out", "weighted"]
