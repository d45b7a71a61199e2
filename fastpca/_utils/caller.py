"""Where a warning should point."""

import sys
from types import FrameType

LIBRARIES = ("fastpca", "sklearn")


def outside_level() -> int:
    """The `stacklevel`, for the calling function, of the first frame in the user's own code."""
    frame: FrameType | None = sys._getframe(1)
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in LIBRARIES:
        frame = frame.f_back
        level += 1
    return level
