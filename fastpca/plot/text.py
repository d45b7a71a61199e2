"""Text that is drawn as it was given."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from .canvas import Axes

LEGEND_ROWS = 10  # in a column


def literal(texts: Iterable[str]) -> dict[str, Any]:
    """Text properties that turn off markup, and add fonts for characters the default one lacks."""
    from matplotlib import font_manager, rcParams

    families = list(rcParams["font.family"])
    default = font_manager.findfont(font_manager.FontProperties())
    missing = {ord(letter) for text in texts for letter in text if not letter.isascii()}
    missing -= _characters(default)
    for font in sorted(font_manager.fontManager.ttflist, key=_upright_sans_first):
        if not missing:
            break
        if "Last Resort" not in font.name and missing & _characters(font.fname):
            missing -= _characters(font.fname)
            families.append(font.name)
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def legend(ax: Axes, colours: np.ndarray, names: list[str]) -> None:
    from matplotlib.lines import Line2D

    # Names go in afterwards, because matplotlib drops those with a leading underscore.
    box = ax.legend(
        [Line2D([], [], marker="o", linestyle="", color=colour) for colour in colours],
        ["-"] * len(names),
        loc="upper left" if ax.name == "3d" else "best",
        ncols=1 + (len(names) - 1) // LEGEND_ROWS,
        fontsize="small",
    )
    style = literal(names)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=name, **style)


def _upright_sans_first(font: Any) -> tuple[bool, bool, str]:
    """A sort key for faces that match the rest of the plot."""
    return font.style != "normal", "Sans" not in font.name, font.name


@cache
def _characters(path: str) -> frozenset[int]:
    from matplotlib import font_manager

    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):  # matplotlib's list of fonts outlives their files
        return frozenset()
