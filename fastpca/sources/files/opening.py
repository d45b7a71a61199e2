"""`open_data`: files, and lists of them, as sources."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ...blocks import Block
from ..stream import Stream, require_alike
from .errors import reading
from .formats import hdf5, npy, npz, safetensors, zarr
from .parquet import parquet
from .stored import Stored

TABLES = (".csv", ".tsv", ".txt", ".dat", ".data", ".xlsx")
OPENERS: dict[str, Callable[[Path, str | None], Stored | None]] = {
    ".npy": npy,
    ".npz": npz,
    **dict.fromkeys((".parquet", ".pq"), parquet),
    **dict.fromkeys((".h5", ".hdf5", ".h5ad"), hdf5),
    ".zarr": zarr,
    ".safetensors": safetensors,
}
PathLike = str | os.PathLike[str]


def open_data(
    path: PathLike | Sequence[PathLike],
    key: str | None = None,
    columns: Sequence[Any] | None = None,
    **options: Any,
) -> Stream:
    """A source that `fit` and `transform` read in blocks, however large it is.

    Parameters
    ----------
    path
        A .npy, .npz, Parquet, HDF5, .h5ad, Zarr, safetensors, text or .xlsx file; or a glob or
        a list of such files, which hold successive rows.
    key
        The array to read, where a file holds several.
    columns, **options
        For tables: the columns to use, and overrides for what the reader would guess.
    """
    paths = [
        found
        for given in ([path] if isinstance(path, str | os.PathLike) else path)
        for found in expand(given)
    ]
    if not paths:
        raise ValueError("open_data needs at least one file.")
    shards = [_open(path, key, columns, options) for path in paths]
    return shards[0] if len(shards) == 1 else Shards(shards)


def expand(given: PathLike) -> list[Path]:
    """Matches in the order people number them: part-2 before part-10."""
    path = Path(given).expanduser()
    matches = [str(path)] if path.exists() else glob.glob(str(path), recursive=True)
    if not matches:
        raise FileNotFoundError(f"No file matches {str(given)!r}.")
    matches.sort(
        key=lambda name: [
            int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))
        ]
    )
    return list(map(Path, matches))


def _open(
    path: Path, key: str | None, columns: Sequence[Any] | None, options: dict[str, Any]
) -> Stream:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in (*TABLES, *OPENERS):
        raise ValueError(
            f"{path} is not of a kind that fastpca reads: {', '.join([*OPENERS, *TABLES])}."
        )
    opener = OPENERS.get(suffix)
    if opener is parquet and columns is not None:
        opener = None
    if opener is not None:
        with reading(path):
            source = opener(path, key)
        if source is not None and (columns is not None or options):
            raise ValueError(
                f"{path} holds an array, not a table, so {', '.join(options) or 'columns'} cannot "
                "be given."
            )
        if source is not None:
            return source
    elif key is not None:
        raise ValueError(f"{path} is read as a table, so it takes columns and not a key.")
    return import_module("..tables", __package__).open_table(path, columns=columns, **options)


class Shards(Stream):
    """Files of the same columns, one below the other."""

    def __init__(self, shards: list[Stream]) -> None:
        self.shards, self.columns, self.names = shards, shards[0].columns, shards[0].names
        for shard in shards:
            require_alike(str(shard.paths[0]), shard.columns, shard.names, self.columns, self.names)
        counts, dtypes = [shard.rows for shard in shards], {shard.dtype for shard in shards}
        self.rows = None if None in counts else sum(filter(None, counts))
        self.dtype = (
            dtypes.pop()
            if len(dtypes) == 1
            else np.result_type(*(shard.result_dtype for shard in shards))
        )
        self.density, self.paths = (
            shards[0].density,
            [path for shard in shards for path in shard.paths],
        )
        self.fetch_seconds = sum(shard.fetch_seconds for shard in shards)

    def blocks(self) -> Iterator[Block]:
        for shard in map(copy, self.shards):
            shard.block_bytes = self.block_bytes
            yield from shard.blocks()
