"""The real CuPy, which imports without a driver, and the signatures of its functions."""

import inspect
import re
from functools import cache
from importlib import import_module

_MODULES = {
    name: import_module(name)
    for name in (
        "cupy",
        "cupy.cuda",
        "cupy.cuda.compiler",
        "cupy.cuda.device",
        "cupy.cuda.runtime",
        "cupy.linalg",
        "cupy_backends.cuda.libs",
        "cupy_backends.cuda.libs.cublas",
        "cupy_backends.cuda.libs.cusolver",
        "cupyx",
        "cupyx.scipy",
        "cupyx.scipy.sparse",
    )
}
cupy = _MODULES["cupy"]

CompileException = cupy.cuda.compiler.CompileException
CUBLASError = _MODULES["cupy_backends.cuda.libs.cublas"].CUBLASError
CUDARuntimeError = cupy.cuda.runtime.CUDARuntimeError
CUSOLVERError = _MODULES["cupy_backends.cuda.libs.cusolver"].CUSOLVERError
OutOfMemoryError = cupy.cuda.memory.OutOfMemoryError


def module(name):
    return _MODULES[name]


@cache
def signature(function):
    if isinstance(function, cupy.ufunc):
        operands = ", ".join(f"x{index}" for index in range(function.nin))
        return _parsed(f"{operands}, /, out=None, *, casting=None, dtype=None")
    if function is cupy.ndarray:  # its constructor only passes *args on
        return _documented_signature(function)
    if function is module("cupyx.scipy.sparse").csr_matrix:  # and so does this one
        constructors = (inspect.signature(base) for base in function.__mro__)
        return next(found for found in constructors if "arg1" in found.parameters)
    try:
        return inspect.signature(function)
    except ValueError:
        return _documented_signature(function)


def _documented_signature(function):
    """Cython writes it at the top of the docstring, with C types: `f(size_t size, x=()) -> int`."""
    first_line = function.__doc__.strip().partition("\n")[0].partition(" -> ")[0]
    declarations = first_line[first_line.index("(") + 1 : -1]
    plain_defaults = re.sub(r"=[^,]*", "=None", declarations)
    without_annotations = re.sub(r":[^,=]*", "", plain_defaults)
    return _parsed(re.sub(r"[\w.]+ (?=\w)", "", without_annotations))


def _parsed(parameters):
    return inspect.signature(eval(f"lambda {parameters}: None"))
