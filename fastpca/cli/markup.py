"""Pieces of an HTML page that needs no other file and runs no script."""

import io
import warnings
from collections.abc import Callable, Sequence
from html import escape

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

FIGURE_INCHES = (6, 4.8)
WIDE_INCHES = (11, 4)  # for one that has the width of the page
VECTOR_POINTS = 2000  # more are embedded as an image, to keep the page small
IMAGE_DPI = 150
POSITIVE_RGB = "31 119 180"  # Matplotlib's blue
NEGATIVE_RGB = "255 127 14"  # and its orange
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 70rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem } h2 { margin-top: 2.2rem; border-bottom: 1px solid #ddd }
ul { padding-left: 1.2rem } p, caption { color: #555 } caption { text-align: left }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr));
        gap: 1.5rem; align-items: start }
svg { width: 100%; height: auto } .scroll { overflow-x: auto } .scroll svg { min-width: 40rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .7rem; text-align: right; border-bottom: 1px solid #eee }
th { overflow-wrap: normal } td { white-space: nowrap }
.text { text-align: left; white-space: normal; overflow-wrap: anywhere; min-width: 6em }
@media (max-width: 30rem) { table { font-size: .8rem } th, td { padding: .15rem .3rem } }
"""


def document(title: str, body: str) -> str:
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>{escape(title)}</title><style>{STYLE}</style></head><body>
<h1>{escape(title)}</h1>{body}
</body></html>
"""


def bullets(lines: Sequence[str]) -> str:
    items = "".join(f"<li>{escape(line)}</li>" for line in lines)
    return f"<ul>{items}</ul>"


def side_by_side(pieces: Sequence[str]) -> str:
    return f'<div class="pair">{"".join(pieces)}</div>'


def figure(
    title: str, draw: Callable[[Axes], object], inches: tuple[float, float] = FIGURE_INCHES
) -> str:
    """Inline SVG whose text the browser sets, since it has fonts for more scripts."""
    svg = io.StringIO()
    with (
        rc_context({"svg.fonttype": "none", "svg.hashsalt": title, "svg.id": None}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        picture = Figure(inches, layout="constrained")
        ax = picture.add_subplot()
        draw(ax)
        for points in ax.collections:
            points.set_rasterized(len(np.asarray(points.get_offsets())) > VECTOR_POINTS)
        no_metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        picture.savefig(svg, format="svg", dpi=IMAGE_DPI, metadata=no_metadata)
    _, _, rest = svg.getvalue().partition("<svg")
    return f'<svg role="img" aria-label="{title}"{rest}'


def wide_figure(title: str, draw: Callable[[Axes], object]) -> str:
    """It scrolls on a narrow screen, where its text would be too small to read."""
    return f'<div class="scroll">{figure(title, draw, WIDE_INCHES)}</div>'


def table(
    headings: Sequence[str],
    rows: Sequence[Sequence[str]],
    caption: str = "",
    text_columns: int = 1,
    shades: np.ndarray | None = None,
) -> str:
    """The first columns hold text, which wraps. `shades` run from -1 to 1, for the others."""
    top = [_text("th", heading) for heading in headings[:text_columns]]
    top += [f"<th>{escape(heading)}</th>" for heading in headings[text_columns:]]
    lines = [f"<tr>{''.join(top)}</tr>"]
    if caption:
        lines.insert(0, f"<caption>{escape(caption)}</caption>")
    for index, row in enumerate(rows):
        numbers = row[text_columns:]
        row_shades = [None] * len(numbers) if shades is None else shades[index]
        cells = [_text("td", text) for text in row[:text_columns]]
        cells += map(_number, numbers, row_shades)
        lines.append(f"<tr>{''.join(cells)}</tr>")
    content = "\n".join(lines)
    return f'<div class="scroll"><table>{content}</table></div>'


def _text(tag: str, text: str) -> str:
    return f'<{tag} class="text">{escape(text)}</{tag}>'


def _number(text: str, shade: float | None) -> str:
    if shade is None:
        return f"<td>{escape(text)}</td>"
    rgb = POSITIVE_RGB if shade > 0 else NEGATIVE_RGB
    return f'<td style="background: rgb({rgb} / {abs(shade) / 2:.2f})">{escape(text)}</td>'
