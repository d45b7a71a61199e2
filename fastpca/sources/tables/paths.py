"""Which files hold the data, and in what order."""

import re
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote

from ..errors import Unreadable

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
PARQUET_MAGIC = b"PAR1"
HIDDEN = (".", "_")  # how the names of markers, checksums and unfinished files start
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"

Partition: TypeAlias = dict[str, str | None]  # from folders named like "year=2024"


def natural_order(path: Path) -> list[str | int]:
    """A key that sorts as people number files: part-2 before part-10."""
    pieces = re.split(r"(\d+)", str(path))
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def is_parquet_file(path: Path) -> bool:
    """By its first bytes, since Hive and others give their files no extension."""
    with path.open("rb") as file:
        return file.read(len(PARQUET_MAGIC)) == PARQUET_MAGIC


def parquet_parts(folder: Path) -> dict[Path, Partition]:
    """The Parquet files in a folder and below it, with the partition that each belongs to."""
    from pyarrow import dataset, schema

    if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
        raise Unreadable(
            f"{folder} is a Delta Lake or Iceberg table, whose folder also holds deleted rows. "
            "List its current files, or export it to Parquet."
        )
    # With a schema given, Arrow lists the files without opening one.
    found = dataset.dataset(folder, schema([]), format="parquet", ignore_prefixes=list(HIDDEN))
    files = sorted(map(Path, found.files), key=natural_order)
    parts = [file for file in files if file.suffix in PARQUET_SUFFIXES or is_parquet_file(file)]
    if not parts:
        raise Unreadable(
            f"{folder} is a folder with no Parquet files. Name its files, as in {folder / '*.csv'}."
        )
    return {file: _partition(file.parent.relative_to(folder)) for file in parts}


def _partition(folders: Path) -> Partition:
    """The values stay text, so that a code such as 007 keeps its zeros."""
    partition: Partition = {}
    for name in folders.parts:
        key, equals, value = name.partition("=")
        if equals:
            partition[unquote(key)] = None if value == NULL_PARTITION else unquote(value)
    return partition
