"""fastpca in other libraries' terms: `onnx.register`, `scanpy.pca` and `xarray.eof`.

Each module needs its library, which the extra of the same name installs.
"""

from . import onnx, scanpy, xarray

__all__ = ["onnx", "scanpy", "xarray"]
