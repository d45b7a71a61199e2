"""New figures and axes, and what all plots write on them."""

from typing import Any, TypeAlias

from .. import BasePCA
from .._utils.extras import require

Axes: TypeAlias = Any  # matplotlib's, in 2-D or 3-D; naming its class would import it

INK = "0.15"  # the grey of arrows, names and limits


def new_figure(**options: Any) -> Any:
    require("matplotlib", "cli")
    from matplotlib import pyplot  # it picks a window system, which given axes do not need

    return pyplot.figure(layout="constrained", **options)


def given_or_new(ax: Axes | None, dimensions: int = 2) -> Axes:
    in_3d = dimensions == 3
    if ax is None:
        return new_figure().add_subplot(projection="3d" if in_3d else None)
    if (ax.name == "3d") != in_3d:
        kind = "with" if in_3d else "without"
        raise ValueError(f"{dimensions} components need axes made {kind} projection='3d'.")
    return ax


def component_name(pca: BasePCA, index: int) -> str:
    return f"PC{index + 1} ({pca.model_.variance_ratios[index]:.1%})"
