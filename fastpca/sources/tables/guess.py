"""All that is guessed about a table, from its first rows and the options."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from .errors import NoRows
from .grid import Grid, excerpt
from .head import Head, Row
from .layout import Layout, column_names, find_layout
from .marks import choose_notation
from .numbers import Notation
from .options import Options, among
from .roles import Roles, assign
from .sample import Sample


class Structure(NamedTuple):
    """How to read a table."""

    names: list[str]  # of all its columns
    first_row: int  # the number of the first row of data
    filled: int  # the width without empty columns at the end
    roles: Roles
    notation: Notation
    description: str
    column_labels: dict[str, list[str]]  # see `Part`


def guess_structure(grid: Grid) -> Structure:
    label_row = _label_row(grid)
    if label_row is not None:
        skipped = (*grid.options.skip_rows, label_row.number)
        grid.options = replace(grid.options, label=None, skip_rows=skipped)
    options = grid.options
    layout = _layout(grid)
    names = column_names(layout.headings or [""] * layout.width)
    sample = layout.sample
    roles = assign(sample, names, layout.headings, options, grid.stated_reasons)
    if options.transpose:
        _require_sample_names(layout, roles, options)
    if options.decimal:
        notation = Notation(decimal=options.decimal, grouped=True, na=options.na)
    elif grid.names is not None:  # a format with types, whose numbers Arrow has written
        notation = Notation(na=options.na)
    else:
        notation = choose_notation(sample, roles.used, names, grid.delimiter, options.na)
    return Structure(
        names=names,
        first_row=layout.first_row.number,
        filled=layout.filled,
        roles=roles,
        notation=notation,
        description=_describe(grid, layout, notation),
        column_labels=_column_labels(label_row, roles, layout.width),
    )


def _label_row(grid: Grid) -> Row | None:
    """Under `transpose`, `label` names a row near the top, by its first cell."""
    label = grid.options.label
    if label is None or not grid.options.transpose:
        return None
    for row in grid.head():
        if among([label], row.cells[:1]):
            return row
    raise ValueError(f"None of the first rows starts with {label!r}, to give each sample a label.")


def _column_labels(row: Row | None, roles: Roles, width: int) -> dict[str, list[str]]:
    if row is None:
        return {}
    cells = row.cells + [""] * width
    return {cells[0]: [cells[position] for position in roles.used]}


def _require_sample_names(layout: Layout, roles: Roles, options: Options) -> None:
    """Samples are often named by numbers, which look like a row of counts."""
    if layout.headings is None and roles.row_names is not None and options.header is None:
        row = layout.first_row
        raise ValueError(
            f"Row {row.number} ({excerpt(row.cells)}) may name the samples, or be data. Say which "
            "with --header or --no-header."
        )


def _layout(grid: Grid) -> Layout:
    head = grid.head()
    if not head:
        raise NoRows("It is empty.")
    if grid.names is None:
        return _layout_of_text(head, grid.options)
    width = len(grid.names)
    return Layout(
        headings=grid.names,
        header_row=None,
        first_row=head[0],
        sample=Sample.of(head, width, grid.options.na),
        width=width,
        filled=0,
    )


def _layout_of_text(head: Head, options: Options) -> Layout:
    """Where the columns are known, only a file that ends at their headings is an empty shard."""
    if options.match is None:
        return find_layout(head, options)
    if _ends_at_headings(head, options.match):
        raise NoRows("There are headings but no rows of data.")
    try:
        return find_layout(head, options)
    except NoRows as error:
        raise ValueError(str(error)) from None


def _ends_at_headings(head: Head, names: Sequence[str]) -> bool:
    """Whether the last row, and no other, has all the names among its cells."""

    def has_names(row: Row) -> bool:
        return len(among(names, row.cells)) == len(names)

    return has_names(head[-1]) and not any(map(has_names, head.first(len(head) - 1)))


def _describe(grid: Grid, layout: Layout, notation: Notation) -> str:
    notes = [grid.description]
    if notation.decimal == ",":
        notes.append("decimal commas")
    if grid.names is None:
        notes.append(f"headings in row {layout.header_row}" if layout.headings else "no headings")
        notes.append(f"data from row {layout.first_row.number}")
    return ", ".join(notes)
