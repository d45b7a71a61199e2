"""Export to ONNX, through skl2onnx."""

from typing import Any

import numpy as np

import fastpca

from .._utils.extras import require

__all__ = ["register"]
ESTIMATORS = ("PCA", "IncrementalPCA", "TruncatedSVD")


def register() -> None:
    """Let skl2onnx convert fastpca's estimators, alone or in a pipeline.

    The graph equals `transform`, with scale and whitening. It fills gaps under `missing="mean"`.
    Under `"em"` it does not, and a row with a gap gets scores of NaN.

    Examples
    --------
    >>> import numpy as np
    >>> from onnxruntime import InferenceSession
    >>> from skl2onnx import to_onnx
    >>> from fastpca import PCA, integrations
    >>> integrations.onnx.register()
    >>> X = np.array([[0, 0], [6, 8]], "float32")
    >>> session = InferenceSession(to_onnx(PCA(1).fit(X), X).SerializeToString())
    >>> session.run(None, {"X": X})[0].round(4).tolist()
    [[-5.0], [5.0]]
    """
    skl2onnx = require("skl2onnx", "onnx")
    for name in ESTIMATORS:
        estimator = getattr(fastpca, name)
        skl2onnx.update_registered_converter(estimator, f"Fastpca{name}", _declare_shape, _convert)


def _declare_shape(operator: Any) -> None:
    from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType

    k, d = operator.raw_operator.model_.components.shape
    (rows,) = operator.inputs
    if rows.type.shape[-1] not in (None, d):
        raise ValueError(f"The input has {rows.type.shape[-1]} columns, but the fit had {d}.")
    kind = FloatTensorType if isinstance(rows.type, FloatTensorType) else DoubleTensorType
    operator.outputs[0].type = kind([rows.get_first_dimension(), k])


def _convert(scope: Any, operator: Any, container: Any) -> None:
    """The mean is subtracted before the product, or float32 would lose the digits of far data."""
    from skl2onnx.algebra import onnx_ops as ops
    from skl2onnx.common.data_types import guess_numpy_type, guess_proto_type

    pca = operator.raw_operator
    model = pca.model_
    scores = operator.outputs[0]
    dtype = guess_numpy_type(scores.type)
    version = {"op_version": container.target_opset}
    matrix, _ = pca.affine()
    origin = model.mean.astype(dtype)
    offset = (origin - model.mean) @ matrix
    rounding = np.finfo(dtype).eps * (model.column_deviations / model.multiplier) @ abs(matrix)

    rows = ops.OnnxCast(operator.inputs[0], to=guess_proto_type(scores.type), **version)
    if pca.missing == "mean":
        means = model.mean if model.column_means is None else model.column_means
        rows = ops.OnnxWhere(ops.OnnxIsNaN(rows, **version), means.astype(dtype), rows, **version)
    factors = ops.OnnxSub(rows, origin, **version), matrix.astype(dtype)
    if (abs(offset) <= rounding).all():  # of the product
        result = ops.OnnxMatMul(*factors, output_names=[scores], **version)
    else:
        product = ops.OnnxMatMul(*factors, **version)
        result = ops.OnnxAdd(product, offset.astype(dtype), output_names=[scores], **version)
    result.add_to(scope, container)
