"""The scores of rows that are read in blocks of columns: the sum of each block's."""

import numpy as np

from ..backends import Backend
from ..blocks import to_host
from ..sources import Source
from .columns import of_columns
from .filling import Filler
from .model import Model
from .projection import project


def project_columns(
    model: Model, source: Source, backend: Backend, whiten: bool, fills: bool
) -> np.ndarray:
    """`fills` says that gaps stand for their columns' means."""
    scores = np.zeros((source.rows or 0, len(model.components)))
    for block in source.column_blocks():
        own = model if block.places is None else of_columns(model, block.places)
        if fills:
            block = Filler.of(own, "mean").for_products(block, backend)
        scores += to_host(project(own, block, backend, whiten))
    return scores.astype(source.result_dtype, copy=False)
