"""Several files that hold successive rows, each read with the columns of the first."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..alleles import require_same_alleles
from ..tables import reasons
from ..tables.errors import NoRows, naming
from ..tables.options import Options, among
from ..tables.part import Part


def open_shards(
    paths: list[Path], open_part: Callable[[Path, Options], Part], options: Options
) -> list[Part]:
    """Those files that have rows. The first that names its columns sets them for the others."""
    first_index, first = _first_with_rows(paths, open_part, options)
    is_guessed = options.columns is None and options.match is None
    parts = [first]
    named = first if first.names else None
    # The files before the first come again, to show that they end at its headings.
    for path in paths[:first_index] + paths[first_index + 1 :]:
        alike = options
        if named is not None and options.match is None:
            alike = replace(options, columns=None, match=named.names)
        with suppress(NoRows):
            part = open_part(path, alike)
            _require_width(part, first)
            with naming(path):
                require_same_alleles(part.alleles, first.alleles, part.names or (), str(first.path))
            if named is not None and is_guessed:
                _require_no_more_columns(part, named)
            parts.append(part)
            if named is None and part.names:
                named = part
    return parts


def _first_with_rows(
    paths: list[Path], open_part: Callable[[Path, Options], Part], options: Options
) -> tuple[int, Part]:
    errors = []
    for index, path in enumerate(paths):
        try:
            return index, open_part(path, options)
        except NoRows as error:
            errors.append(error)
    raise errors[0]


def _require_width(part: Part, first: Part) -> None:
    if part.columns != first.columns:
        raise ValueError(
            f"{part.path} has {part.columns} columns to analyse, but {first.path} has "
            f"{first.columns}."
        )


def _require_no_more_columns(part: Part, first: Part) -> None:
    """Measurements must not be left out merely because the first file has none of them."""
    unchosen = [name for name, why in part.set_aside.items() if why == reasons.UNCHOSEN]
    explained = [name for name, why in first.set_aside.items() if why != reasons.EMPTY]
    for name in unchosen:
        if among([name], explained):
            continue
        found = f"{part.path} has numbers in the column {name!r}"
        if among([name], list(first.set_aside)):
            raise ValueError(
                f"{found}, which is empty in {first.path}. Analyse it with --include {name!r}, or "
                f"set it aside with --exclude {name!r}."
            )
        raise ValueError(f"{found}, which {first.path} lacks. Choose the columns with --columns.")
