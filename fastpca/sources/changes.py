"""Whether a file is still the one that was opened."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .errors import Unreadable


class Snapshot:
    """The sizes and modification times of some files, and of every file in some folders."""

    def __init__(self, paths: Sequence[Path], label: str) -> None:
        self.paths = paths
        self.label = label
        self.stamps = self._stamps()

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """The context of a pass. A change is the cause to report for any error in reading."""
        self._check()
        try:
            yield
        except Exception:
            self._check()
            raise
        self._check()

    def _check(self) -> None:
        if self._stamps() != self.stamps:
            raise changed(self.label)

    def _stamps(self) -> dict[str, tuple[int, int]] | None:
        """None if a file is gone."""
        try:
            statuses = {file: os.stat(file) for path in self.paths for file in _files_at(path)}
        except FileNotFoundError:
            return None
        return {file: (status.st_size, status.st_mtime_ns) for file, status in statuses.items()}


def changed(label: str) -> Unreadable:
    return Unreadable(f"{label} has changed, or is gone, since it was opened. Open it again.")


def _files_at(path: Path) -> list[str]:
    """As text, since a Zarr store may have very many."""
    if not path.is_dir():
        return [str(path)]
    return [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names]
