"""Which columns are measurements, and which name or group the rows."""

import re
from dataclasses import dataclass, field
from itertools import islice

from .column import (
    Column,
    is_empty,
    is_nearly_numbers,
    is_text,
    is_zero_padded_codes,
    may_identify_rows,
    rises_by_one,
    split_columns,
    starts_like_row_numbers,
)
from .numbers import Sample
from .options import Options, find

# Why a column is set aside, in the words that the user sees.
ROW_NAMES = "row names"
LABEL = "label"
EXCLUDED = "excluded"
UNCHOSEN = "not in --columns"
EMPTY = "empty"
TEXT = "text"
DATES = "dates"
IDENTIFIERS = "identifiers"
CLASS_NUMBERS = "class numbers"
ROW_NUMBERS = "counts the rows"
PADDED_CODES = "codes with leading zeros"
NOT_CARRIED = (EMPTY, UNCHOSEN, EXCLUDED)

NAMING_SHARE = 0.7  # a column with more different values than this share of the rows can name them
MOST_GROUPS = 20  # that colours in a plot can tell apart
MOST_REASONS = 9  # in a message

_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|uid|uuid|zip|zipcode|postcode)|id[\W_].*|index|idx|row|rownames?|obs|nr\.?"
    r"|no\.|#|№|unnamed: ?0|__index_level_\d+__|(row|sample|serial|case|record|code)[\W_]?"
    r"(id|no\.?|num|number))|No|.*[a-z](ID|Id)|.*(编号|序号|代码|学号|番号)"
)
_CLASS = re.compile(r"(?i)class|label|target|group|category|cluster|species")
_DATE = re.compile(r"(?i)(.*[\W_])?(date|datetime|timestamp|datum|日期)([\W_].*)?")


@dataclass
class Roles:
    """What becomes of each column, by its position."""

    used: list[int] = field(default_factory=list)  # in the order of the analysis
    aside: dict[int, str] = field(default_factory=dict)  # with the reason
    carried: list[int] = field(default_factory=list)  # set aside, but kept beside results
    watched: list[int] = field(default_factory=list)  # set aside as it has no numbers so far
    row_names: int | None = None
    label: int | None = None


def assign(sample: Sample, names: list[str], headings: list[str] | None, options: Options) -> Roles:
    """Give each column the role that the options name, or else the one that it appears to have.

    Raises where a column may or may not be a measurement.
    """
    columns = split_columns(sample, names, headings)
    chosen = None if options.columns is None else find(options.columns, names)
    included = find(options.include, names)
    excluded = find(options.exclude, names)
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
        elif chosen is not None:
            roles.aside[position] = _apparent_reason(column) or UNCHOSEN
        else:
            _guess_role(roles, column, columns)

    if chosen is None:
        order = list(range(len(names)))
    else:
        order = chosen + sorted(wanted.difference(chosen))
    roles.used = [position for position in order if position not in roles.aside]
    if not roles.used:
        raise _nothing_left(roles, names)
    roles.carried = [position for position, why in roles.aside.items() if why not in NOT_CARRIED]
    _choose_row_names_and_label(roles, columns)
    return roles


def _position(name: str | None, names: list[str]) -> int | None:
    if name is None:
        return None
    return find([name], names)[0]


def _given_reasons(roles: Roles, excluded: list[int]) -> dict[int, str]:
    """The columns that the options set aside."""
    reasons = dict.fromkeys(excluded, EXCLUDED)
    if roles.row_names is not None:
        reasons[roles.row_names] = ROW_NAMES
    if roles.label is not None:
        reasons[roles.label] = LABEL
    return reasons


def _guess_role(roles: Roles, column: Column, columns: list[Column]) -> None:
    """Set aside a column that the options leave open, unless it appears to be a measurement."""
    reason = _apparent_reason(column)
    if reason is None:
        if may_identify_rows(column, columns):
            raise _may_be_identifiers(column)
        return
    if reason == TEXT and is_nearly_numbers(column):
        raise _not_plain_numbers(column)
    roles.aside[column.position] = reason
    if not column.is_number.any():
        roles.watched.append(column.position)


def _apparent_reason(column: Column) -> str | None:
    """Why a column is no measurement, or None if it appears to be one."""
    if is_empty(column):
        return EMPTY
    if is_text(column):
        return TEXT
    reason = _reason_from_heading(column)
    if reason:
        return reason
    if rises_by_one(column):
        return ROW_NUMBERS if starts_like_row_numbers(column) else None
    if is_zero_padded_codes(column):
        return PADDED_CODES
    return None


def _reason_from_heading(column: Column) -> str | None:
    heading = column.heading
    if heading is None:
        return None
    if _DATE.fullmatch(heading):
        return DATES
    if heading == "" and column.position == 0:
        return ROW_NAMES
    if not column.is_whole:
        return None
    if _IDENTIFIER.fullmatch(heading):
        return IDENTIFIERS
    if _CLASS.fullmatch(heading) and len(set(column.values)) <= len(column.values) / 2:
        return CLASS_NUMBERS
    return None


def _choose_row_names_and_label(roles: Roles, columns: list[Column]) -> None:
    """Unless given, the first carried column of varied values names the rows.

    The first with few values is the label.
    """
    for position in roles.carried:
        if position in (roles.row_names, roles.label):
            continue
        reason = roles.aside[position]
        cells = columns[position].text
        distinct = len(set(cells))
        is_varied = distinct > NAMING_SHARE * len(cells)
        if roles.row_names is None and is_varied and reason != DATES:
            roles.row_names = position
            if reason in (TEXT, ROW_NAMES):
                roles.aside[position] = ROW_NAMES
            else:
                roles.aside[position] = f"{reason}, used as row names"
        elif roles.label is None and not is_varied and distinct <= MOST_GROUPS:
            roles.label = position
            roles.aside[position] = f"{reason}, used as the label"


def _not_plain_numbers(column: Column) -> ValueError:
    name = column.name
    cell = column.text[column.is_nearly_number.argmax()]
    return ValueError(
        f"Column {name!r} has cells like {cell!r}, which are not plain numbers. Remove any units, "
        f"give --delimiter if cells have run together, or set it aside with --exclude {name!r}."
    )


def _may_be_identifiers(column: Column) -> ValueError:
    name = column.name
    return ValueError(
        f"Column {name!r} has a different whole number in each row, like {column.text[0]!r}, and "
        f"may identify the rows. Set it aside with --row-names {name!r} or --exclude {name!r}, or "
        f"analyse it with --include {name!r}."
    )


def _nothing_left(roles: Roles, names: list[str]) -> ValueError:
    shown = islice(roles.aside.items(), MOST_REASONS)
    reasons = ", ".join(f"{names[position]!r} ({why})" for position, why in shown)
    return ValueError(f"No column is left to analyse: {reasons}. Choose some with --columns.")
