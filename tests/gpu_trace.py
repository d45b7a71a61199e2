"""The kernel launches and cuBLAS calls of a spread of jobs, recorded on the test double.

`python -m tests.gpu_trace` prints a checksum of each job's distinct calls, as kept in
fixtures/gpu-calls.txt. With `--all` it prints every call in order, with a checksum of each array.
Comparing two commits' output shows how a change reaches the GPU.
"""

import sys
import zlib

import numpy as np

from .contract import decaying, sparse_counts
from .cupy_double import arrays, cuda, kernels

TALL = decaying(9000, 70, "f4")
COUNTS = sparse_counts(9000, 50, "f4")
WEIGHTS = np.arange(9000) % 3
GEMM_POINTERS = (0, 6, 7, 11, 15, 16)  # the handle, alpha, a, b, beta and c
calls = []


def describe(argument, checksum):
    if not isinstance(argument, arrays.ndarray):
        return str(argument)
    values = argument._host
    text = f"{values.dtype.str[1:]}{list(values.shape)}{list(values.strides)}".replace(" ", "")
    return f"{text}#{zlib.crc32(values.tobytes()):08x}" if checksum else text


def record(checksum):
    """Make the double note each call. The kernel of 64 columns is noted, but cannot run."""
    cupy = sys.modules["cupy"]
    cublas = sys.modules["cupy_backends.cuda.libs"].cublas

    def raw_kernel(code, name):
        def run(grid, block, arguments):
            described = [describe(argument, checksum) for argument in arguments]
            source = f"{zlib.crc32(code.encode()):08x}"
            calls.append(" ".join([name, source, str(grid[0]), str(block[0]), *described]))
            if name == "narrow":
                raise StopIteration
            kernels.RawKernel(code, name)(grid, block, arguments)

        return run

    def gemm(*arguments):
        sizes = [str(value) for at, value in enumerate(arguments) if at not in GEMM_POINTERS]
        calls.append(" ".join(["gemm", *sizes]))
        kernels.gemmStridedBatchedEx(*arguments)

    cupy.RawKernel = raw_kernel
    cublas.gemmStridedBatchedEx = gemm


def jobs():
    import cupy
    from cupyx.scipy.sparse import csr_matrix

    from fastpca import PCA, IncrementalPCA, analysis

    def fit(x, k=3, sample_weight=None, **options):
        pca = PCA(k, backend="cupy", n_threads=2, **options)
        return lambda: pca.fit_transform(x, sample_weight=sample_weight)

    def methods():
        pca = PCA(3, scale=True, whiten=True).fit(device)
        pca.inverse_transform(pca.transform(device))
        for method in pca.denoise, pca.score_samples:
            method(device)
        for function in analysis.spe, analysis.hotelling_t2, analysis.cos2:
            function(pca, device)

    def batches(dtype):
        pca = IncrementalPCA(3)
        for batch in np.split(TALL.astype(dtype), [1, 30]):
            pca.partial_fit(cupy.asarray(batch))
        return pca.components_

    def narrow():
        cuda.Device.compute_capability = "90"
        try:
            PCA(3).fit(device[:, :64])
        except StopIteration:
            cuda.Device.compute_capability = "75"

    device = cupy.asarray(TALL)
    device_counts = csr_matrix(COUNTS)
    return {
        "float32": fit(device),
        "float16, from the host": fit(TALL.astype("f2")),
        "float64, column-major": fit(np.asfortranarray(TALL, "f8")),
        "uint8, not centred": fit(decaying(900, 30, "u1"), center=False),
        "several bands": fit(decaying(8200, 700, "f2")),
        "wide": fit(device.T),
        "weighted and scaled": fit(device, sample_weight=WEIGHTS, scale=True),
        "redone in float64": fit(TALL * np.geomspace(1, 1e-4, 70, dtype="f4"), None),
        "deflated": fit(TALL[:900, :9] * 10.0 ** -np.arange(0, 7, 0.8), None),
        "streamed": fit(TALL, memory_limit="2MB"),
        "lanczos": fit(device, svd_solver="lanczos"),
        "randomized": fit(device[:900], svd_solver="randomized"),
        "power": fit(device[:900], 1, svd_solver="power"),
        "full": fit(device[:900], svd_solver="full"),
        "sparse": fit(device_counts),
        "sparse, lanczos": fit(device_counts, svd_solver="lanczos"),
        "sparse, wide": fit(COUNTS.T.tocsr()),
        "sparse, streamed": fit(COUNTS, memory_limit="200KB"),
        "gaps": fit(cupy.asarray(np.where(TALL > 4, np.nan, TALL)), missing="mean"),
        "methods": methods,
        "float32 batches": lambda: batches("f4"),
        "float64 batches": lambda: batches("f8"),
        "64 columns": narrow,
    }


if __name__ == "__main__":
    everything = "--all" in sys.argv
    record(checksum=everything)
    for title, job in jobs().items():
        calls.clear()
        job()
        if everything:
            print(f"# {title}", *calls, sep="\n")
        else:
            distinct = sorted(set(calls))
            print(f"{title}: {len(distinct)} calls, {zlib.crc32(' '.join(distinct).encode()):08x}")
