"""What a user can say to override each guess."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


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
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, [value])


def tidy(text: str) -> str:
    """One spelling for headings that look the same."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def find(wanted: Iterable[str | int], names: Sequence[str]) -> list[int]:
    """The positions of columns. A text may be a name, a range, or several with commas between."""
    exact = {name: index for index, name in enumerate(names)}
    folded: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        folded.setdefault(name.casefold(), []).append(index)

    def positions(item: str | int) -> list[int]:
        if not isinstance(item, str):
            if not 0 <= item < len(names):
                raise ValueError(f"There is no column {item} among {len(names)}, counting from 0.")
            return [int(item)]
        if (name := tidy(item)) in exact:
            return [exact[name]]
        if len(alike := folded.get(name.casefold(), [])) == 1:
            return alike
        if "," in name:
            return [index for part in name.split(",") for index in positions(part)]
        if name.count(":") == 1:
            first, last = sorted(positions(end)[0] for end in name.split(":"))
            return list(range(first, last + 1))
        raise ValueError(f"There is no column {name!r}. The columns are {listing(names)}.")

    return list(dict.fromkeys(index for item in wanted for index in positions(item)))


def listing(names: Sequence[str], most: int = 40) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more
