"""Which columns are measurements, and which name or group the rows."""

import re
from dataclasses import dataclass, field

import numpy as np

from .numbers import Sample
from .options import Options, find

EMPTY, TEXT, UNCHOSEN = "empty", "text", "not in --columns"
_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|uid|uuid|zip|zipcode|postcode)|id[\W_].*|index|idx|row|rownames?|obs|nr\.?"
    r"|no\.|#|№|unnamed: ?0|__index_level_\d+__|(row|sample|serial|case|record|code)[\W_]?"
    r"(id|no\.?|num|number))|No|.*[a-z](ID|Id)|.*(编号|序号|代码|学号|番号)"
)
_CLASS = re.compile(r"(?i)class|label|target|group|category|cluster|species")
_DATE = re.compile(r"(?i)(.*[\W_])?(date|datetime|timestamp|datum|日期)([\W_].*)?")
# Dates and codes have neither a decimal mark nor a space before their letters.
_WITH_UNIT = r"^([<>~] ?-?\d[\d.,]*|-?\d+([.,]\d+ ?| )[\pL°/]{1,4}\d?)$"
_TWO_NUMBERS = r"^-?[\d.,]+([ \t;|]+-?[\d.,]+)+$"
MOST_GROUPS = 20
ENOUGH_ROWS = 5  # to take a pattern in a column for more than chance


@dataclass
class Roles:
    used: list[int] = field(default_factory=list)
    aside: dict[int, str] = field(default_factory=dict)  # with the reason
    carried: list[int] = field(default_factory=list)  # set aside, but kept beside results
    watched: list[int] = field(default_factory=list)  # set aside as it has no numbers so far
    row_names: int | None = None
    label: int | None = None


def assign(sample: Sample, names: list[str], headings: list[str] | None, options: Options) -> Roles:
    roles, values = Roles(), sample.rough_values()
    chosen = None if options.columns is None else find(options.columns, names)
    forced = {*(chosen or ()), *find(options.include, names)}
    excluded = set(find(options.exclude, names))
    roles.label, roles.row_names = (
        None if name is None else find([name], names)[0]
        for name in (options.label, options.row_names)
    )
    given = {roles.row_names: "row names", roles.label: "label"}
    padded = sample.like(r"^0\d+$")
    almost = 2 * (sample.like(_WITH_UNIT) | sample.like(_TWO_NUMBERS)) - 1
    for index, name in enumerate(names):
        if index in given:
            reason = given[index]
        elif index in excluded:
            reason = "excluded"
        elif index in forced:
            continue
        else:
            heading = None if headings is None else headings[index]
            reason = _not_numbers(sample, index) or _not_measured(
                values[:, index], heading, index, bool(padded[:, index].any())
            )
            if chosen is not None:
                reason = reason or UNCHOSEN
            elif reason == TEXT and almost[~sample.missing[:, index], index].sum() > 0:
                raise _not_plain(name, sample.text[almost[:, index].argmax(), index])
            elif not reason and _may_identify(values, index):
                raise _maybe_names(name, sample.text[0, index])
        if reason:
            roles.aside[index] = reason
        if reason in (EMPTY, TEXT) and chosen is None and not sample.number[:, index].any():
            roles.watched.append(index)
    order = range(len(names)) if chosen is None else [*chosen, *sorted(forced - set(chosen))]
    roles.used = [index for index in order if index not in roles.aside]
    if not roles.used:
        reasons = ", ".join(f"{names[i]!r} ({why})" for i, why in list(roles.aside.items())[:9])
        raise ValueError(f"No column is left to analyse: {reasons}. Choose some with --columns.")
    roles.carried = [
        i for i, why in roles.aside.items() if why not in (EMPTY, UNCHOSEN, "excluded")
    ]
    _name_and_group(roles, sample)
    return roles


def _not_plain(name: str, cell: str) -> ValueError:
    return ValueError(
        f"Column {name!r} has cells like {cell!r}, which are not plain numbers. Remove any units, "
        f"give --delimiter if cells have run together, or set it aside with --exclude {name!r}."
    )


def _maybe_names(name: str, cell: str) -> ValueError:
    return ValueError(
        f"Column {name!r} has a different whole number in each row, like {cell!r}, and may "
        f"identify the rows. Set it aside with --row-names {name!r} or --exclude {name!r}, or "
        f"analyse it with --include {name!r}."
    )


def _not_numbers(sample: Sample, index: int) -> str:
    number, word = sample.number[:, index], sample.word[:, index]
    if not number.any():
        return TEXT if word.any() else EMPTY
    # A few words, however often they occur, stand for something like "below the limit".
    distinct_numbers, distinct_words = (len(set(sample.text[at, index])) for at in (number, word))
    return "" if number.sum() >= word.sum() or distinct_numbers > distinct_words else TEXT


def _not_measured(values: np.ndarray, heading: str | None, index: int, padded: bool) -> str:
    values = values[~np.isnan(values)]
    whole = bool((values == values.round()).all())
    if heading and _DATE.fullmatch(heading):
        return "dates"
    if heading == "" and index == 0:
        return "row names"
    if not whole or not np.isfinite(values).all():
        return ""
    if heading and _IDENTIFIER.fullmatch(heading):
        return "identifiers"
    if heading and _CLASS.fullmatch(heading) and 2 * len(set(values)) <= len(values):
        return "class numbers"
    if len(values) >= ENOUGH_ROWS and (np.diff(values) == 1).all():
        return "counts the rows" if index == 0 or values[0] in (0, 1) or values[0] > 1e3 else ""
    return "codes with leading zeros" if padded and values.max() > 99 else ""


def _may_identify(values: np.ndarray, index: int) -> bool:
    column = values[:, index]
    if len(column) < ENOUGH_ROWS or not (np.isfinite(column) & (column == column.round())).all():
        return False
    if len(set(column)) < 0.9 * len(column) or column.min() < 0:
        return False
    if column.min() >= 1e7 and column.max() < 1.5 * column.min():  # timestamps, serial numbers
        return True
    if index > 0:
        return False
    if len(column) >= 2 * ENOUGH_ROWS and (np.diff(column) > 0).all():
        return True
    others = np.fmax.reduce(abs(values[:, 1:]), axis=None, initial=0)
    return bool(column.min() >= 1000 and np.median(column) > 10 * others)


def _name_and_group(roles: Roles, sample: Sample) -> None:
    """By default the first column of distinct values names rows, and the first of few groups."""
    for index in roles.carried:
        distinct, rows = len(set(sample.text[:, index])), len(sample.text)
        if index in (roles.row_names, roles.label):
            continue
        if roles.row_names is None and distinct > 0.7 * rows and roles.aside[index] != "dates":
            roles.row_names = index
            why = roles.aside[index]
            roles.aside[index] = (
                "row names" if why in (TEXT, "row names") else f"{why}, used as row names"
            )
        elif roles.label is None and distinct <= min(MOST_GROUPS, 0.7 * rows):
            roles.label = index
            roles.aside[index] += ", used as the label"
