"""Variables as named arrows from the origin."""

from unicodedata import east_asian_width

import numpy as np

from .. import BasePCA
from .canvas import INK, Axes
from .text import literal

# About the sizes of names in small type, as shares of the longest arrow.
LETTER_WIDTH = 0.045
NAME_WIDTH = 0.5
NAME_HEIGHT = 0.11
NAME_MARGIN = 0.03
# Keeping an arrow clear of its ends would take matplotlib longer than drawing it.
ARROW = {"arrowstyle": "->", "color": INK, "shrinkA": 0, "shrinkB": 0}


def draw(ax: Axes, pca: BasePCA, tips: np.ndarray, max_arrows: int) -> None:
    """The longest of the arrows to `tips`, which has a row for each variable."""
    lengths = np.hypot(*tips.T)
    radius = lengths.max()
    longest = np.argsort(-lengths, kind="stable")[: max(max_arrows, 0)]
    shown = longest[lengths[longest] > 0]
    names = [_variable_name(pca, index) for index in shown]
    style = literal(names) | {"color": INK, "fontsize": "small", "va": "center"}
    style["bbox"] = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}
    ax.axhline(0, color="0.8", linewidth=0.6, zorder=0)
    ax.axvline(0, color="0.8", linewidth=0.6, zorder=0)
    places = _places_for_names(tips[shown], radius)
    leaders = np.hstack([tips[shown], places, np.full(places.shape, np.nan)])  # NaN lifts the pen
    ax.plot(*leaders.reshape(-1, 2).T, color="0.5", linewidth=0.5)
    for tip, place, name in zip(tips[shown], places, names, strict=True):
        ax.annotate("", tip, (0, 0), arrowprops=ARROW)
        ax.text(*place, name, ha="left" if tip[0] >= 0 else "right", **style)
        end = place[0] + np.copysign(_width(name) * radius, tip[0])
        ax.update_datalim([(end, place[1])])  # the limits of axes ignore text


def _variable_name(pca: BasePCA, index: int) -> str:
    if hasattr(pca, "feature_names_in_"):
        return str(pca.feature_names_in_[index])
    return f"x{index}"


def _width(name: str) -> float:
    double = [letter for letter in name if east_asian_width(letter) in ("W", "F")]
    return LETTER_WIDTH * (len(name) + len(double))


def _places_for_names(tips: np.ndarray, radius: float) -> np.ndarray:
    """Beside their tips, each moved up or down until it is clear of those nearer the x axis."""
    height = NAME_HEIGHT * radius
    places = tips + np.where(tips >= 0, 1, -1) * [NAME_MARGIN * radius, 0]
    order = np.argsort(abs(tips[:, 1]))
    for done, index in enumerate(order):
        place = places[index]
        others = places[order[:done]]
        same_side = others[:, 0] * place[0] > 0
        overlapping = abs(others[:, 0] - place[0]) < NAME_WIDTH * radius
        taken = others[same_side & overlapping, 1]
        while (abs(taken - place[1]) < height).any():
            place[1] += np.copysign(height / 4, place[1])
    return places
