"""The identifiers of several files, as one set of columns with one type each."""

from typing import TYPE_CHECKING

from ..._utils.extras import require
from ..tables import reasons
from ..tables.batch import Batch
from ..tables.part import Part

if TYPE_CHECKING:
    import pyarrow as pa


def identifier_types(parts: list[Part], keep_columns: bool) -> "dict[str, pa.DataType]":
    """The columns that any file sets aside for what they hold, or all that are to be kept."""
    left_out = reasons.NOT_KEPT if keep_columns else reasons.NOT_CARRIED
    carried = set()
    kinds: dict[str, list[pa.DataType]] = {}
    for part in parts:
        for name, kind in part.other_columns().items():
            kinds.setdefault(name, []).append(kind)
            if part.set_aside.get(name) not in left_out:
                carried.add(name)
    common = _wider_type if keep_columns else _common_type
    return {name: common(kinds[name]) for name in kinds if name in carried}


def all_identifiers(batch: Batch, kinds: "dict[str, pa.DataType]") -> "dict[str, pa.Array]":
    """Null where the batch's file lacks one."""
    identifiers = {}
    for name, kind in kinds.items():
        if name in batch.identifiers:
            identifiers[name] = batch.identifiers[name].cast(kind)
        else:
            identifiers[name] = require("pyarrow", "io").nulls(len(batch), kind)
    return identifiers


def _common_type(kinds: "list[pa.DataType]") -> "pa.DataType":
    return kinds[0] if len(set(kinds)) == 1 else require("pyarrow", "io").string()


def _wider_type(kinds: "list[pa.DataType]") -> "pa.DataType":
    """One that holds them all, such as int64 for int32, or else text."""
    arrow = require("pyarrow", "io")
    schemas = [arrow.schema({"column": kind}) for kind in kinds]
    try:
        return arrow.unify_schemas(schemas, promote_options="permissive").types[0]
    except (arrow.ArrowInvalid, arrow.ArrowTypeError):
        return arrow.string()
