"""Whether a Parquet file is read for its column of vectors, or as a table."""

from pathlib import Path

import pyarrow as pa

from ...blocks.vector_types import value_dtype
from ..errors import Unreadable
from ..tables.options import Options, Wanted, among, is_mask, listing, refers_to
from ..tables.parquet import Parquet, cell_type
from ..tables.parquet_files import ParquetFiles
from ..tables.part import Part
from ..tables.table import Table
from .vectors import Vectors, measure_vectors


def open_parquet(path: Path, key: str | None, options: Options, total_bytes: int) -> Part:
    parquet = ParquetFiles(path, share=path.stat().st_size / max(1, total_bytes))
    vectors = {
        field.name: position
        for position, field in enumerate(parquet.fields)
        if value_dtype(field.type) is not None
    }
    if key is None:
        key = _likely_key(parquet, vectors, options)
    if key is None:
        return Table(path, Parquet(parquet, options), parquet.snapshot, total_bytes)
    if key not in vectors:
        held = _shapes(parquet, vectors) or "none, so it is a table and takes no key"
        raise Unreadable(f"{path} has no column of vectors {key!r}. It holds {held}.")
    return Vectors(parquet, vectors[key], options)


def _likely_key(parquet: ParquetFiles, vectors: dict[str, int], options: Options) -> str | None:
    """The one column of vectors, or None for a table. Raises where it is in doubt."""
    if not vectors:
        return None
    names = [field.name for field in parquet.fields]
    if options.columns is not None:
        _require_no_vectors(parquet.path, among(options.columns, list(vectors)))
        if not _are_within_vectors(options.columns, parquet, vectors):
            return None
    if options.match is not None and among(options.match, names):
        return None
    excluded = _excluded_names(options)
    candidates = {name: at for name, at in vectors.items() if not among([name], excluded)}
    if len(candidates) > 1:
        raise Unreadable(f"{parquet.path} needs a key. It holds {_shapes(parquet, candidates)}.")
    if not candidates:
        return None
    ((key, position),) = candidates.items()
    _require_longer_than_table(parquet, position, excluded)
    return key


def _are_within_vectors(columns: Wanted, parquet: ParquetFiles, vectors: dict[str, int]) -> bool:
    """Whether the chosen columns are places in the vectors, and not columns of the file."""
    widths = [measure_vectors(parquet, position)[0] for position in vectors.values()]
    numeric = _numeric_columns(parquet)
    if is_mask(columns):
        return len(columns) in widths or not numeric
    if refers_to(columns, [field.name for field in parquet.fields]):
        return False
    if any(isinstance(item, str) for item in columns):
        return bool(refers_to(columns, [f"x{place}" for place in range(max(widths))]))
    return not set(columns) <= set(numeric)


def _numeric_columns(parquet: ParquetFiles) -> dict[int, str]:
    return {
        at: field.name
        for at, field in enumerate(parquet.fields)
        if cell_type(field) != pa.string() and at not in parquet.stated_reasons
    }


def _require_no_vectors(path: Path, chosen: list[str]) -> None:
    if chosen:
        name = chosen[0]
        raise Unreadable(f"{path} has vectors in {name!r}. Analyse them with --key {name!r} alone.")


def _excluded_names(options: Options) -> list[str]:
    given = [*options.exclude, options.label, options.row_names]
    return [name for name in given if isinstance(name, str)]


def _require_longer_than_table(parquet: ParquetFiles, position: int, excluded: list[str]) -> None:
    """Short vectors, such as a latitude and longitude, may be a detail of a table of numbers."""
    numeric = [name for name in _numeric_columns(parquet).values() if not among([name], excluded)]
    if not numeric:
        return
    width, _ = measure_vectors(parquet, position)
    if len(numeric) >= width:
        key = parquet.fields[position].name
        raise Unreadable(
            f"{parquet.path} has vectors of {width} values in {key!r}, and also numbers in "
            f"{listing(numeric)}. Analyse the vectors with --key {key!r}, or the other columns "
            f"with --exclude {key!r}."
        )


def _shapes(parquet: ParquetFiles, vectors: dict[str, int]) -> str:
    widths = {name: measure_vectors(parquet, at)[0] for name, at in vectors.items()}
    return ", ".join(f"{name!r} ({parquet.rows}, {width})" for name, width in widths.items())
