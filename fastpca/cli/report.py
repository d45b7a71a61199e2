"""What the report shows of a fit."""

from contextlib import suppress
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from .. import BasePCA, Batch, Dataset, analysis, plot
from .._utils.shortening import shortened
from . import markup, summary
from .names import component_names, variable_names
from .selection import Outlier, Selection

# In the table of loadings.
MOST_VARIABLES = 50
MOST_COMPONENTS = 8

VARIANCE_ROWS = 15  # about as tall as the scree plot beside them
MOST_NAMED_ROWS = 30  # in the plot of scores, where more names would hide one another
NAME_MARGIN = 0.12  # of the range of the scores, on each side, to make room for them
LEAST_CURVE_POINTS = 10  # fewer columns under numbers are as likely to be the items of a survey
MOST_CURVES = 4

ALPHA = 0.01  # the share of ordinary rows above each limit
ROUNDING_SHARE = 1e-6  # where the components leave less of the variance, SPE is only rounding


def page(pca: BasePCA, data: Dataset, selection: Selection) -> str:
    scree = markup.figure("Scree plot", partial(plot.scree, pca))
    variances = markup.table(summary.VARIANCE_HEADINGS, summary.variance_rows(pca, VARIANCE_ROWS))
    sections = [
        markup.bullets([*summary.reading_lines(data), summary.method_line(pca)]),
        f"<h2>Scree plot and variances</h2>{markup.side_by_side([scree, variances])}",
        f"<h2>Scores and biplot</h2>{_scores(pca, data, selection)}",
        f"<h2>Loadings</h2>{_curves(pca)}{_loadings(pca)}",
        f"<h2>Outlying rows</h2>{_outliers(pca, data, selection)}",
    ]
    return markup.document(f"Principal components of {summary.title(data)}", "\n".join(sections))


def _scores(pca: BasePCA, data: Dataset, selection: Selection) -> str:
    if pca.n_components_ == 0:
        return "<p>No component was kept.</p>"
    notes = ""
    if len(selection.sample) != data.kept_rows:
        share = f"{len(selection.sample):,} of {data.kept_rows:,}"
        notes += f"<p>A random {share} rows, and the outlying ones.</p>"
    X = selection.plotted
    if pca.n_components_ == 1:
        notes += "<p>A biplot needs two components.</p>"
        figures = [markup.figure("Scores", partial(_histogram, pca.transform(X)[:, 0]))]
    else:
        labels = _labels(data, X)
        figures = [
            markup.figure("Scores", partial(_named_scores, pca, data, X)),
            markup.figure("Biplot", lambda ax: plot.biplot(pca, X, labels, ax=ax)),
        ]
    return notes + markup.side_by_side(figures)


def _labels(data: Dataset, rows: Batch) -> list[str] | None:
    if data.label_column is None:
        return None
    return [text or "(blank)" for text in _texts(rows, data.label_column)]


def _named_scores(pca: BasePCA, data: Dataset, rows: Batch, ax: Axes) -> None:
    plot.scores(pca, rows, _labels(data, rows), ax=ax)
    if data.name_column is None or len(rows) > MOST_NAMED_ROWS:
        return
    names = shortened(_texts(rows, data.name_column))
    ax.margins(NAME_MARGIN)
    for name, point in zip(names, pca.transform(rows)[:, :2], strict=True):
        text = ax.annotate(name, point, (0, 4), textcoords="offset points", ha="center")
        text.set(fontsize="x-small", parse_math=False, usetex=False, in_layout=False)


def _histogram(scores: np.ndarray, ax: Axes) -> None:
    ax.hist(scores, "sturges")
    ax.set(xlabel="PC1", ylabel="Rows")


def _curves(pca: BasePCA) -> str:
    """Loadings as curves, where the headings are numbers in order, such as wavelengths."""
    try:
        positions = np.array(variable_names(pca), float)
    except ValueError:
        return ""
    steps = np.diff(positions)
    in_order = (steps > 0).all() or (steps < 0).all()
    if len(positions) < LEAST_CURVE_POINTS or not in_order or pca.n_components_ == 0:
        return ""

    def draw(ax: Axes) -> None:
        ax.axhline(0, color="0.8", linewidth=0.6)
        curves = ax.plot(positions, analysis.loadings(pca.model_)[:, :MOST_CURVES])
        ax.legend(curves, component_names(pca)[:MOST_CURVES], fontsize="small")
        ax.set(xlabel="Column", ylabel="Loading", xlim=positions[[0, -1]])

    return markup.wide_figure("Loadings", draw)


