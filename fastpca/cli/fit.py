"""`fastpca fit`."""

import json
import sys
from argparse import Namespace
from copy import copy
from pathlib import Path

import numpy as np

from .. import BasePCA, Dataset, Source
from .._utils.extras import require
from .arguments import STANDARD, UNSCALED
from .attributes import as_json
from .eigenvec import eigenvec_paths, write_eigenvec
from .names import component_names, variable_names
from .passes import scores
from .reading import open_input
from .startup import backend_for
from .summary import as_text
from .targets import check_targets, replacing, writing
from .writers import Results, Storage, write_table

LOADED_CELLS = 4_000_000  # so few are fitted in memory, where every solver is open to them
GENOTYPE_SUFFIXES = (".bed", ".raw", ".raw.gz")
GENOTYPE_COMPONENTS = 10  # as plink2 finds
BOOLEAN_SCALES = {None: False, UNSCALED: False, STANDARD: True}  # `PCA` takes the other words


def run(arguments: Namespace) -> int:
    storage = Storage(arguments.vector_column, arguments.dtype)
    storage.check(arguments.scores)
    is_genotypes = all(path.lower().endswith(GENOTYPE_SUFFIXES) for path in arguments.data)
    if is_genotypes:
        arguments.scale = arguments.scale or "hwe"
        arguments.missing = arguments.missing or "mean"
    fills_gaps = arguments.missing in ("mean", "em")
    data = open_input(arguments, fills_gaps)
    if is_genotypes and arguments.components is None:
        arguments.components = min(GENOTYPE_COMPONENTS, *filter(None, data.shape))
    tables = [path for path in (arguments.scores, arguments.loadings) if path]
    others = [path for path in (arguments.model, arguments.report) if path]
    others += eigenvec_paths(arguments.eigenvec)
    check_targets(tables, others, inputs=data.paths)
    if arguments.report:
        _check_report(arguments.report)

    may_iterate = arguments.missing == "em" or arguments.solver != "auto"
    pca = BasePCA(
        arguments.components,
        center=arguments.center,
        scale=BOOLEAN_SCALES.get(arguments.scale, arguments.scale),
        whiten=arguments.whiten,
        missing=arguments.missing if fills_gaps else "raise",
        svd_solver=arguments.solver,
        backend=arguments.backend if may_iterate else backend_for(data, arguments.backend),
        memory_limit=arguments.memory_limit,
        progress=arguments.progress,
    )
    pca.fit(_loaded_if_small(data, arguments.memory_limit))
    pca.progress = False  # from here on it sees one batch at a time
    _write_files(pca, data, arguments, storage)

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


def _loadings(pca: BasePCA, data: Dataset) -> Results:
    from ..analysis import loadings

    variables = {"variable": np.array(variable_names(pca), object)}
    if data.alleles:
        variables["alleles"] = np.array(data.alleles, object)
    values = loadings(pca.model_) + 0.0  # which takes the minus sign off a zero
    return Results(origin=variables, identifiers={}, values=values)


def _write_files(pca: BasePCA, data: Dataset, arguments: Namespace, storage: Storage) -> None:
    names = component_names(pca)
    if arguments.model:
        saved = copy(pca)
        saved.backend = arguments.backend  # since other data may want another
        with writing(arguments.model):
            saved.save(arguments.model)
    if arguments.loadings:
        write_table(arguments.loadings, names, [_loadings(pca, data)])
    if arguments.scores:
        write_table(arguments.scores, names, scores(pca, data, arguments), storage)
    if arguments.eigenvec:
        write_eigenvec(arguments.eigenvec, pca, data, scores(pca, data, arguments))
    if arguments.report:
        from .report import page
        from .selection import select_rows

        html = page(pca, data, select_rows(pca, data, arguments))
        with replacing(arguments.report) as draft:
            draft.write_text(html, "utf-8", "replace")
