"""Files, and lists of them, as sources."""

from .opening import open_data

__all__ = ["open_data"]
