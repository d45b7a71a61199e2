"""The parameters of a fit, checked once."""

import math
import re
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from .backends import NAMES, Backend, get_backend
from .backends.host import host_threads
from .solvers import SOLVERS

RULES = ("mle", "gavish-donoho")


class InvalidParameterError(ValueError, TypeError):
    """A parameter has an impossible type or value."""


def _is_count(value: Any, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def _is_amount(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < math.inf


def _is_one_of(value: Any, *words: str | None) -> bool:
    return (value is None or isinstance(value, str)) and value in words


def parse_bytes(value: Any) -> int | None:
    """Bytes from a number or from text such as '2GB' or '512 MiB'; None if it is neither."""
    if isinstance(value, str) and (
        match := re.fullmatch(r"(\d+\.?\d*) *(?:([KMGT])(I?))?B?", value.strip().upper())
    ):
        value = float(match[1]) * (1024 if match[3] else 1000) ** " KMGT".index(match[2] or " ")
    return int(value) if _is_amount(value) and value >= 1 else None


def _words(*words: str) -> tuple[Any, str]:
    return lambda value: _is_one_of(value, *words), "one of " + ", ".join(map(repr, words))


_FLAG = (lambda value: isinstance(value, bool | np.bool_), "True or False")
_CHECKS: dict[str, tuple[Any, str]] = {
    "n_components": (
        lambda value: (
            _is_count(value, 0)
            or _is_one_of(value, None, *RULES)
            or (_is_amount(value) and 0 < value < 1)
        ),
        f"a count, a fraction between 0 and 1, {', '.join(map(repr, RULES))} or None",
    ),
    **dict.fromkeys(("whiten", "center", "scale", "copy"), _FLAG),
    "ddof": (_is_amount, "a number, 0 or more"),
    "missing": _words("raise", "mean", "em"),
    "progress": (
        lambda value: _is_one_of(value, "auto") or _FLAG[0](value),
        "'auto', True or False",
    ),
    "batch_size": (
        lambda value: value is None or _is_count(value, 1),
        "None or a positive integer",
    ),
    "svd_solver": _words("auto", *SOLVERS),
    "backend": _words("auto", *NAMES),
    "tol": (lambda value: value is None or _is_amount(value), "None or a number, 0 or more"),
    "max_iter": (lambda value: value is None or _is_count(value, 1), "None or a positive integer"),
    "random_state": (
        lambda value: (
            value is None
            or _is_count(value, 0)
            or isinstance(value, np.random.RandomState | np.random.Generator)
        ),
        "None, a seed, a RandomState or a Generator",
    ),
    "n_threads": (lambda value: value is None or _is_count(value, 1), "None or a positive integer"),
    "memory_limit": (
        lambda value: value is None or parse_bytes(value),
        "None, a number of bytes, or text such as '2GB'",
    ),
    "iterated_power": (
        lambda value: _is_one_of(value, "auto") or _is_count(value, 0),
        "'auto' or an integer, 0 or more",
    ),
    "n_oversamples": (lambda value: _is_count(value, 1), "a positive integer"),
    "power_iteration_normalizer": _words("auto", "QR", "LU", "none"),
}


def check(name: str, value: Any) -> None:
    accepts, wanted = _CHECKS[name]
    if not accepts(value):
        raise InvalidParameterError(
            f"The {name!r} parameter must be {wanted}. Got {value!r} instead."
        )


@dataclass
class Settings:
    n_components: Any = None
    whiten: bool = False
    center: bool = True
    scale: bool = False
    ddof: float = 1
    missing: str = "raise"
    svd_solver: str = "auto"
    backend: str = "auto"
    tol: float | None = None
    max_iter: int | None = None
    random_state: Any = None
    n_threads: int | None = None
    memory_limit: int | str | None = None
    progress: bool | str = "auto"
    copy: bool = True
    iterated_power: Any = "auto"
    n_oversamples: int = 10
    power_iteration_normalizer: str = "auto"

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not getattr(Settings, name):
                check(name, value)

    @property
    def fraction(self) -> float | None:
        wanted = self.n_components
        return None if wanted is None or isinstance(wanted, Integral | str) else float(wanted)

    def most_components(self, rows: int | None, columns: int) -> int:
        """How many components to solve for, before a fraction or a rule keeps fewer."""
        most = min(rows or columns, columns)
        if self.n_components == "mle" and most < columns:
            raise ValueError("n_components='mle' is only supported if n_samples >= n_features")
        if not isinstance(self.n_components, Integral):
            return most
        if int(self.n_components) > most:
            raise ValueError(
                f"n_components={self.n_components} must be between 0 and min(n_samples, "
                f"n_features)={most}"
            )
        return int(self.n_components)

    def rng(self) -> np.random.Generator:
        seed = self.random_state
        return np.random.default_rng(
            seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed or 0
        )

    def open(self, backend: str, distributed: bool = False) -> Backend:
        """The backend. Dask already runs a task on each core, so there it takes one thread."""
        limit = None if self.memory_limit is None else parse_bytes(self.memory_limit)
        return get_backend(backend, self.n_threads or (1 if distributed else host_threads()), limit)
