"""missing="mean" for data that is read in blocks of columns, which needs no pass of its own."""

import numpy as np

from ..._utils.progress import showing
from ...backends import Backend
from ...blocks import Block
from ...model.filling import Filler
from ...planning import Settings
from ...sources import Edited, InMemory, Source
from ..by_columns import for_all_columns
from .tally import Tally, tally


class FilledByColumns(Edited):
    """Each block's gaps are counted when it is first read, and filled with its columns' means."""

    def __init__(self, source: Source, settings: Settings) -> None:
        super().__init__(source, self._filled, any_columns=True)
        self.settings = settings
        self.marks = False  # whether the backend fills gaps as it reads
        self.tallies: dict[bytes, tuple[Tally, np.ndarray]] = {}  # and their columns' places

    def _filled(self, block: Block) -> list[Block]:
        places = np.arange(self.columns) if block.places is None else block.places
        key = places.tobytes()
        if key not in self.tallies:
            with showing(False):  # or each block would count as a pass
                self.tallies[key] = (tally(InMemory(block), self.settings), places)
        counted, _ = self.tallies[key]
        filler = Filler(counted.means)
        is_marked = self.marks and counted.has_gaps and not block.sparse
        return [filler.marked(block) if is_marked else filler.filled(block)]

    def placed(self, backend: Backend) -> Source:
        placed = FilledByColumns(self.inner.placed(backend), self.settings)
        placed.tallies = self.tallies
        placed.marks = backend.xp is np
        return placed

    def counted_gaps(self) -> Tally:
        """In all the columns, once they have been read."""
        parts, places = zip(*self.tallies.values(), strict=True)
        has_gaps = any(part.has_gaps for part in parts)
        by_column = for_all_columns([part._asdict() for part in parts], places)
        return parts[0]._replace(has_gaps=has_gaps, **by_column)
