"""`fastpca fit`."""

import json
import sys
from argparse import Namespace

from .. import BasePCA
from .._utils.atomic import atomic
from .._utils.extras import require
from .dataset import Dataset
from .outputs import Rows, check_targets, write_table
from .summary import as_text, attributes, component_names, loadings, variable_names


def run(arguments: Namespace) -> int:
    fills = arguments.missing in ("mean", "em")
    data = Dataset(arguments, arguments.columns, fills)
    targets = [arguments.scores, arguments.loadings, arguments.model, arguments.report]
    check_targets(targets[:2], targets[2:], data.paths)
    if arguments.report:
        require("matplotlib", "cli")
        if arguments.report.suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"{arguments.report} must end in .html.")
    pca = BasePCA(
        arguments.components,
        scale=arguments.scale,
        whiten=arguments.whiten,
        missing=arguments.missing if fills else "raise",
        svd_solver=arguments.solver,
        backend=arguments.backend,
        memory_limit=arguments.memory_limit,
        progress=arguments.progress,
    ).fit(data.for_fitting())
    pca.progress = False  # from here on it sees one piece at a time, and the dataset counts them
    if arguments.model:
        pca.save(arguments.model)
    if arguments.loadings:
        rows = Rows({"variable": variable_names(pca)}, loadings(pca))
        write_table(arguments.loadings, component_names(pca), [rows])
    if arguments.scores:
        write_table(arguments.scores, component_names(pca), data.results(pca.transform))
    if arguments.report:
        from .report import page

        with atomic(arguments.report) as temporary:
            temporary.write_text(page(pca, data), "utf-8", "replace")
    print(as_text(pca, data), file=sys.stderr if arguments.json else sys.stdout)
    if arguments.json:
        print(json.dumps(attributes(pca, data), allow_nan=False))
    for path in filter(None, targets):
        print(f"Wrote {path}", file=sys.stderr)
    return 0
