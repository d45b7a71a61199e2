"""`fastpca transform` and `fastpca reconstruct`."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from .. import BasePCA, load
from .._utils.spans import spans
from .names import component_names, variable_names
from .passes import results, rows_at_once, scores
from .reading import open_input
from .startup import backend_for
from .summary import reading_lines, title
from .targets import check_targets
from .writers import Results, Storage, write_table


def run(arguments: Namespace) -> int:
    pca = load(arguments.model, scikit_learn=False)
    pca.memory_limit = arguments.memory_limit
    pca.progress = False  # it sees one batch at a time, so the rows are counted here
    storage = Storage(arguments.vector_column, arguments.dtype)
    storage.check(arguments.output)
    has_names = hasattr(pca, "feature_names_in_")
    data = open_input(
        arguments,
        fills_gaps=pca.missing != "raise",
        match=variable_names(pca) if has_names else None,
        fitted_na=pca.model_.na,
    )
    fills_by_model = pca.missing == "em"  # which is much more work for each cell
    pca.backend = arguments.backend if fills_by_model else backend_for(data, arguments.backend)
    check_targets(tables=[arguments.output], others=[], inputs=[arguments.model, *data.paths])
    _, columns = data.shape
    if columns != pca.n_features_in_:
        raise ValueError(
            f"{title(data)} has {columns} numeric columns, but the model has {pca.n_features_in_}."
        )
    # A model without names takes the columns by position, as the manual says.
    warnings.filterwarnings("ignore", "X has feature names, but")

    if arguments.command == "transform":
        names = component_names(pca)
        rows = scores(pca, data, arguments)
    elif arguments.transpose:
        pca.whiten = False
        all_scores = np.concatenate([part.values for part in scores(pca, data, arguments)])
        names = data.row_names() or [f"column_{at + 1}" for at in range(len(all_scores))]
        rows = _variables(pca, all_scores, data.names or variable_names(pca), arguments)
    else:
        names = data.names or variable_names(pca)
        rows = results(data, arguments, pca.denoise, width=len(names))
    write_table(arguments.output, names, rows, storage)
    print(*reading_lines(data), f"Wrote {arguments.output}", sep="\n", file=sys.stderr)
    return 0


def _variables(
    pca: BasePCA, scores: np.ndarray, names: list[str], arguments: Namespace
) -> Iterator[Results]:
    """The reconstruction as its file holds it, with a row for each variable."""
    model = pca.model_
    for span in spans(len(names), rows_at_once(arguments, width=len(scores))):
        values = scores @ model.components[:, span].astype(np.float64)
        if model.scale is not None:
            values *= model.scale[span]
        values += model.require_mean()[span]
        origin = {"variable": np.array(names[span], object)}
        yield Results(origin=origin, identifiers={}, values=values.T.astype(scores.dtype))
