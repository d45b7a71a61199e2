import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from fastpca import PCA, IncrementalPCA, TruncatedSVD, integrations
from tests.contract import decaying

skl2onnx = pytest.importorskip("skl2onnx")
onnxruntime = pytest.importorskip("onnxruntime")
integrations.onnx.register()

X = decaying(100, 8)


def exported(estimator, x):
    graph = skl2onnx.to_onnx(estimator, x[:1])
    return onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"X": x})[0]


@pytest.mark.parametrize(
    "pca",
    [
        PCA(3),
        PCA(1, center=False),
        PCA(3, scale=True, whiten=True),
        IncrementalPCA(3, scale="pareto"),
        TruncatedSVD(3),
    ],
    ids=repr,
)
@pytest.mark.parametrize(
    "x", [X, (X + 1e5).astype("f4"), (9 * X).astype("i8")], ids=["float64", "far", "integers"]
)
def test_equals_transform(pca, x):
    expected = pca.fit_transform(x)
    scores = exported(pca, x)
    assert scores.dtype == expected.dtype
    assert_allclose(scores, expected, atol=10 * np.finfo(scores.dtype).eps * abs(expected).max())


@pytest.mark.parametrize("center", [True, False])
def test_a_pipeline_with_gaps(center):
    x = np.where(np.eye(100, 8), np.nan, X).astype("f4")
    pca = PCA(3, center=center, scale=True, missing="mean")
    pipeline = make_pipeline(pca, Ridge()).fit(x, X[:, 0])
    assert_allclose(exported(pipeline, x).ravel(), pipeline.predict(x), atol=1e-5)


def test_errors():
    with pytest.raises(ValueError, match="has 7 columns, but the fit had 8"):
        exported(PCA(2).fit(X), X[:, 1:])
    with pytest.raises(ValueError, match="not fitted"):
        exported(PCA(2), X)
