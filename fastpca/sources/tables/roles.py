"""Which columns are measurements, and which name or group the rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import islice

from . import reasons
from .column import (
    Column,
    is_empty,
    is_mixed_codes,
    is_nearly_numbers,
    is_text,
    is_zero_padded_codes,
    may_identify_rows,
    rises_by_one,
    split_columns,
    starts_like_row_numbers,
)
from .hints import Hint, heading_hint
from .options import Options, find
from .sample import Sample

NAMING_SHARE = 0.7  # a column with more different values than this share of the rows can name them
MOST_GROUPS = 20  # that colours in a plot can tell apart
MOST_REASONS = 9  # in a message


@dataclass
class Roles:
    """What becomes of each column, by its position."""

    used: list[int] = field(default_factory=list)  # in the order of the analysis
    aside: dict[int, str] = field(default_factory=dict)  # with the reason
    watched: list[int] = field(default_factory=list)  # set aside as it has no numbers so far
    row_names: int | None = None
    label: int | None = None


def assign(
    sample: Sample,
    names: list[str],
    headings: list[str] | None,
    options: Options,
    stated_reasons: Mapping[int, str],
) -> Roles:
    """Give each column the role that the options name, or the file states, or it appears to have.

    Raises where a column may or may not be a measurement.
    """
    columns = split_columns(sample, names, headings)
    stored = [at for at in range(len(names)) if stated_reasons.get(at) != reasons.DEFAULT_INDEX]
    unchosen = replace(options, columns=None)
    options = options.unmasked(
        stored, usual=lambda: assign(sample, names, headings, unchosen, stated_reasons).used
    )
    chosen = options.chosen(names)
    included = find(options.include, names)
    excluded = options.excluded(names)
    roles = Roles(
        label=_position(options.label, names), row_names=_position(options.row_names, names)
    )
    given = _given_reasons(roles, excluded)
    wanted = set(included).union(chosen or ())

    for position, column in enumerate(columns):
        if position in given:
            roles.aside[position] = given[position]
        elif position in wanted:
            continue
        elif position in stated_reasons:
            roles.aside[position] = stated_reasons[position]
        elif chosen is not None:
            roles.aside[position] = _why_unchosen(column)
        else:
            _guess_role(roles, column, columns)

    if chosen is None:
        order = list(range(len(names)))
    else:
        order = chosen + sorted(wanted.difference(chosen))
    roles.used = [position for position in order if position not in roles.aside]
    if not roles.used:
        raise _nothing_left(roles, names)
    _name_rows_by_index(roles, columns)
    _choose_row_names_and_label(roles, columns)
    return roles


def _position(name: str | None, names: list[str]) -> int | None:
    if name is None:
        return None
    return find([name], names)[0]


def _given_reasons(roles: Roles, excluded: list[int]) -> dict[int, str]:
    """The columns that the options set aside."""
    given = dict.fromkeys(excluded, reasons.EXCLUDED)
    if roles.row_names is not None:
        given[roles.row_names] = reasons.ROW_NAMES
    if roles.label is not None:
        given[roles.label] = reasons.LABEL
    return given


def _why_unchosen(column: Column) -> str:
    """Of the columns that --columns leaves out, those that may be no measurement are carried."""
    hint = heading_hint(column)
    reason = _apparent_reason(column, hint)
    if reason:
        return reason
    if hint:
        return reasons.DOUBT + hint.reason
    return reasons.UNCHOSEN


def _guess_role(roles: Roles, column: Column, columns: list[Column]) -> None:
    """Set aside a column that the options leave open, unless it appears to be a measurement."""
    hint = heading_hint(column)
    reason = _apparent_reason(column, hint)
    if reason == reasons.TEXT and is_nearly_numbers(column):
        raise _not_plain_numbers(column)
    if reason:
        roles.aside[column.position] = reason
        if not column.is_number.any():
            roles.watched.append(column.position)
    elif hint:
        raise _unconfirmed(column, hint)
    elif may_identify_rows(column, columns):
        raise _may_be_identifiers(column)


def _apparent_reason(column: Column, hint: Hint | None) -> str | None:
    """Why a column is clearly no measurement, if it is."""
    if is_empty(column):
        return reasons.EMPTY
    if is_text(column):
        return reasons.TEXT
    if hint and hint.confirmed:
        return hint.reason
    if is_mixed_codes(column):
        return reasons.IDENTIFIERS
    if rises_by_one(column):
        return reasons.ROW_NUMBERS if starts_like_row_numbers(column) else None
    if is_zero_padded_codes(column):
        return reasons.PADDED_CODES
    return None


def _name_rows_by_index(roles: Roles, columns: list[Column]) -> None:
    """Unless row names are given, a pandas index names the rows, whatever its values."""
    levels = [position for position, why in roles.aside.items() if why == reasons.PANDAS_INDEX]
    if roles.row_names is None and levels:
        # The level that tells most rows apart, and of equals the innermost.
        roles.row_names = max(reversed(levels), key=lambda at: len(set(columns[at].text)))
        roles.aside[roles.row_names] = f"{reasons.PANDAS_INDEX}, used as row names"


def _choose_row_names_and_label(roles: Roles, columns: list[Column]) -> None:
    """Unless given, the first carried column of varied values names the rows.

    The first with few values is the label.
    """
    for position, reason in roles.aside.items():
        if reason in reasons.NOT_CARRIED or reason.startswith(reasons.DOUBT):
            continue
        if position in (roles.row_names, roles.label) or reason == reasons.PEDIGREE:
            continue
        cells = columns[position].text
        distinct = len(set(cells))
        is_varied = distinct > NAMING_SHARE * len(cells)
        if roles.row_names is None and is_varied and reason != reasons.DATES:
            roles.row_names = position
            if reason in (reasons.TEXT, reasons.ROW_NAMES):
                roles.aside[position] = reasons.ROW_NAMES
            else:
                roles.aside[position] = f"{reason}, used as row names"
        elif roles.label is None and not is_varied and distinct <= MOST_GROUPS:
            roles.label = position
            roles.aside[position] = reason + reasons.AS_LABEL


def _not_plain_numbers(column: Column) -> ValueError:
    name = column.name
    cell = column.text[column.is_nearly_number.argmax()]
    return ValueError(
        f"Column {name!r} has cells like {cell!r}, which are not plain numbers. Remove any units, "
        f"give --delimiter if cells have run together, or set it aside with --exclude {name!r} "
        f"or, if it names the rows, --row-names {name!r}."
    )


def _unconfirmed(column: Column, hint: Hint) -> ValueError:
    name = column.name
    cell = column.text[column.is_number.argmax()]
    flag = "--label" if hint.reason == reasons.CLASS_NUMBERS else "--row-names"
    return ValueError(
        f"Column {name!r} is headed like {hint.reason}, but its values, such as {cell!r}, may be "
        f"measurements. Set it aside with {flag} {name!r} or --exclude {name!r}, or analyse it "
        f"with --include {name!r}."
    )


def _may_be_identifiers(column: Column) -> ValueError:
    name = column.name
    return ValueError(
        f"Column {name!r} has a different whole number in each row, like {column.text[0]!r}, and "
        f"may identify the rows. Set it aside with --row-names {name!r} or --exclude {name!r}, or "
        f"analyse it with --include {name!r}."
    )


def _nothing_left(roles: Roles, names: list[str]) -> ValueError:
    stored = (item for item in roles.aside.items() if item[1] != reasons.DEFAULT_INDEX)
    shown = islice(stored, MOST_REASONS)
    listed = ", ".join(f"{names[position]!r} ({why})" for position, why in shown)
    return ValueError(f"No column is left to analyse: {listed}. Choose some with --columns.")
