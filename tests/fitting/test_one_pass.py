"""Fitting from a summary of rows that were read once."""

import pytest

from fastpca import IncrementalPCA
from fastpca.backends import BackendUnavailable
from fastpca.planning import dispatching
from tests.contract import decaying


def test_a_backend_that_was_passed_over_is_noted_once(monkeypatch):
    ready = dispatching._ready

    def without_numba(name, source, settings):
        if name == "numba":
            raise BackendUnavailable("It is broken.")
        return ready(name, source, settings)

    x = decaying(300, 8)
    with monkeypatch.context() as patch:
        patch.setattr(dispatching, "SMALL_JOB", 1000)  # between the summary and the rows
        patch.setattr(dispatching, "_ready", without_numba)
        with pytest.warns(UserWarning, match="It is broken"):
            first = IncrementalPCA(2).fit(x)
    (note,) = first.fit_report_.notes
    assert note.startswith("Numba could not be used")
    merged = IncrementalPCA(2).fit(x).merge(first).merge(first)
    assert merged.fit_report_.notes == [note]
