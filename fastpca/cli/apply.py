"""`fastpca transform` and `fastpca reconstruct`."""

import sys
import warnings
from argparse import Namespace

from .. import load
from .reading import open_input, results
from .summary import component_names, reading_lines, title, variable_names
from .targets import check_targets
from .writers import write_table


def run(arguments: Namespace) -> int:
    pca = load(arguments.model, scikit_learn=False)
    pca.backend = arguments.backend
    pca.memory_limit = arguments.memory_limit
    pca.progress = False  # it sees one batch at a time, so the rows are counted here
    has_names = hasattr(pca, "feature_names_in_")
    data = open_input(
        arguments,
        fills_gaps=pca.missing != "raise",
        match=variable_names(pca) if has_names else None,
        fitted_na=pca.model_.na,
    )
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
        rows = results(data, arguments, pca.transform, width=len(names))
    else:
        names = data.names or variable_names(pca)
        rows = results(data, arguments, pca.denoise, width=len(names))
    write_table(arguments.output, names, rows)
    print(*reading_lines(data), f"Wrote {arguments.output}", sep="\n", file=sys.stderr)
    return 0
