"""HDF5 files and Zarr stores: trees of groups and arrays, such as NetCDF-4's and AnnData's."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from ..._utils.extras import require
from ...blocks.sparse_batches import COMPRESSED
from ..errors import Unreadable
from ..overlap import file_of
from . import anndata
from .errors import reading
from .keys import choose
from .packed import unpacked
from .stored import Stored

CLASSIC_NETCDF = b"CDF"  # the first bytes of the versions that are not HDF5
ZARR_METADATA = ("zarr.json", ".zarray", ".zgroup")


def hdf5(path: Path, key: str | None) -> Stored:
    with path.open("rb") as file:
        if file.read(len(CLASSIC_NETCDF)) == CLASSIC_NETCDF:
            raise Unreadable(
                f"{path} is classic NetCDF, not NetCDF-4. Open it with xarray, and pass a variable."
            )
    return _tree(lambda: require("h5py", "io").File(path, "r"), path, key)


def zarr(path: Path, key: str | None) -> Stored:
    if not any((path / name).exists() for name in ZARR_METADATA):
        raise Unreadable(f"{path} is not a Zarr folder: it has no {' or '.join(ZARR_METADATA)}.")
    root = require("zarr", "io").open(str(path), mode="r")  # which holds no file open
    return _tree(lambda: nullcontext(root), path, key)


def open_array(array: Any) -> Stored:
    """An h5py dataset or Zarr array that the caller has open, and may be writing beside."""
    source = Stored(lambda: nullcontext(unpacked(array)), file_of(array), watched=())
    source.arrays = lambda: [array]  # type: ignore[method-assign]
    return source


def _tree(
    open_root: Callable[[], AbstractContextManager[Any]], path: Path, key: str | None
) -> Stored:
    @contextmanager
    def opened() -> Iterator[Any]:
        with open_root() as root:
            yield _matrix(root[name] if name else root)

    def identifiers() -> dict[str, list[str]]:
        with source.snapshot.unchanged(), reading(path), open_root() as root:
            row_names = _if_as_many(anndata.row_names(root, name), source.rows)
        return {} if row_names is None else {source.name_column: row_names}

    with open_root() as root:
        name = _choose(root, path, key)
        matrix = _matrix(root[name] if name else root)
        watched = [path / name if path.is_dir() else path]
        source = Stored(lambda: nullcontext(matrix), path, watched)
        if anndata.is_anndata(root):
            source.names = _if_as_many(anndata.column_names(root, name), source.columns)
            source.identifiers = identifiers
    source.opened = opened  # for each pass, once this root is closed
    return source


def _if_as_many(names: list[str] | None, count: int | None) -> list[str] | None:
    return names if names and len(names) == count else None


def _choose(root: Any, path: Path, key: str | None) -> str:
    """The name of an array. The rest of the tree is looked at only if that is not plain."""
    if key is None and anndata.is_anndata(root) and "X" in root:
        key = "X"
    name = (key or "").strip("/")
    if name and not hasattr(root, "dtype") and _shape(root.get(name)) is not None:
        return name
    return choose(path, key, dict(_shapes(root, "", ancestors=[])))


def _shapes(node: Any, name: str, ancestors: list[Any]) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Of every array in the tree. HDF5's links may lead nowhere, or back up."""
    shape = _shape(node)
    if shape is not None:
        yield name, shape
    elif hasattr(node, "keys") and node not in ancestors:
        for child in sorted(node.keys()):
            yield from _shapes(node.get(child), f"{name}/{child}".lstrip("/"), [*ancestors, node])


def _shape(node: Any) -> tuple[int, ...] | None:
    """None unless it is an array or a sparse matrix. AnnData writes None as a shapeless array."""
    if hasattr(node, "keys") and _sparse_form(node) in COMPRESSED:
        return tuple(map(int, node.attrs.get("shape", node.attrs.get("h5sparse_shape"))))
    return getattr(node, "shape", None)


def _sparse_form(group: Any) -> str:
    encoding = group.attrs.get("h5sparse_format", group.attrs.get("encoding-type", ""))
    return anndata.text(encoding).removesuffix("_matrix")


def _matrix(node: Any) -> Any:
    if hasattr(node, "dtype"):
        return unpacked(node)
    arrays = (node["data"], node["indices"], node["indptr"])
    return COMPRESSED[_sparse_form(node)](_shape(node) or (), *arrays)
