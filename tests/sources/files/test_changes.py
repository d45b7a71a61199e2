"""A file that changes once it is open raises, and never kills the interpreter."""

import os
import shutil

import numpy as np
import pytest

from fastpca import PCA, open_data
from fastpca.sources.files import raw
from tests.sources.test_files import FILES, SMALL, X

NAMES = [name for name in FILES if "parquet" not in name]


def files_of(path):
    return [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]


@pytest.mark.parametrize("name", NAMES)
def test_rewritten_or_removed_after_it_was_opened(tmp_path, name):
    write, x = FILES[name]
    write(path := tmp_path / name, x)
    source = open_data(path)
    pca = PCA(2).fit(source)
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    with pytest.raises(ValueError, match=f"{name} has changed, or is gone"):
        pca.transform(source)
    write(path, x * 2)
    with pytest.raises(ValueError, match=f"{name} has changed"):
        pca.transform(source)


@pytest.mark.parametrize("name", NAMES)
def test_emptied_while_it_is_read(tmp_path, name):
    write, x = FILES[name]
    write(path := tmp_path / name, x)
    source = open_data(path)
    pca = PCA(2, **SMALL).fit(source)

    def empty_and_read(rows):
        for file in files_of(path):
            os.truncate(file, 0)
        return rows.values()

    with pytest.raises(ValueError, match=f"{name} has changed"):
        pca.map_rows(empty_and_read, source, width=12)


def test_other_columns_of_the_same_size_and_time(tmp_path):
    np.save(path := tmp_path / "x.npy", X)
    source = open_data(path)
    before = path.stat()
    np.save(path, X.reshape(-1, 24))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(ValueError, match="has changed"):
        PCA(2).fit(source)


@pytest.mark.parametrize("skipped_bytes", [0, 1 << 20])
@pytest.mark.parametrize("order", "CF")
def test_blocks_that_are_kept_are_not_overwritten(tmp_path, monkeypatch, order, skipped_bytes):
    monkeypatch.setattr(raw, "SKIPPED_BYTES", skipped_bytes)
    np.save(tmp_path / "x.npy", np.asarray(X, order=order))
    source = open_data(tmp_path / "x.npy")
    source.block_bytes = 5000
    every_other_column = [block.values.T[::2] for block in source.blocks()]
    assert np.array_equal(np.hstack(every_other_column), X.T[::2])
