"""Explicit SIMD for Numba, on LLVM's portable vector types. All LLVM-level code is here.

vectors   vectors of floats: loads, stores and arithmetic
stored    reading the caller's matrix, whatever its dtype and strides
formats   how a packed panel holds its values, and how they multiply
codes     a format for values from 0 to 2
bits      another, for CPUs that count bits in vectors
tile      the innermost product, summed in registers
flags     numbers by which threads share work
codegen   the LLVM instructions that those share

Kernels call these as plain functions, and nothing checks their indices. Each is a Numba
intrinsic: its first parameter is Numba's own, and while it compiles the others are types.
"""

from numba.core.registry import cpu_target

_triple, _cpu, _features = cpu_target.target_context.codegen().magic_tuple()

HAS_AVX512 = "+avx512bw" in _features
HAS_AVX2 = "+avx2" in _features
HAS_F16C = "+f16c" in _features
HAS_VNNI = ("+avx512vnni" if HAS_AVX512 else "+avxvnni") in _features
HAS_POPCOUNT = HAS_AVX512 and "+avx512vpopcntdq" in _features
VECTOR_BYTES = 64 if HAS_AVX512 else 32
MAX_LANES = 16  # of 32 bits, in the widest vector: sizes made of these suit every CPU
LINE_BYTES = 64  # a cache line
