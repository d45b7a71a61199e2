"""The device, its memory and its streams. All work is done by the time that a call returns."""

import ctypes
from contextlib import AbstractContextManager
from types import SimpleNamespace

from .card import card

UNREGISTERED = 0  # cudaMemoryTypeUnregistered: host memory that is not pinned


class Device(AbstractContextManager):
    id = 0
    compute_capability = "75"  # before the matrix instruction, which a host cannot run

    def __init__(self, device=None):
        pass

    def __exit__(self, *error):
        pass

    @property
    def attributes(self):
        """An H100's."""
        return {"MultiProcessorCount": 132, "SingleToDoublePrecisionPerfRatio": 2}


class MemoryPointer:
    """Into a NumPy array, which stands for device memory."""

    def __init__(self, mem, offset):
        self.mem = mem
        self.ptr = mem.ctypes.data + offset

    def __add__(self, offset):
        return MemoryPointer(self.mem, self.ptr - self.mem.ctypes.data + offset)

    def copy_from_host_async(self, mem, size, stream=None):
        card.uploaded += size
        ctypes.memmove(self.ptr, mem, size)


class MemoryPool:
    def free_bytes(self):
        return 0


class Event:
    def __init__(self, *, disable_timing=False):
        pass

    def record(self, stream=None):
        pass

    def synchronize(self):
        card.synchronisations += 1


class Stream:
    def __init__(self, *, non_blocking=False):
        pass

    def record(self):
        return Event()

    def wait_event(self, event):
        pass

    def synchronize(self):
        card.synchronisations += 1


def alloc_pinned_memory(size):
    return bytearray(size)


def deviceSynchronize():
    card.synchronisations += 1


def get_cublas_handle():
    return 0


def get_current_stream():
    return Stream()


def get_default_memory_pool():
    return MemoryPool()


def getDeviceCount():
    return 1


def memGetInfo():
    return card.free, card.free


def pointerGetAttributes(ptr):
    return SimpleNamespace(type=UNREGISTERED)
