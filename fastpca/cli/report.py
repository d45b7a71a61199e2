"""One HTML page that needs no other file and runs no script."""

import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from .. import BasePCA, analysis, plot
from ..blocks import stack
from . import summary
from .dataset import Dataset
from .survey import Survey, largest, survey

MOST_VARIABLES, MOST_COMPONENTS = 50, 8  # in the table of loadings
VECTOR_POINTS = 2000  # more are embedded as an image, to keep the page small
ALPHA = 0.01
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 70rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem } h2 { margin-top: 2.2rem; border-bottom: 1px solid #ddd }
ul { padding-left: 1.2rem } p, caption { color: #555 } caption { text-align: left }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr));
        gap: 1.5rem; align-items: start }
svg { width: 100%; height: auto } .scroll { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: .15rem .7rem; text-align: right; border-bottom: 1px solid #eee }
th:first-child, td:first-child { text-align: left }
"""


def page(pca: BasePCA, data: Dataset) -> str:
    rows, title = survey(pca, data), escape(f"Principal components of {data.title}")
    facts = "".join(f"<li>{escape(x)}</li>" for x in [*summary.reading(data), summary.method(pca)])
    scree = _figure("Scree plot", lambda ax: plot.scree(pca, ax=ax))
    variances = _table(summary.VARIANCE_HEADINGS, summary.variances(pca))
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>{title}</title><style>{STYLE}</style></head><body>
<h1>{title}</h1><ul>{facts}</ul>
<h2>Scree plot and variances</h2><div class="pair">{scree}{variances}</div>
<h2>Scores and biplot</h2>{_scores(pca, data, rows)}
<h2>Loadings</h2>{_loadings(pca)}
<h2>Outlying rows</h2>{_outliers(pca, data, rows)}
</body></html>
"""


def _figure(title: str, draw: Callable[[Any], Any]) -> str:
    """Inline SVG whose text the browser sets, since it has fonts for more scripts."""
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": title, "svg.id": None}
    with rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, svg = Figure((6, 4.8), layout="constrained"), io.StringIO()
        for points in draw(figure.add_subplot()).collections:
            points.set_rasterized(len(points.get_offsets()) > VECTOR_POINTS)
        metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        figure.savefig(svg, format="svg", dpi=150, metadata=metadata)
    return f'<svg role="img" aria-label="{title}"' + svg.getvalue().partition("<svg")[2]


def _table(
    headings: Iterable[str], rows: Iterable[Sequence[str]], caption: str = "", shades: Any = None
) -> str:
    """`shades` run from -1 to 1, for all columns but the first."""

    def cell(row: int, column: int, text: str) -> str:
        if shades is None or not column:
            return f"<td>{escape(text)}</td>"
        shade = shades[row, column - 1]
        colour = f"rgb({'31 119 180' if shade > 0 else '255 127 14'} / {abs(shade) / 2:.2f})"
        return f'<td style="background: {colour}">{escape(text)}</td>'

    head = "".join(f"<th>{escape(heading)}</th>" for heading in headings)
    body = "\n".join(
        f"<tr>{''.join(cell(i, j, text) for j, text in enumerate(row))}</tr>"
        for i, row in enumerate(rows)
    )
    title = caption and f"<caption>{escape(caption)}</caption>"
    return f'<div class="scroll"><table>{title}<tr>{head}</tr>\n{body}</table></div>'


def _scores(pca: BasePCA, data: Dataset, rows: Survey) -> str:
    X = data.matrix(stack([rows.sample, *(row.values for row in rows.unsampled)]))
    labels = [*rows.labels, *(row.label for row in rows.unsampled)] if data.label_column else None
    note = ""
    if len(rows.labels) < data.kept:
        note = f"<p>A random {len(rows.labels):,} of {data.kept:,} rows, and the outlying ones.</p>"
    if pca.n_components_ == 0:
        return "<p>No component was kept.</p>"
    if pca.n_components_ == 1:
        figures = _figure("Scores", lambda ax: _histogram(ax, pca.transform(X)[:, 0]))
        note += "<p>A biplot needs two components.</p>"
    else:
        figures = _figure("Scores", lambda ax: plot.scores(pca, X, labels, ax=ax))
        figures += _figure("Biplot", lambda ax: plot.biplot(pca, X, labels, ax=ax))
    return f'{note}<div class="pair">{figures}</div>'


def _histogram(ax: Any, scores: np.ndarray) -> Any:
    ax.hist(scores, "sturges")
    ax.set(xlabel="PC1", ylabel="Rows")
    return ax


def _loadings(pca: BasePCA) -> str:
    values, names = summary.loadings(pca)[:, :MOST_COMPONENTS], summary.variable_names(pca)
    shown = np.sort(np.argsort(-np.linalg.norm(values, axis=1), kind="stable")[:MOST_VARIABLES])
    note = "Each component's axis times its standard deviation."
    if len(shown) < len(names) or pca.n_components_ > MOST_COMPONENTS:
        note += (
            f" Shown: {len(shown)} of {len(names):,} columns, the largest, on {values.shape[1]} of "
            f"{pca.n_components_:,} components. --loadings writes them all."
        )
    values = values[shown]
    rows = [[names[i], *(f"{x:.3g}" for x in row)] for i, row in zip(shown, values, strict=True)]
    headings = ["Column", *summary.component_names(pca)[:MOST_COMPONENTS]]
    shades = values / (abs(values).max(initial=0) or 1)
    return f"<p>{note}</p>{_table(headings, rows, shades=shades)}"


def _outliers(pca: BasePCA, data: Dataset, rows: Survey) -> str:
    try:
        limits = analysis.control_limits(pca, data.matrix(rows.sample), ALPHA)._asdict()
    except ValueError:  # too few rows for the components
        limits = {}
    statistics = {"t2": ("Hotelling's T²", "Farthest out along the components")}
    if pca.explained_variance_ratio_.sum() < 1 - 1e-6:  # else the errors are only rounding
        statistics["spe"] = ("SPE", "Worst fitted by the components")
    tables = ""
    for key, (name, caption) in statistics.items():
        limit, labelled = limits.get(key), bool(data.label_column)
        table = [
            [row.name, *[row.label] * labelled, f"{(x := getattr(row, key)):.4g}"]
            + (["yes" if x > limit else "no"] if limit else [])
            for row in largest(rows.extremes, key)
        ]
        headings = ["Row", *[data.label_column or ""] * labelled, name]
        tables += _table(headings + ([f"Above {limit:.4g}"] if limit else []), table, caption)
    note = f"<p>By chance, {ALPHA:.0%} of ordinary rows are above each limit.</p>" * bool(limits)
    return f'{note}<div class="pair">{tables}</div>'
