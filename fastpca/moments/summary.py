"""The state of a one-pass fit. It is immutable: adding rows gives a new one."""

from dataclasses import dataclass, replace

import numpy as np

from ..blocks import Block, result_dtype
from .reduced import Reduced


@dataclass(frozen=True, kw_only=True, eq=False)
class Summary:
    """The rows seen so far. Small batches wait, to be reduced together."""

    columns: int
    dtype: np.dtype  # of the first batch, which sets that of the results
    center: bool
    reduced: Reduced | None = None
    waiting: tuple[Block, ...] = ()
    waiting_rows: int = 0
    waiting_weight: float = 0
    notes: tuple[str, ...] = ()  # why a backend was passed over. The saved record leaves them out.

    @property
    def weight(self) -> float:
        return self.waiting_weight + (self.reduced.moments.weight if self.reduced else 0)

    @property
    def squarable(self) -> bool:
        """Whether a scatter matrix is precise enough for any rows of this dtype."""
        return result_dtype(self.dtype) == np.float32

    def with_waiting(self, *blocks: Block) -> "Summary":
        return replace(
            self,
            waiting=self.waiting + blocks,
            waiting_rows=self.waiting_rows + sum(len(block) for block in blocks),
            waiting_weight=self.waiting_weight + sum(block.weight for block in blocks),
        )

    def without_waiting(self) -> "Summary":
        return replace(self, waiting=(), waiting_rows=0, waiting_weight=0)

    def with_reduced(self, reduced: Reduced) -> "Summary":
        if self.reduced is not None:
            reduced = self.reduced.merged(reduced, self.squarable)
        return replace(self, reduced=reduced)

    def with_notes(self, *notes: str) -> "Summary":
        """Each is kept once, however many batches it applies to."""
        return replace(self, notes=tuple(dict.fromkeys(self.notes + notes)))

    def merged(self, other: "Summary") -> "Summary":
        """Of both sets of rows, with the narrower dtype."""
        both = self.with_waiting(*other.waiting).with_notes(*other.notes)
        if result_dtype(other.dtype).itemsize < result_dtype(self.dtype).itemsize:
            both = replace(both, dtype=other.dtype)
        return both if other.reduced is None else both.with_reduced(other.reduced)
