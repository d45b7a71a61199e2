import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastpca
from fastpca import PCA, IncrementalPCA
from tests.conftest import FIXTURES
from tests.contract import assert_contract, decaying

X = decaying(80, 6)

# The rows that the fixtures were fitted to.
TABLE = pd.DataFrame((np.arange(1, 61) ** 3 % 47).reshape(15, 4), columns=["a", "b", "身高", "=d"])


def assert_same(loaded, pca):
    assert type(loaded) is type(pca)
    assert loaded.get_params() == pca.get_params()
    for name in vars(pca):
        if name.endswith("_") and name != "fit_report_":
            np.testing.assert_array_equal(getattr(loaded, name), getattr(pca, name), strict=True)
    np.testing.assert_equal(vars(loaded.fit_report_), vars(pca.fit_report_))


@pytest.mark.parametrize(
    "pca, x",
    [
        (PCA(np.int64(3), whiten=True), (X + 1000).astype("f4")),
        (PCA(0.9, scale=True, memory_limit="1GB"), TABLE),
        (PCA(2, missing="em"), np.where(X > 2.5, np.nan, X)),
        (PCA(0), X),
        (IncrementalPCA(2, batch_size=9), X),
    ],
)
def test_round_trip_is_bit_for_bit(tmp_path, pca, x):
    pca.fit(x).save(tmp_path / "model")
    loaded = fastpca.load(tmp_path / "model")
    assert_same(loaded, pca)
    for method in "transform", "denoise", "score_samples":
        assert np.array_equal(getattr(loaded, method)(x), getattr(pca, method)(x))


def test_round_trip_of_a_given_covariance(tmp_path):
    (pca := PCA(2).fit_covariance(np.cov(X.T))).save(tmp_path / "model")
    assert_same(fastpca.load(tmp_path / "model"), pca)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("seen", [1, 50])
def test_incremental_carries_on(tmp_path, dtype, seen):
    x = X.astype(dtype)
    (pca := IncrementalPCA(3).partial_fit(x[:seen])).save(tmp_path / "model")
    loaded = fastpca.load(tmp_path / "model").partial_fit(x[seen:])
    assert_contract(loaded, x)
    assert np.array_equal(loaded.components_, pca.partial_fit(x[seen:]).components_)


def rewritten(path, edit):
    with (
        zipfile.ZipFile(FIXTURES / "0.1.0/incremental-f8-v1.fastpca") as old,
        zipfile.ZipFile(path, "w") as new,
    ):
        members = {name: old.read(name) for name in old.namelist()}
        edit(header := json.loads(members["fastpca.json"]), members)
        for name, content in (members | {"fastpca.json": json.dumps(header)}).items():
            new.writestr(name, content)
    return path


def test_newer_file(tmp_path):
    with pytest.raises(ValueError, match=r"version 99.*Upgrade"):
        fastpca.load(rewritten(tmp_path / "model", lambda header, _: header.update(version=99)))


def opens_whole_or_is_refused(path):
    try:
        pca = fastpca.load(path)
    except ValueError as error:
        assert str(path) in str(error)
        return None
    assert pca.transform(TABLE).shape == (15, 2)
    assert pca.partial_fit(TABLE).components_.shape[1] == 4
    return fastpca.load(path)


@given(st.data())
def test_damaged_bytes(tmp_path_factory, data):
    path, good = (
        tmp_path_factory.getbasetemp() / "damaged",
        FIXTURES / "0.1.0/incremental-f8-v1.fastpca",
    )
    content = good.read_bytes()
    start, lost = (
        data.draw(st.integers(0, len(content))),
        data.draw(st.sampled_from([0, 1, 1, 9, 10**6])),
    )
    path.write_bytes(content[:start] + data.draw(st.binary(max_size=2)) + content[start + lost :])
    if pca := opens_whole_or_is_refused(path):
        assert_same(pca, fastpca.load(good))


@pytest.mark.filterwarnings("ignore")
@given(st.data())
def test_inconsistent_contents(tmp_path_factory, data):
    def edit(header, members):
        record = data.draw(
            st.sampled_from(
                [
                    members,
                    header,
                    *(header[title] for title in ("model", "report", "moments", "summary")),
                ]
            )
        )
        values = st.sampled_from(
            list(members.values()) if record is members else [None, "x", -1, [], {}, 1e999]
        )
        name = data.draw(st.sampled_from(sorted(record)))
        record.pop(name) if data.draw(st.booleans()) else record.update({name: data.draw(values)})

    opens_whole_or_is_refused(rewritten(tmp_path_factory.getbasetemp() / "inconsistent", edit))


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def disk_full(*_, **__):
        raise OSError("No space left on device")

    (pca := PCA(2).fit(X)).save(path := tmp_path / "model")
    monkeypatch.setattr(np.lib.format, "write_array", disk_full)
    with pytest.raises(OSError, match="No space"):
        PCA(3).fit(X).save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert_same(fastpca.load(path), pca)
