"""Arrays in files, each read through its format's own library."""

import math
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.extras import require
from .stored import Compressed, Member, Reopened, Stored, Unreadable, reading

__all__ = ["OPENERS", "parquet", "reading"]


def _choose(path: Path, key: str | None, shapes: dict[str, Any]) -> str:
    matrices = {name: shape for name, shape in shapes.items() if len(shape) == 2}
    if key is None and len(matrices) == 1:
        return next(iter(matrices))
    if key is not None and key.strip("/") in shapes:
        return key.strip("/")
    listing = (
        ", ".join(f"{name!r} {shape}" for name, shape in (matrices or shapes).items()) or "nothing"
    )
    problem = f"has no array {key!r}" if key else "needs a key" if matrices else "has no 2-D array"
    raise Unreadable(f"{path} {problem}. It holds {listing}.")


def npy(path: Path, key: str | None) -> Stored:
    with path.open("rb") as file:
        header = Member(file)
    missing = header.start + math.prod(header.shape) * header.dtype.itemsize - path.stat().st_size
    if missing > 0 and header.shape and not header.dtype.hasobject:
        lost = -(-missing // (header.dtype.itemsize * math.prod(header.shape[1:])))
        row = max(
            0, header.shape[0] - (-(-missing // header.dtype.itemsize) if header.fortran else lost)
        )
        raise Unreadable(f"{path} is truncated: it ends at row {row} of {header.shape[0]}.")
    mapped = Reopened(
        header.shape, header.dtype, lambda rows: np.asarray(np.load(path, mmap_mode="r")[rows])
    )
    return Stored(lambda: nullcontext(mapped), path)


def npz(path: Path, key: str | None) -> Stored:
    @contextmanager
    def opened() -> Iterator[Any]:
        with zipfile.ZipFile(path) as archive:
            members = {
                name.removesuffix(".npy"): Member(archive.open(name)) for name in archive.namelist()
            }
            if not {"format", "shape", "data"} <= members.keys():
                yield members[
                    _choose(path, key, {name: member.shape for name, member in members.items()})
                ]
            elif (form := members["format"].whole().astype(str).item()) in ("csr", "csc"):
                yield Compressed(members, members["shape"].whole(), form)
            else:
                yield require("scipy.sparse", "io").load_npz(path).tocsr()

    return Stored(opened, path)


def _in_group(root: Any, path: Path, key: str | None) -> Any:
    """An array of an HDF5 or Zarr tree. AnnData's matrix is X, and may be a sparse group."""

    def sparse_form(node: Any) -> str:
        return str(node.attrs.get("encoding-type", node.attrs.get("h5sparse_format", "")))[:3]

    def arrays(node: Any, name: str) -> Iterator[tuple[str, Any]]:
        if hasattr(node, "dtype"):
            yield name, node
        elif sparse_form(node) in ("csr", "csc"):
            yield (
                name,
                Compressed(
                    node,
                    node.attrs.get("shape", node.attrs.get("h5sparse_shape")),
                    sparse_form(node),
                ),
            )
        else:
            for child in sorted(node.keys()):
                yield from arrays(node[child], f"{name}/{child}".lstrip("/"))

    found = dict(arrays(root, ""))
    key = (
        "X"
        if key is None and {"X", "obs", "var"} <= set(root.keys() if "" not in found else ())
        else key
    )
    return found[_choose(path, key, {name: array.shape for name, array in found.items()})]


def _tree(
    open_root: Callable[[], AbstractContextManager[Any]], path: Path, key: str | None
) -> Stored:
    @contextmanager
    def opened() -> Iterator[Any]:
        with open_root() as root:
            yield _in_group(root, path, key)

    def index(axis: str) -> list[str] | None:
        """AnnData's names of the cells or the genes."""
        with open_root() as root:
            if hasattr(root, "dtype") or axis not in root or "_index" not in root[axis].attrs:
                return None
            names = root[axis][root[axis].attrs["_index"]]
            names = names if hasattr(names, "dtype") else names["values"]
            return [name.decode() if isinstance(name, bytes) else str(name) for name in names[:]]

    source = Stored(opened, path)
    if key is None or key.startswith(("X", "layers/")):
        source.names = names if (names := index("var")) and len(names) == source.columns else None
    source.row_names = lambda: (
        names if (names := index("obs")) and len(names) == source.rows else None
    )
    return source


def hdf5(path: Path, key: str | None) -> Stored:
    return _tree(lambda: require("h5py", "io").File(path, "r"), path, key)


def zarr(path: Path, key: str | None) -> Stored:
    return _tree(lambda: nullcontext(require("zarr", "io").open(str(path), mode="r")), path, key)


def safetensors(path: Path, key: str | None) -> Stored:
    import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)

    def read(rows: slice) -> np.ndarray:
        with library.safe_open(path, "np") as file:
            return file.get_slice(name)[rows]

    library = require("safetensors", "io")
    with library.safe_open(path, "np") as file:
        shapes = {name: tuple(file.get_slice(name).get_shape()) for name in file.keys()}  # noqa: SIM118
    name = _choose(path, key, shapes)
    tensor = Reopened(shapes[name], read(slice(0, 1)).dtype, read)
    return Stored(lambda: nullcontext(tensor), path)


def parquet(path: Path, key: str | None) -> Stored | None:
    """A column of equal-length lists of numbers. None if it has none: then it is a table."""
    library, types = require("pyarrow.parquet", "io"), require("pyarrow", "io").types
    with library.ParquetFile(path) as file:
        lists = {
            field.name: field.type.value_type
            for field in file.schema_arrow
            if types.is_nested(field.type) and hasattr(field.type, "value_type")
            if types.is_floating(field.type.value_type) or types.is_integer(field.type.value_type)
        }
        if not lists and key is None:
            return None
        rows, head = file.metadata.num_rows, next(file.iter_batches(1, columns=list(lists)), None)
        shapes = {name: (rows, len(head[name][0].as_py() or ()) if head else 0) for name in lists}
    name = _choose(path, key, shapes)
    column = _ListColumn(library, path, name, shapes[name], np.dtype(lists[name].to_pandas_dtype()))
    return Stored(lambda: nullcontext(column), path)


class _ListColumn:
    def __init__(
        self, library: Any, path: Path, name: str, shape: tuple[int, int], dtype: np.dtype
    ) -> None:
        self.library, self.path, self.name, self.shape, self.dtype = (
            library,
            path,
            name,
            shape,
            dtype,
        )

    def batches(self, rows: int) -> Iterable[np.ndarray]:
        start, width = 0, self.shape[1]
        with self.library.ParquetFile(self.path, buffer_size=1 << 20, pre_buffer=False) as file:
            # Decoding takes several times the memory of what it gives.
            for batch in file.iter_batches(max(1, rows // 4), columns=[self.name]):
                lengths = batch[0].value_lengths().fill_null(0).to_numpy()
                if len(odd := np.flatnonzero(lengths != width)):
                    raise Unreadable(
                        f"{self.path} has {lengths[odd[0]]} values at row {start + odd[0]}, but "
                        f"{width} at row 0."
                    )
                yield batch[0].flatten().to_numpy(zero_copy_only=False).reshape(-1, width)
                start += len(batch)


OPENERS: dict[str, Callable[[Path, str | None], Stored | None]] = {
    ".npy": npy,
    ".npz": npz,
    **dict.fromkeys((".parquet", ".pq"), parquet),
    **dict.fromkeys((".h5", ".hdf5", ".h5ad"), hdf5),
    ".zarr": zarr,
    ".safetensors": safetensors,
}
