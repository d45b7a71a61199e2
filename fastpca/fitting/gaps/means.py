"""missing="mean" for data that is read by rows, once its gaps have been counted."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from ...backends import Backend
from ...blocks import Block
from ...model.filling import Filler, filled_cells
from ...planning import Settings
from ...sources import Edited, InMemory, Source
from ...sources.edited import Edit
from .tally import Tally


def mean_filled(source: Source, counted: Tally, settings: Settings) -> Source:
    if not counted.has_gaps:
        return source
    return FilledByRows(source, Filler(counted.means), filled_cells(settings.memory_bytes))


class FilledByRows(Edited):
    """On the CPU, dense rows are only marked, and need no copies."""

    def __init__(self, inner: Source, filler: Filler, cells: int) -> None:
        super().__init__(inner, partial(filler.parts, cells=cells))
        self.filler = filler

    def placed(self, backend: Backend) -> Source:
        inner = self.inner.placed(backend)
        if backend.xp is not np:
            return Edited(inner, self.edit)
        if inner.resident and inner.density is None:
            return InMemory(self.filler.marked(inner.whole()))
        return Edited(inner, partial(_marked_if_dense, self.filler, self.edit))


def _marked_if_dense(filler: Filler, otherwise: Edit, block: Block) -> Iterable[Block]:
    return otherwise(block) if block.sparse or block.on_device else [filler.marked(block)]
