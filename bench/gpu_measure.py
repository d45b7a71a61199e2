"""Time and memory on a GPU, and what the card can do at best."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cupy

from fastpca_kernels.cuda.launch import gemm

from .gpu_baselines import torch
from .measure import best_seconds

COPIED_BYTES = 1 << 30
GEMM_SIDE = 8192


def seconds(call: Callable[[], Any], budget: float = 0.3) -> float:
    """The best time of a call and of the work that it leaves on the device."""

    def finish() -> None:
        call()
        cupy.cuda.runtime.deviceSynchronize()

    cupy.cuda.runtime.deviceSynchronize()
    return best_seconds(finish, budget)


def card() -> str:
    name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    cuda = cupy.cuda.runtime.runtimeGetVersion()
    pytorch = f"PyTorch {torch.__version__}" if torch else "no PyTorch"
    return f"{name}, CUDA {cuda}, CuPy {cupy.__version__}, {pytorch}"


def ceilings() -> dict[str, float]:
    """The rates of the card's memory, of its link to the host, and of its gemm."""
    size = COPIED_BYTES
    source = cupy.ones(size, "u1")
    target = cupy.empty(size, "u1")
    pinned = cupy.cuda.alloc_pinned_memory(size)
    copy = seconds(lambda: target.data.copy_from_device(source.data, size))
    transfer = seconds(lambda: target.data.copy_from_host(pinned.ptr, size))
    rates = {
        "copy, GB/s read and written": 2 * size / 1e9 / copy,
        "pinned transfer, GB/s": size / 1e9 / transfer,
    }
    side = GEMM_SIDE
    for dtype, sum_dtype in ("f2", "f4"), ("f4", "f4"), ("f8", "f8"):
        x = cupy.random.default_rng(0).standard_normal((1, side, side)).astype(dtype)
        product = partial(gemm, x, x, cupy.empty(x.shape, sum_dtype))
        rates[f"{x.dtype} gemm, TFLOP/s"] = 2 * side**3 / 1e12 / seconds(product)
    return rates


class Peak(cupy.cuda.MemoryHook):
    """The most device memory that CuPy and PyTorch had in use, beyond what they had before."""

    def __init__(self) -> None:
        self.pool = cupy.get_default_memory_pool()
        self.cupy_peak = self.pool.used_bytes()
        self.before = self.cupy_peak
        if torch:
            torch.cuda.reset_peak_memory_stats()
            self.before += torch.cuda.memory_allocated()

    def malloc_postprocess(self, **_: Any) -> None:
        self.cupy_peak = max(self.cupy_peak, self.pool.used_bytes())

    def megabytes(self) -> float:
        torch_peak = torch.cuda.max_memory_allocated() if torch else 0
        return (self.cupy_peak + torch_peak - self.before) / 1e6


def release() -> None:
    """Give back what the libraries' pools hold, so that the next contender has all the memory."""
    cupy.get_default_memory_pool().free_all_blocks()
    cupy.get_default_pinned_memory_pool().free_all_blocks()
    if torch:
        torch.cuda.empty_cache()
