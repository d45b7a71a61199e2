"""Numba's disk cache, made so that whatever goes wrong with it only means compiling again.

Numba's own raises if the disk is full or a file is cut short, and runs damaged machine code.
"""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.serialize import dumps


class ForgivingCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _CheckedFiles(self._cache_file)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):  # unpickling damaged bytes can raise anything
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _CheckedFiles:
    """A function's index and data files. Each entry holds its own key, and has a checksum."""

    def __init__(self, files: Any) -> None:
        self.files = files

    def load(self, key: Any) -> Any:
        """None unless there is a sound entry for the key."""
        checksum, entry = self.files.load(key) or (None, b"")
        if zlib.crc32(entry) != checksum:
            return None
        saved_key, code = pickle.loads(entry)
        return code if saved_key == key else None

    def save(self, key: Any, code: Any) -> None:
        entry = dumps((key, code))
        try:
            self.files.save(key, (zlib.crc32(entry), entry))
        except Exception:  # the index may be damaged, so start a new one
            self.flush()
            self.files.save(key, (zlib.crc32(entry), entry))

    def flush(self) -> None:
        self.files.flush()
