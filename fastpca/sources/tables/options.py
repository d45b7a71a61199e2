"""What a user can say to override each guess, and the columns that their words refer to."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import compress
from typing import TypeAlias

MOST_LISTED = 40  # names in a message

Wanted: TypeAlias = Sequence[str | int]  # columns, by name, range or position, or as a mask


@dataclass(frozen=True, kw_only=True)
class Options:
    """The parameters of `open_data` that say how to read a file, which it describes."""

    columns: Wanted | None = None
    match: Sequence[str] | None = None
    include: Wanted = ()
    exclude: Wanted = ()
    label: str | None = None
    row_names: str | None = None
    header: bool | None = None
    skip_rows: Sequence[int] = ()
    keep_rows: Sequence[int] = ()
    na: Sequence[str] = ()
    decimal: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    transpose: bool = False
    keep_columns: bool = False

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be . or , but is {self.decimal!r}.")
        if self.columns is not None and self.match is not None:
            raise ValueError("columns and match both choose the columns. Give one of them.")

    def chosen(self, names: Sequence[str]) -> list[int] | None:
        """The positions of the columns that `match` or `columns` asks for, if either does."""
        if self.match is not None:
            return match_names(self.match, names)
        if self.columns is not None:
            return find(self.columns, names)
        return None

    def unmasked(self, stored: Sequence[int], usual: Callable[[], Sequence[int]]) -> "Options":
        """With positions for a mask in `columns`, of those stored or of those usually analysed."""
        mask = self.columns
        if mask is None or not is_mask(mask):
            return self
        positions = stored if len(mask) == len(stored) else usual()
        if len(mask) != len(positions):
            some = "" if len(positions) == len(stored) else f", and {len(positions):,} to analyse"
            raise ValueError(
                f"The mask has {len(mask):,} values, but there are {len(stored):,} columns{some}."
            )
        return replace(self, columns=list(compress(positions, mask)))

    def excluded(self, names: Sequence[str]) -> list[int]:
        """Under `transpose`, items that are not among a table's headings are left for its rows."""
        return find(refers_to(self.exclude, names) if self.transpose else self.exclude, names)

    def given(self) -> list[str]:
        """The names of the options that do not have their default."""
        return [field.name for field in fields(self) if getattr(self, field.name) != field.default]


def missing_codes(na: Sequence[str]) -> list[float]:
    """The numbers among the spellings of a missing cell, so that -999 also stands for -999.0."""
    codes = []
    for word in na:
        with suppress(ValueError):
            codes.append(float(word.replace(",", ".")))
    return codes


def tidy(text: str) -> str:
    """One spelling for headings that look the same."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def find(wanted: Wanted, names: Sequence[str]) -> list[int]:
    """The positions of the wanted columns, in the order given and each only once."""
    if not wanted:
        return []
    if is_mask(wanted):
        if len(wanted) != len(names):
            raise ValueError(f"The mask has {len(wanted):,} values, for {len(names):,} columns.")
        return list(compress(range(len(names)), wanted))
    lookup = _ColumnLookup(names)
    positions = [position for item in wanted for position in lookup.positions(item)]
    return list(dict.fromkeys(positions))


def is_mask(wanted: Wanted) -> bool:
    return bool(wanted) and all(isinstance(item, bool) for item in wanted)


def refers_to(wanted: Wanted, names: Sequence[str]) -> list[str]:
    """The wanted items that are a name, a range or a list of these columns."""
    if not wanted:
        return []
    lookup = _ColumnLookup(names)
    found = []
    for item in wanted:
        with suppress(ValueError):
            if isinstance(item, str) and lookup.positions(item):
                found.append(item)
    return found


def match_names(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """The position of each wanted name, which is a whole name and never a range or a list."""
    if list(wanted) == list(names):  # even if some repeat, as the names of genes may
        return list(range(len(names)))
    lookup = _ColumnLookup(names)
    counts = Counter(names)
    positions = []
    for name in wanted:
        position = lookup.position(name)
        if position is None:
            raise lookup.absent(name)
        if counts[names[position]] > 1:
            raise ValueError(f"Several columns are named {name!r}, so they cannot be matched.")
        positions.append(position)
    if len(set(positions)) < len(positions):
        twice = names[Counter(positions).most_common(1)[0][0]]
        raise ValueError(f"There is one column {twice!r}, but several of that name are needed.")
    return positions


def among(wanted: Iterable[str | int], names: Sequence[str]) -> list[str]:
    """The wanted items that are the whole name of a column, in any letter case."""
    lookup = _ColumnLookup(names)
    return [item for item in wanted if isinstance(item, str) and lookup.position(item) is not None]


class _ColumnLookup:
    """Finds columns by name, in another letter case too where that leaves no doubt."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names

    @cached_property
    def exact(self) -> dict[str, int]:
        return {tidy(name): position for position, name in enumerate(self.names)}

    @cached_property
    def caseless(self) -> dict[str, list[int]]:
        caseless: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            caseless.setdefault(tidy(name).casefold(), []).append(position)
        return caseless

    def positions(self, item: str | int) -> list[int]:
        """An item is a position, a name, a range of names, or several with commas between."""
        if isinstance(item, str):
            return self._named(item)
        if isinstance(item, bool):
            raise ValueError("A mask of columns holds only True and False.")
        count = len(self.names)
        if not 0 <= item < count:
            raise ValueError(f"There is no column {item} among {count}, counting from 0.")
        return [int(item)]

    def position(self, text: str) -> int | None:
        """Of the column with this whole name, if there is one."""
        name = tidy(text)
        if name in self.exact:
            return self.exact[name]
        alike = self.caseless.get(name.casefold(), [])
        return alike[0] if len(alike) == 1 else None

    def absent(self, name: str) -> ValueError:
        return ValueError(f"There is no column {name!r}. The columns are {listing(self.names)}.")

    def _named(self, text: str) -> list[int]:
        position = self.position(text)
        if position is not None:
            return [position]
        name = tidy(text)
        if "," in name:
            return [position for part in name.split(",") for position in self._named(part)]
        if name.count(":") == 1:
            ends = [self._named(end)[0] for end in name.split(":")]
            return list(range(min(ends), max(ends) + 1))
        raise self.absent(name)


def listing(names: Sequence[str], most: int = MOST_LISTED) -> str:
    """Names for a message: the first `most` in quotes, and a count of the others."""
    shown = ", ".join(repr(name) for name in names[:most])
    if len(names) > most:
        return f"{shown} and {len(names) - most:,} more"
    return shown
