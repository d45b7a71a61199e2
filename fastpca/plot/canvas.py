"""New axes, and text that is drawn as it was given."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams


def new_figure(**options: Any) -> Any:
    from matplotlib import pyplot  # it picks a window system, which given axes do not need

    return pyplot.figure(layout="constrained", **options)


def axes(ax: Any, dimensions: int = 2) -> Any:
    if ax is None:
        return new_figure().add_subplot(projection="3d" if dimensions == 3 else None)
    if (ax.name == "3d") != (dimensions == 3):
        kind = "with" if dimensions == 3 else "without"
        raise ValueError(f"{dimensions} components need axes made {kind} projection='3d'.")
    return ax


def component_name(pca: Any, index: int) -> str:
    return f"PC{index + 1} ({pca.explained_variance_ratio_[index]:.1%})"


def literal(texts: Iterable[str]) -> dict[str, Any]:
    """Text properties that turn off markup, and add fonts for characters the default one lacks."""
    families = list(rcParams["font.family"])
    default = font_manager.findfont(font_manager.FontProperties())
    missing = {ord(letter) for text in texts for letter in text if not letter.isascii()}
    missing -= _characters(default)
    # Upright sans-serif faces first, to match the rest of the plot.
    for font in sorted(
        font_manager.fontManager.ttflist,
        key=lambda font: (font.style != "normal", "Sans" not in font.name, font.name),
    ):
        if missing and "Last Resort" not in font.name and missing & _characters(font.fname):
            missing -= _characters(font.fname)
            families.append(font.name)
    return {"parse_math": False, "usetex": False, "fontfamily": families}


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):  # matplotlib's list of fonts outlives their files
        return frozenset()


def legend(ax: Any, handles: list[Any], names: list[str]) -> None:
    # Names go in afterwards, because matplotlib drops those with a leading underscore.
    place, columns = "upper left" if ax.name == "3d" else "best", 1 + len(names) // 11
    box = ax.legend(handles, ["-"] * len(names), loc=place, ncols=columns, fontsize="small")
    style = literal(names)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=name, **style)
