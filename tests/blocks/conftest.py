import pytest

from fastpca.blocks import sparse_batches, unconverted
from fastpca.sources import stream


@pytest.fixture(params=["whole", "in blocks"])
def either_way(request, monkeypatch):
    """Runs a test again with small inputs treated as large ones are."""
    if request.param == "in blocks":
        monkeypatch.setattr(unconverted, "LARGE", 1)
        monkeypatch.setattr(sparse_batches, "SCANNED_VALUES", 50)
        monkeypatch.setattr(stream.Stream, "block_bytes", 2000)
