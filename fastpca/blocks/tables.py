"""Leaving out the columns of a table that are not wanted, and may not be numbers."""

from collections.abc import Collection
from typing import Any

from .frames import is_frame


def without_others(data: Any, wanted: Collection[str] | None) -> Any:
    """A view of a table, in which any column that is not wanted holds numbers.

    Other data is returned as it is, and so is a table that has none of the wanted columns.
    """
    if wanted is None or not is_frame(data):
        return data
    wanted = set(wanted)
    if not hasattr(data, "iloc"):
        names = data.column_names if hasattr(data, "column_names") else data.columns
        kept = [name for name in names if name in wanted]
        return data.select(kept) if kept else data
    others = {name for name, kind in data.dtypes.items() if kind.kind not in "fiub"}
    others = {name for name in others if str(name) not in wanted}
    if not others or others == set(data.columns):
        return data
    view = data.copy(deep=False)  # selecting columns would copy them
    for name in others:
        del view[name]
    return view
