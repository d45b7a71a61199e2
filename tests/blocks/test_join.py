"""Joined blocks remember how their values were rounded."""

import numpy as np
import pandas as pd
import pytest

from fastpca import PCA, open_data
from fastpca.blocks import as_block, joined


def test_each_column_keeps_its_coarsest_dtype():
    frame = pd.DataFrame(np.ones((2, 3)))
    first = as_block(frame.astype({0: "f2", 1: "i8", 2: "i8"}))
    second = as_block(frame.astype({0: "f4", 1: "f8", 2: "f4"}))
    assert joined([first, second]).storage == ["f2", "f8", "f4"]
    assert joined([second, first]).storage == ["f2", "f8", "f4"]
    assert joined([as_block(frame), as_block(frame)]).storage is None


@pytest.mark.parametrize("dtypes", [("f4", "f8"), ("f8", "f4")])
@pytest.mark.parametrize("solver", ["auto", "full", "covariance_eigh", "gram_eigh"])
def test_null_directions_of_mixed_shards(tmp_path, dtypes, solver):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 3)) @ rng.normal(size=(3, 100)) + 100
    for index, (part, dtype) in enumerate(zip(np.split(x, 2), dtypes, strict=True)):
        np.save(tmp_path / f"{index}.npy", part.astype(dtype))
    data = open_data(str(tmp_path / "*.npy"))
    assert PCA(10, svd_solver=solver).fit(data).fit_report_.rank == 3
    assert PCA(10, svd_solver=solver).fit(data.load()).fit_report_.rank == 3