def _leading_variables(loadings: np.ndarray) -> np.ndarray:
    """The largest on each component, in turn, or those of PC1 would fill the table."""
    sizes = abs(loadings[:, loadings.any(axis=0)])
    by_rank = np.argsort(-sizes, axis=0, kind="stable")[:MOST_VARIABLES].ravel()
    candidates = dict.fromkeys([*by_rank, *range(min(MOST_VARIABLES, len(loadings)))])
    return np.sort(list(candidates)[:MOST_VARIABLES])


def _loadings(pca: BasePCA) -> str:
    names = variable_names(pca)
    components = component_names(pca)[:MOST_COMPONENTS]
    values = analysis.loadings(pca.model_)[:, :MOST_COMPONENTS]
    shown = _leading_variables(values)
    note = "Each component's axis times its standard deviation."
    if len(components) < pca.n_components_:
        note += f" The first {len(components)} of {pca.n_components_:,} components are shown."
    if len(shown) < len(names):
        note += (
            f" Of {len(names):,} columns, these {len(shown)} have the largest on some component."
        )
    if len(shown) < len(names) or len(components) < pca.n_components_:
        note += " --loadings writes them all."
    style = "z.3f" if pca.scale is True else "z.3g"  # correlations, or in each column's units
    rows = [[names[index], *(format(value, style) for value in values[index])] for index in shown]
    largest = abs(values[shown]).max(initial=0)
    shades = values[shown] / largest if largest else None
    return f"<p>{note}</p>{markup.table(['Column', *components], rows, shades=shades)}"


def _outliers(pca: BasePCA, data: Dataset, selection: Selection) -> str:
    t2_limit = None
    spe_limit = None
    judge = selection.judge
    note = ""
    if judge is not pca:
        note = (
            f"<p>There are too few rows to judge them by {pca.n_components_:,} components, so the "
            f"first {judge.n_components_} are used.</p>"
        )
    with suppress(ValueError):  # too few rows for the components
        t2_limit, spe_limit = analysis.control_limits(judge, selection.sample, ALPHA)
        note += f"<p>By chance, {ALPHA:.0%} of ordinary rows are above each limit.</p>"
    caption = "Farthest out along the components"
    tables = [_outlier_table(data, selection.by_t2, "Hotelling's T²", t2_limit, caption)]
    if judge.explained_variance_ratio_.sum() < 1 - ROUNDING_SHARE:
        caption = "Worst fitted by the components"
        tables.append(_outlier_table(data, selection.by_spe, "SPE", spe_limit, caption))
    return note + markup.side_by_side(tables)


def _outlier_table(
    data: Dataset, outliers: list[Outlier], statistic: str, limit: float | None, caption: str
) -> str:
    columns = [("Row", [_row_name(data, outlier.row) for outlier in outliers])]
    if data.label_column is not None:
        labels = [_texts(outlier.row, data.label_column)[0] for outlier in outliers]
        columns.append((data.label_column, labels))
    text_columns = len(columns)
    columns.append((statistic, [f"{outlier.value:.4g}" for outlier in outliers]))
    if limit:
        verdicts = ["yes" if outlier.value > limit else "no" for outlier in outliers]
        columns.append((f"Above {limit:.4g}", verdicts))
    headings, cells = zip(*columns, strict=True)
    return markup.table(headings, list(zip(*cells, strict=True)), caption, text_columns)


def _row_name(data: Dataset, row: Batch) -> str:
    if data.name_column is not None and (name := _texts(row, data.name_column)[0]):
        return name
    if len(data.paths) > 1:
        return f"row {row.numbers[0]} of {row.path.name}"
    return f"row {row.numbers[0]}"


def _texts(batch: Batch, column: str) -> list[str]:
    return ["" if cell is None else str(cell) for cell in batch.identifiers[column].to_pylist()]
