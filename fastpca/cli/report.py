"""What the report shows of a fit."""

from contextlib import suppress
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from .. import BasePCA, Batch, Dataset, analysis, plot
from . import markup, summary
from .survey import Outlier, Survey

# In the table of loadings.
MOST_VARIABLES = 50
MOST_COMPONENTS = 8

ALPHA = 0.01  # the share of ordinary rows above each limit
ROUNDING_SHARE = 1e-6  # where the components leave less of the variance, SPE is only rounding


def page(pca: BasePCA, data: Dataset, survey: Survey) -> str:
    scree = markup.figure("Scree plot", partial(plot.scree, pca))
    variances = markup.table(summary.VARIANCE_HEADINGS, summary.variance_rows(pca))
    sections = [
        markup.bullets([*summary.reading_lines(data), summary.method_line(pca)]),
        f"<h2>Scree plot and variances</h2>{markup.side_by_side([scree, variances])}",
        f"<h2>Scores and biplot</h2>{_scores(pca, data, survey)}",
        f"<h2>Loadings</h2>{_loadings(pca)}",
        f"<h2>Outlying rows</h2>{_outliers(pca, data, survey)}",
    ]
    return markup.document(f"Principal components of {summary.title(data)}", "\n".join(sections))


def _scores(pca: BasePCA, data: Dataset, survey: Survey) -> str:
    if pca.n_components_ == 0:
        return "<p>No component was kept.</p>"
    notes = ""
    if len(survey.sample) != data.kept_rows:
        share = f"{len(survey.sample):,} of {data.kept_rows:,}"
        notes += f"<p>A random {share} rows, and the outlying ones.</p>"
    X = survey.plotted
    if pca.n_components_ == 1:
        notes += "<p>A biplot needs two components.</p>"
        figures = [markup.figure("Scores", partial(_histogram, pca.transform(X)[:, 0]))]
    else:
        labels = None if data.label_column is None else _texts(X, data.label_column)
        figures = [
            markup.figure("Scores", lambda ax: plot.scores(pca, X, labels, ax=ax)),
            markup.figure("Biplot", lambda ax: plot.biplot(pca, X, labels, ax=ax)),
        ]
    return notes + markup.side_by_side(figures)


def _histogram(scores: np.ndarray, ax: Axes) -> None:
    ax.hist(scores, "sturges")
    ax.set(xlabel="PC1", ylabel="Rows")


def _loadings(pca: BasePCA) -> str:
    names = summary.variable_names(pca)
    components = summary.component_names(pca)[:MOST_COMPONENTS]
    values = summary.loadings(pca)[:, :MOST_COMPONENTS]
    longest_first = np.argsort(-np.linalg.norm(values, axis=1), kind="stable")
    shown = np.sort(longest_first[:MOST_VARIABLES])
    note = "Each component's axis times its standard deviation."
    if len(shown) < len(names) or len(components) < pca.n_components_:
        note += (
            f" Shown: {len(shown)} of {len(names):,} columns, the largest, on {len(components)} of "
            f"{pca.n_components_:,} components. --loadings writes them all."
        )
    rows = [[names[index], *(f"{value:.3g}" for value in values[index])] for index in shown]
    largest = abs(values[shown]).max(initial=0)
    shades = values[shown] / largest if largest else None
    return f"<p>{note}</p>{markup.table(['Column', *components], rows, shades=shades)}"


def _outliers(pca: BasePCA, data: Dataset, survey: Survey) -> str:
    t2_limit = None
    spe_limit = None
    note = ""
    with suppress(ValueError):  # too few rows for the components
        t2_limit, spe_limit = analysis.control_limits(pca, survey.sample, ALPHA)
        note = f"<p>By chance, {ALPHA:.0%} of ordinary rows are above each limit.</p>"
    caption = "Farthest out along the components"
    tables = [_outlier_table(data, survey.by_t2, "Hotelling's T²", t2_limit, caption)]
    if pca.explained_variance_ratio_.sum() < 1 - ROUNDING_SHARE:
        caption = "Worst fitted by the components"
        tables.append(_outlier_table(data, survey.by_spe, "SPE", spe_limit, caption))
    return note + markup.side_by_side(tables)


def _outlier_table(
    data: Dataset, outliers: list[Outlier], statistic: str, limit: float | None, caption: str
) -> str:
    columns = [("Row", [_row_name(data, outlier.row) for outlier in outliers])]
    if data.label_column is not None:
        labels = [_texts(outlier.row, data.label_column)[0] for outlier in outliers]
        columns.append((data.label_column, labels))
    columns.append((statistic, [f"{outlier.value:.4g}" for outlier in outliers]))
    if limit:
        verdicts = ["yes" if outlier.value > limit else "no" for outlier in outliers]
        columns.append((f"Above {limit:.4g}", verdicts))
    headings, cells = zip(*columns, strict=True)
    return markup.table(headings, list(zip(*cells, strict=True)), caption)


def _row_name(data: Dataset, row: Batch) -> str:
    if data.name_column is not None and (name := _texts(row, data.name_column)[0]):
        return name
    if len(data.paths) > 1:
        return f"row {row.numbers[0]} of {row.path.name}"
    return f"row {row.numbers[0]}"


def _texts(batch: Batch, column: str) -> list[str]:
    return ["" if cell is None else str(cell) for cell in batch.identifiers[column].to_pylist()]
