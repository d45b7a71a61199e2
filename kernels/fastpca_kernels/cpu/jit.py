"""The options that every Numba kernel is compiled with."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numba
from numba.extending import overload

from .cache import ForgivingCache

Function = Callable[..., Any]
Flag = Literal[True] | None  # from `compiled_in`. A kernel asks whether it is None.

# Kernels are serial and release the GIL: Numba's own threading layers abort under fork or
# concurrent callers. No fastmath, so that NaN and infinity reach the sums that reveal them.
# They allocate nothing, so they need none of the reference counting of Numba's runtime.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def _checksum_of_sources() -> int:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return zlib.crc32(b"".join(file.read_bytes() for file in files))


_SOURCES = _checksum_of_sources()


def kernel(function: Function) -> Function:
    """Compile an entry point, cached on disk where any cache folder is writable."""
    # Numba drops a cached function only when its own file changes, so its name covers the others.
    function.__qualname__ += f"_{_SOURCES:08x}"
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = ForgivingCache(function)
    return compiled


def helper(function: Function) -> Function:
    """Compile a function that kernels call from several places, once for all of them."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """Compile a function as part of its caller: quicker than `helper` if it is short or has one."""
    return numba.njit(inline="always", no_cpython_wrapper=True, **_OPTIONS)(function)


def compiled_in(flag: bool) -> Flag:
    """A flag whose type tells its value, so that a kernel is compiled for that value alone."""
    return True if flag else None


def by_class(versions: dict[type, Any]) -> Function:
    """A function for kernels to call, whose version is chosen by its first argument's class."""

    def function(*arguments: Any) -> None:
        raise NotImplementedError("Only kernels can call this.")

    @overload(function, jit_options=_OPTIONS | {"no_cpython_wrapper": True}, strict=False)
    def _choose(first: Any, *others: Any) -> Function:
        return versions[first.instance_class]

    return function
