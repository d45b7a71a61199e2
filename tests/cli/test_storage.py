"""Vector stores, samples in columns, and the flags that go with them."""

import json
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

from fastpca import PCA, load

X = np.random.default_rng(0).normal(3, size=(12, 40)).astype("f4")
OTHERS = pa.table(
    {
        "id": pa.array(range(100, 112), pa.int32()),
        "text": [" padded ", None, ""] * 4,
        "added": [datetime(2024, 1, day + 1) for day in range(12)],
        "public": [True, False] * 6,
        "tags": [["a"], [], None] * 4,
        "source": [{"page": page} for page in range(12)],
        "rating": np.linspace(0.5, 4, 12) ** 2,
        "nothing": pa.nulls(12, pa.float32()),
    }
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_shards(table):
    Path("shards").mkdir()
    pq.write_table(table[:5], "shards/0.parquet")
    pq.write_table(table[5:], "shards/1.parquet")


@pytest.mark.parametrize("as_vectors", [True, False])
def test_a_vector_store_keeps_its_other_columns(run, as_vectors):
    columns = {"vector": list(X)} if as_vectors else {f"v{at}": x for at, x in enumerate(X.T)}
    write_shards(pa.table(columns | dict(zip(OTHERS.column_names, OTHERS.columns, strict=True))))
    choice = "" if as_vectors else "--columns v0:v39"
    assert "Not centred" in run(f"fit shards -k 3 --no-center --model m.pca {choice}")
    run("transform m.pca shards/ -o out.parquet --vector-column small --dtype float16")
    written = pq.read_table("out.parquet")
    assert written.drop_columns("small").equals(OTHERS)
    assert written.schema.field("small").type == pa.list_(pa.float16(), 3)
    expected = PCA(3, center=False).fit_transform(X)
    assert_allclose(written["small"].to_pylist(), expected, rtol=1e-3, atol=1e-4)


def test_a_null_vector_is_a_row_of_missing_values(run):
    write_shards(OTHERS.append_column("vector", pa.array([*X[:6], None, *X[7:]])))
    assert "Row 7, column 1 (counting from 1) is missing" in run("fit shards", 1)
    run("fit shards -k 2 --missing drop --scores s.parquet --vector-column vector --exclude text")
    written = pq.read_table("s.parquet")
    assert written.drop_columns("vector").equals(OTHERS.drop_columns("text").take(np.r_[:6, 7:12]))
    expected = PCA(2).fit_transform(np.delete(X, 6, axis=0))
    assert_allclose(written["vector"].to_pylist(), expected, atol=1e-4)


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--scores s.csv --vector-column v", "--vector-column needs a .parquet file"),
        ("--dtype float16", "--dtype needs a .parquet or .npy file"),
        ("--scores s.npy --dtype float16", "too large for --dtype float16"),
    ],
)
def test_results_that_a_file_cannot_hold(run, flags, message):
    np.save("x.npy", 1e6 * X)
    assert message in run(f"fit x.npy {flags}", 1)
    assert [path.name for path in Path().iterdir()] == ["x.npy"]


@pytest.mark.parametrize(
    "arguments, scale",
    [
        ("--scale x.npy", True),
        ("x.npy --scale", True),
        ("x.npy --scale -k 2", True),
        ("--scale pareto x.npy", "pareto"),
        ("x.npy --scale=hwe", "hwe"),
        ("x.npy --scale none", False),
    ],
)
def test_scale(run, arguments, scale):
    x = X.round().astype(float) % 3
    np.save("x.npy", x)
    variances = json.loads(run(f"fit {arguments} --json"))["explained_variance"]
    assert_allclose(variances[:2], PCA(2, scale=scale).fit(x).explained_variance_)


def test_samples_in_columns_name_every_output(run):
    samples = [f"s{index}" for index in range(12)]
    genes = [f"g{index}" for index in range(40)]
    stored = pd.DataFrame(X.T.astype(float), genes, samples).assign(length=1500.5)
    stored.to_csv("x.csv")
    stored[::-1].to_csv("reversed.csv")
    reading = "--transpose --exclude length"
    outputs = "--scores s.csv --loadings l.csv --model m --eigenvec e --report r.html"
    run(f"fit x.csv -k 2 --scale --whiten {reading} {outputs}")
    run(f"transform m reversed.csv {reading} -o t.csv")
    run(f"reconstruct m x.csv {reading} -o r.csv")

    x = X.astype(float)
    pca = PCA(2, scale=True, whiten=True).fit(x)
    for path in "s.csv", "t.csv":
        scores = pd.read_csv(path, index_col="sample")
        assert list(scores.index) == samples
        assert_allclose(scores, pca.transform(x), atol=1e-9)
    assert list(pd.read_csv("l.csv")["variable"]) == list(load("m").feature_names_in_) == genes
    assert list(pd.read_csv("e.eigenvec", sep="\t")["#IID"]) == samples
    assert all(f">{name}<" in Path("r.html").read_text("utf-8") for name in ["s3", "g3"])
    smoothed = pd.read_csv("r.csv", index_col="variable")
    assert (list(smoothed.index), list(smoothed)) == (genes, samples)
    assert_allclose(smoothed.T, pca.denoise(x))
