"""`fastpca fit`."""

import json
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np

from .. import BasePCA, Dataset, Source
from .._utils.atomic import atomic
from .._utils.extras import require
from .reading import open_input, results
from .summary import as_json, as_text, component_names, loadings, variable_names
from .targets import check_targets, writing
from .writers import Results, write_table

LOADED_CELLS = 4_000_000  # so few are fitted in memory, where every solver is open to them


def run(arguments: Namespace) -> int:
    fills_gaps = arguments.missing in ("mean", "em")
    data = open_input(arguments, fills_gaps)
    tables = [path for path in (arguments.scores, arguments.loadings) if path]
    others = [path for path in (arguments.model, arguments.report) if path]
    check_targets(tables, others, inputs=data.paths)
    if arguments.report:
        _check_report(arguments.report)

    pca = BasePCA(
        arguments.components,
        scale=arguments.scale,
        whiten=arguments.whiten,
        missing=arguments.missing if fills_gaps else "raise",
        svd_solver=arguments.solver,
        backend=arguments.backend,
        memory_limit=arguments.memory_limit,
        progress=arguments.progress,
    )
    pca.fit(_loaded_if_small(data, arguments.memory_limit))
    pca.progress = False  # from here on it sees one batch at a time
    _write_files(pca, data, arguments)

    if arguments.json:
        print(as_text(pca, data), file=sys.stderr)
        print(json.dumps(as_json(pca, data), allow_nan=False))
    else:
        print(as_text(pca, data))
    for path in tables + others:
        print(f"Wrote {path}", file=sys.stderr)
    return 0


def _check_report(path: Path) -> None:
    require("matplotlib", "cli")
    if path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"{path} must end in .html.")


def _loaded_if_small(data: Dataset, memory_limit: int | None) -> Source:
    rows, columns = data.shape
    is_small = rows is not None and rows * columns <= LOADED_CELLS
    return data.load() if is_small and memory_limit is None else data


def _write_files(pca: BasePCA, data: Dataset, arguments: Namespace) -> None:
    names = component_names(pca)
    if arguments.model:
        with writing(arguments.model):
            pca.save(arguments.model)
    if arguments.loadings:
        variables = {"variable": np.array(variable_names(pca), object)}
        table = Results(origin=variables, identifiers={}, values=loadings(pca))
        write_table(arguments.loadings, names, [table])
    if arguments.scores:
        scores = results(data, arguments, pca.transform, width=len(names))
        write_table(arguments.scores, names, scores)
    if arguments.report:
        from .report import page
        from .survey import survey

        html = page(pca, data, survey(pca, data, arguments))
        with writing(arguments.report), atomic(arguments.report) as draft:
            draft.write_text(html, "utf-8", "replace")
