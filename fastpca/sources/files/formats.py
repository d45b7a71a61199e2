"""Arrays in files, each read through its format's own library."""

import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from ..._utils.extras import require
from .errors import Unreadable, choose
from .stored import Compressed, Member, Reopened, Stored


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
                    choose(path, key, {name: member.shape for name, member in members.items()})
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
    return found[choose(path, key, {name: array.shape for name, array in found.items()})]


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
    name = choose(path, key, shapes)
    tensor = Reopened(shapes[name], read(slice(0, 1)).dtype, read)
    return Stored(lambda: nullcontext(tensor), path)
