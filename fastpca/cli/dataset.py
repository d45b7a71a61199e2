"""The files named on the command line as one source, whose rows keep their names."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.progress import advance, showing
from ..blocks import Block, as_block
from ..sources import InMemory, Source
from ..sources.files.opening import expand
from ..sources.stream import Stream, require_alike
from .opening import Piece, open_part
from .outputs import Rows

HELD_CELLS = 4_000_000  # so few are fitted in memory, where every solver is open to them


class Dataset(Stream):
    """`fills` says whether the model can take rows with missing cells."""

    names: Any

    def __init__(self, arguments: Namespace, columns: list[str] | None, fills: bool) -> None:
        self.arguments, self.fills, self.drops = arguments, fills, arguments.missing == "drop"
        paths = [path for pattern in arguments.data for path in expand(pattern)]
        first = open_part(paths[0], columns, arguments)
        self.parts = [first, *(open_part(path, first.names, arguments) for path in paths[1:])]
        for path, part in zip(paths, self.parts, strict=True):
            require_alike(str(path), part.columns, None, first.columns, None)
        self.paths, more = paths, f" and {len(paths) - 1} more" * (len(paths) > 1)
        # The title goes into reports, which get shared, so it names no folder.
        self.label, self.title = f"{paths[0]}{more}", f"{paths[0].name}{more}"
        self.columns, self.names, self.density = first.columns, first.names, first.density
        self.dtype = (
            first.dtype if all(p.dtype == first.dtype for p in self.parts) else np.dtype("f8")
        )
        self.fetch_seconds = sum(part.fetch_seconds for part in self.parts)
        counts = [part.rows for part in self.parts]
        self.total = None if None in counts else sum(counts)
        self.rows = None if self.drops else self.total
        self.description, self.set_aside = first.description, first.set_aside
        self.name_column, self.label_column = first.name_column, first.label_column
        self.counts = [0, 0]  # in a list, which copies of this source share
        self.na = arguments.na or ()
        self.carried: list[str] = []

    @property
    def kept(self) -> int:
        return self.counts[0]

    @property
    def dropped(self) -> int:
        return self.counts[1]

    def for_fitting(self) -> Source:
        if (
            self.total
            and self.total * self.columns <= HELD_CELLS
            and not self.arguments.memory_limit
        ):
            whole = InMemory(self.whole())
            whole.na = self.na
            return whole
        if self.drops and self.total and self.total < self.columns:  # the solver depends on it
            self.rows = sum(len(numbers) for _, numbers, _ in self.pieces())
        return self

    def blocks(self) -> Iterator[Block]:
        start = 0
        for values, numbers, _ in self.pieces():
            yield replace(as_block(values, self.label, start), names=self.names)
            start += len(numbers)

    def matrix(self, values: Any) -> InMemory:
        return InMemory(replace(as_block(values, self.label), names=self.names))

    def pieces(self) -> Iterator[Piece]:
        kept = dropped = 0
        for path, part in zip(self.paths, self.parts, strict=True):
            part.block_bytes = self.block_bytes
            for values, numbers, text in part.pieces():
                values = values.astype(self.dtype, copy=False)
                if not self.fills and (gaps := _gaps(values)).any():
                    if not self.drops:
                        raise self._missing(path, values, numbers, int(gaps.argmax()))
                    at = np.flatnonzero(~gaps)
                    values, numbers = values[at], numbers[at]
                    text = {name: cells.take(at) for name, cells in text.items()}
                    dropped += int(gaps.sum())
                if len(numbers):
                    kept += len(numbers)
                    yield values, numbers, self._alike(path, text, len(numbers))
        if dropped and not kept:
            raise ValueError("Every row has a missing cell. Try --missing mean, or --exclude.")
        self.counts[:] = kept, dropped

    def _alike(self, path: Path, text: dict[str, Any], count: int) -> dict[str, Any]:
        """With several files, the first one's text columns, and where each row is from."""
        if len(self.parts) == 1:
            return text
        if path == self.paths[0]:
            self.carried[:] = text
        alike = {name: text.get(name, [""] * count) for name in self.carried}
        return {"file": [str(path)] * count} | alike

    def _missing(self, path: Path, values: Any, numbers: np.ndarray, row: int) -> ValueError:
        cells = values[[row]].toarray()[0] if hasattr(values, "indptr") else values[row]
        column = int(np.isnan(cells).argmax())
        name = repr(self.names[column]) if self.names else f"{column + 1} (counting from 1)"
        fit = "" if self.arguments.command == "fit" else "fit the model with "
        return ValueError(
            f"{path}: Row {numbers[row]}, column {name} is missing. Drop such rows with --missing "
            f"drop, or {fit}--missing mean or --missing em to fill the cells."
        )

    def with_progress(self) -> Iterator[Piece]:
        """One pass, with a progress bar."""
        with showing(self.arguments.progress):
            for piece in self.pieces():
                yield piece
                advance(len(piece[1]), self.kept or self.rows)

    def results(self, function: Callable[[InMemory], np.ndarray]) -> Iterator[Rows]:
        for values, numbers, text in self.with_progress():
            if self.drops and not self.name_column and "row" not in text:
                text = {"row": numbers} | text  # else nothing would show which rows are left
            yield Rows(text, function(self.matrix(values)))


def _gaps(values: Any) -> np.ndarray:
    """Which rows have a missing cell."""
    if hasattr(values, "indptr"):
        gaps = np.zeros(values.shape[0], bool)
        gaps[np.searchsorted(values.indptr, np.flatnonzero(np.isnan(values.data)), "right") - 1] = (
            True
        )
        return gaps
    return np.isnan(values).any(axis=1)
