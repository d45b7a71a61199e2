"""Fixtures for the table reader's tests."""

import pytest

from fastpca import open_data


@pytest.fixture
def read(tmp_path):
    """Saves text or bytes, and opens the file as a table."""

    def read(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return open_data(tmp_path / name, **options)

    return read
