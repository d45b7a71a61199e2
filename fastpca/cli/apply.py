"""`fastpca transform` and `fastpca reconstruct`."""

import sys
from argparse import Namespace

from .. import load
from .dataset import Dataset
from .outputs import check_targets, write_table
from .summary import component_names, reading, variable_names


def run(arguments: Namespace) -> int:
    pca = load(arguments.model, scikit_learn=False)
    pca.backend, pca.memory_limit, pca.progress = arguments.backend, arguments.memory_limit, False
    fitted = getattr(pca, "feature_names_in_", None)
    arguments.fitted_na = list(pca.model_.na)
    data = Dataset(arguments, None if fitted is None else list(fitted), pca.missing != "raise")
    check_targets([arguments.output], [], [arguments.model, *data.paths])
    if data.columns != pca.n_features_in_:
        raise ValueError(
            f"{data.label} has {data.columns} numeric columns, but the model has "
            f"{pca.n_features_in_}."
        )
    names = list(map(str, data.names)) if fitted is None and data.names else variable_names(pca)
    data.names = None if fitted is None else list(fitted)  # they are matched, in any letter case
    if arguments.command == "transform":
        write_table(arguments.output, component_names(pca), data.results(pca.transform))
    else:
        write_table(arguments.output, names, data.results(pca.denoise))
    print(*reading(data), f"Wrote {arguments.output}", sep="\n", file=sys.stderr)
    return 0
