"""The test double offers only what the real CuPy has, and takes only the calls that it takes."""

import inspect
from inspect import Parameter
from types import ModuleType

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("double")
ANY_NUMBER = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def public(namespace):
    names = [name for name in vars(namespace) if not name.startswith("_") and name != "is_double"]
    return [name for name in names if not isinstance(getattr(namespace, name), ModuleType)]


def written_by_hand():
    """The name of each member of the double's modules and classes, itself, and the real one."""
    from tests.cupy_double import MODULES, real

    for module_name, module in MODULES.items():
        for name in public(module):
            ours = getattr(module, name)
            theirs = getattr(real.module(module_name), name)
            yield name, ours, theirs
            if inspect.isclass(ours) and ours is not theirs:
                for member in public(ours):
                    yield f"{name}.{member}", getattr(ours, member), getattr(theirs, member)


def assert_takes_no_more(name, ours, theirs):
    """Its positional parameters are the real one's first, and all its names are the real one's."""
    parameters = ours.parameters.values()
    positional = [p.name for p in parameters if p.kind == Parameter.POSITIONAL_OR_KEYWORD]
    assert not any(p.kind in ANY_NUMBER for p in parameters), name
    assert positional == list(theirs.parameters)[: len(positional)], name
    assert set(ours.parameters) <= set(theirs.parameters), name
    required = {p.name: None for p in parameters if p.default is Parameter.empty}
    theirs.bind(**required)


def test_what_is_written_by_hand():
    from tests.cupy_double import real

    checked = set()
    for name, ours, theirs in written_by_hand():
        if callable(ours) and ours is not theirs:
            assert_takes_no_more(name, inspect.signature(ours), real.signature(theirs))
            checked.add(name)
    assert {"RawKernel", "gemmStridedBatchedEx", "ndarray.get", "Stream.record"} <= checked


def test_it_lends_nothing_of_numpys_that_cupy_lacks(cupy):
    from tests.cupy_double import real

    array = cupy.ones(3)
    pairs = [(cupy, real.cupy, np), (cupy.linalg, real.cupy.linalg, np.linalg)]
    for ours, theirs, numpy in [*pairs, (array, real.cupy.ndarray, np.ndarray)]:
        lacking = [name for name in dir(numpy) if name[0] != "_" and not hasattr(theirs, name)]
        assert lacking
        assert not [name for name in lacking if hasattr(ours, name)]


def test_each_lent_function_has_a_signature_to_be_held_to(cupy):
    from tests.cupy_double import real

    for theirs, numpy in (real.cupy, np), (real.cupy.ndarray, np.ndarray):
        for name in dir(numpy):
            function = getattr(theirs, name, None) if name[0] != "_" else None
            if callable(function) and function is not getattr(numpy, name):
                assert real.signature(function) is not None


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, x: x.sum(where=x > 0),
        lambda xp, x: x.max(initial=0),
        lambda xp, x: xp.divide(x, x, out=x, where=x > 0),
        lambda xp, x: xp.linalg.cholesky(x, upper=True),
        lambda xp, x: xp.packbits(x > 0, axis=1),
        lambda xp, x: xp.unique(x, axis=0),
        lambda xp, x: x + np.ones(2),
        lambda xp, x: np.asarray(x),
    ],
)
def test_calls_that_only_numpy_takes(cupy, call):
    call(np, np.eye(2))
    with pytest.raises((TypeError, NotImplementedError)):
        call(cupy, cupy.eye(2))


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, x: xp.unique(x, return_inverse=True)[1],
        lambda xp, x: xp.packbits(x > 1),
        lambda xp, x: xp.linalg.inv(x),
        lambda xp, x: xp.linalg.cholesky(x),
        lambda xp, x: xp.linalg.slogdet(x)[1],
        lambda xp, x: xp.einsum("ij,ij->i", x, x),
        lambda xp, x: xp.where(x > 1, x, xp.nan).astype(xp.float32),
        lambda xp, x: xp.searchsorted(x[1], x[0], side="right"),
    ],
)
def test_calls_that_both_take(cupy, call):
    x = np.array([[2.0, 1], [1, 3]])
    np.testing.assert_array_equal(call(cupy, cupy.asarray(x)).get(), call(np, x))
