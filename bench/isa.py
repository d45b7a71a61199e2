"""The instruction set that every contender is held to."""

import os
import platform

CHOICES = ("native", "avx2")

# Numba keys its cache by the CPU's name and features, so one cache serves both instruction sets.
# oneDAL has no such variable. The MKL inside it has, and its own kernels stay native.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+f16c",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",  # as NumPy 2.4 names them
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "FAISS_OPT_LEVEL": "AVX2",  # in wheels with a library for each instruction set
    "FAISS_SIMD_LEVEL": "AVX2",  # in wheels with one library
}


def select(choice: str) -> None:
    """Set the environment of this process and its children. Call it before importing NumPy."""
    for variable in (*AVX2, "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    if choice == "avx2":
        os.environ.update(AVX2)


def in_use() -> str:
    """The name of the widest instruction set that the environment allows on this CPU."""
    from llvmlite.binding import get_host_cpu_features

    features = os.environ.get("NUMBA_CPU_FEATURES") or get_host_cpu_features().flatten()
    if "+avx512bw" in features:
        return "AVX-512"
    if "+avx2" in features:
        return "AVX2"
    return platform.machine()
