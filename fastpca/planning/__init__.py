"""Checked settings, the choice of a backend, and the choice of a method."""

from .dispatching import dispatch
from .mapping import map_blocks
from .planner import Plan, plan
from .settings import Settings

__all__ = ["Plan", "Settings", "dispatch", "map_blocks", "plan"]
