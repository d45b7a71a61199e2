"""The values that each parameter accepts."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple, get_args

import numpy as np

from .._utils.choices import BackendName, CountRule, Missing, Normalizer, ScaleRule, SolverName
from .._utils.sizes import parse_bytes


class InvalidParameterError(ValueError, TypeError):
    """A parameter has an impossible type or value."""


class Kind(NamedTuple):
    """A kind of value, and how a message describes it."""

    words: str
    accepts: Callable[[Any], bool]


def _is_amount(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < math.inf


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and _is_amount(value)


def _is_size(value: Any) -> bool:
    if isinstance(value, str):
        return parse_bytes(value) is not None
    return _is_amount(value) and value >= 1


def _one_of(*words: str) -> Kind:
    return Kind(
        ", ".join(map(repr, words)), lambda value: isinstance(value, str) and value in words
    )


NONE = Kind("None", lambda value: value is None)
AUTO = _one_of("auto")
FLAG = Kind("True, False", lambda value: isinstance(value, bool | np.bool_))
COUNT = Kind("an integer from 0 up", _is_count)
POSITIVE = Kind("a positive integer", lambda value: _is_count(value) and value > 0)
AMOUNT = Kind("a number from 0 up", _is_amount)
FRACTION = Kind("a fraction between 0 and 1", lambda value: _is_amount(value) and 0 < value < 1)
BYTES = Kind("a number of bytes, text such as '2GB'", _is_size)
DIVISORS = Kind(
    "a divisor for each column",
    lambda value: isinstance(value, list | tuple) or len(getattr(value, "shape", ())) == 1,
)
GENERATOR = Kind(
    "a RandomState, a Generator",
    lambda value: isinstance(value, np.random.RandomState | np.random.Generator),
)

ACCEPTED = {
    "n_components": (COUNT, FRACTION, _one_of(*get_args(CountRule)), NONE),
    "whiten": (FLAG,),
    "center": (FLAG,),
    "scale": (FLAG, _one_of(*get_args(ScaleRule)), DIVISORS),
    "ddof": (AMOUNT,),
    "missing": (_one_of(*get_args(Missing)),),
    "svd_solver": (_one_of(*get_args(SolverName)),),
    "backend": (_one_of(*get_args(BackendName)),),
    "tol": (AMOUNT, NONE),
    "max_iter": (POSITIVE, NONE),
    "random_state": (COUNT, GENERATOR, NONE),
    "n_threads": (POSITIVE, NONE),
    "memory_limit": (BYTES, NONE),
    "progress": (FLAG, AUTO),
    "copy": (FLAG,),
    "iterated_power": (COUNT, AUTO),
    "n_oversamples": (POSITIVE,),
    "power_iteration_normalizer": (_one_of(*get_args(Normalizer)),),
    "batch_size": (POSITIVE, NONE),
}
# TruncatedSVD has scikit-learn's other names for two of them.
ACCEPTED["algorithm"] = ACCEPTED["svd_solver"]
ACCEPTED["n_iter"] = ACCEPTED["iterated_power"]


def check(name: str, value: Any, *kinds: Kind) -> None:
    """Raise unless the value is of one of the kinds, which by default are those in `ACCEPTED`."""
    accepted = kinds or ACCEPTED[name]
    for kind in accepted:
        if kind.accepts(value):
            return
    choices = ", ".join(kind.words for kind in accepted)
    wanted = " or ".join(choices.rsplit(", ", maxsplit=1))
    raise InvalidParameterError(f"The {name!r} parameter must be {wanted}. Got {value!r} instead.")
