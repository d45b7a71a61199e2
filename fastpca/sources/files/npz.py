"""NumPy's .npz archives, and the sparse matrices that SciPy saves in them."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ...blocks.sparse_batches import COMPRESSED, ByCells
from .keys import choose
from .npy import read_header, require_no_pickle
from .raw import RawArray
from .stored import Stored, StoredUnordered

SPARSE_MEMBERS = {"format", "shape", "data"}


def npz(path: Path, key: str | None) -> Stored:
    shapes = _shapes(path)
    if not shapes.keys() >= SPARSE_MEMBERS:
        name = choose(path, key, shapes)
        return Stored(partial(_opened, path, lambda member: member(name)), path)
    with _opened(path, lambda member: member("format")) as member:
        form = member.whole().astype(str).item()
    if form in COMPRESSED:
        return Stored(partial(_opened, path, partial(_compressed, form)), path)
    if form == "coo" and "row" in shapes:
        return StoredUnordered(partial(_opened, path, _coordinates), path)
    return Stored(partial(_opened, path, lambda _: _loaded(path)), path)


def _shapes(path: Path) -> dict[str, tuple[int, ...]]:
    shapes = {}
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.endswith(".npy"):
                with archive.open(name) as file:
                    shapes[name.removesuffix(".npy")] = read_header(file).shape
    return shapes


@contextmanager
def _opened(path: Path, build: Callable[[Callable[[str], RawArray]], Any]) -> Iterator[Any]:
    """What `build` makes of the members that it asks for by name.

    Each has a ZipFile of its own. Members that share one seek from each other's positions on
    Python 3.12.0-3.12.8 and 3.13.0-3.13.1.
    """

    def member(name: str) -> RawArray:
        archive = stack.enter_context(zipfile.ZipFile(path))
        file = stack.enter_context(archive.open(f"{name}.npy"))
        return require_no_pickle(read_header(file), path)

    with ExitStack() as stack:
        yield build(member)


def _compressed(form: str, member: Callable[[str], RawArray]) -> Any:
    arrays = map(member, ("data", "indices", "indptr"))
    return COMPRESSED[form](member("shape").whole().tolist(), *arrays)


def _coordinates(member: Callable[[str], RawArray]) -> ByCells:
    return ByCells(member("shape").whole().tolist(), *map(member, ("data", "row", "col")))


def _loaded(path: Path) -> Any:
    """BSR and DIA, which only SciPy takes apart."""
    from scipy import sparse

    return sparse.load_npz(path).tocsr()
