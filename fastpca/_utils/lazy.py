"""Names that are imported when they are first used."""

import sys
from collections.abc import Callable
from importlib import import_module


def lazy_names(package: str, **homes: str) -> Callable[[str], object]:
    """A `__getattr__` for a package, given the module that holds each name, or that is it."""

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module(homes[name], package)
        found = module if homes[name] == f".{name}" else getattr(module, name)
        setattr(sys.modules[package], name, found)
        return found

    return find
