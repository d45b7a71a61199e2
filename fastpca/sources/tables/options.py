"""What a user can say to override each guess, and the columns that their words refer to."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

MOST_LISTED = 40  # names in a message


@dataclass(frozen=True)
class Options:
    """Each is also a flag of the command line: `skip_rows` is `--skip-rows`.

    Columns are given by name, by a range such as "Jan:Dec", or by an integer position from 0.
    Rows count from 1, as a spreadsheet shows them.
    """

    columns: Sequence[str | int] | None = None  # analyse just these, in this order
    include: Sequence[str | int] = ()  # analyse these too, whatever they look like
    exclude: Sequence[str | int] = ()
    label: str | None = None  # the column that puts rows into groups
    row_names: str | None = None
    header: bool | None = None
    skip_rows: Sequence[int] = ()
    keep_rows: Sequence[int] = ()  # data, although they look like headings or totals
    na: Sequence[str] = ()  # more spellings of a missing cell
    decimal: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be . or , but is {self.decimal!r}.")
        for name in ("columns", "include", "exclude", "na"):
            value = getattr(self, name)
            if isinstance(value, str):  # one item, not a sequence of letters
                object.__setattr__(self, name, [value])


def tidy(text: str) -> str:
    """One spelling for headings that look the same."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def find(wanted: Iterable[str | int], names: Sequence[str]) -> list[int]:
    """The positions of the wanted columns, in the order given and each only once."""
    lookup = _ColumnLookup(names)
    positions = [position for item in wanted for position in lookup.positions(item)]
    return list(dict.fromkeys(positions))


class _ColumnLookup:
    """Finds columns by name, in another letter case too where that leaves no doubt."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.exact = {name: position for position, name in enumerate(names)}
        self.caseless: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            self.caseless.setdefault(name.casefold(), []).append(position)

    def positions(self, item: str | int) -> list[int]:
        """An item is a position, a name, a range of names, or several with commas between."""
        if isinstance(item, str):
            return self._named(item)
        count = len(self.names)
        if not 0 <= item < count:
            raise ValueError(f"There is no column {item} among {count}, counting from 0.")
        return [int(item)]

    def _named(self, text: str) -> list[int]:
        name = tidy(text)
        if name in self.exact:
            return [self.exact[name]]
        alike = self.caseless.get(name.casefold(), [])
        if len(alike) == 1:
            return alike
        if "," in name:
            return [position for part in name.split(",") for position in self._named(part)]
        if name.count(":") == 1:
            ends = [self._named(end)[0] for end in name.split(":")]
            return list(range(min(ends), max(ends) + 1))
        raise ValueError(f"There is no column {name!r}. The columns are {listing(self.names)}.")


def listing(names: Sequence[str], most: int = MOST_LISTED) -> str:
    """Names for a message: the first `most` in quotes, and a count of the others."""
    shown = ", ".join(repr(name) for name in names[:most])
    if len(names) > most:
        return f"{shown} and {len(names) - most:,} more"
    return shown
