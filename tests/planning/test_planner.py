"""The choice of method follows from the job's shape, the solvers' specs and the memory."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fastpca import PCA
from fastpca.backends import get_backend
from fastpca.planning import Plan, Settings, plan, planner
from fastpca.solvers import LANCZOS, SOLVERS
from fastpca.sources import InMemory
from tests.contract import assert_contract, decaying


def planned(shape, k, dtype="f4", limit=None, backend="numba", settings=(), **facts):
    """For a matrix of any size, which takes no memory."""
    source = InMemory.of(np.broadcast_to(np.zeros(1, dtype), shape))
    vars(source).update(facts)
    return plan(source, get_backend(backend, 2, limit), Settings(n_components=k, **dict(settings)))


@pytest.mark.parametrize(
    "shape, k, facts, solver, transposed",
    [
        ((10**7, 16), 2, {}, "covariance_eigh", False),
        ((10**5, 800), 100, {}, "covariance_eigh", False),
        ((300, 10**6), 50, {}, "gram_eigh", True),
        ((30_000, 20_000), 5, {}, "lanczos", False),
        ((20_000, 30_000), 100, {}, "lanczos", True),
        ((10**5, 50_000), 30, {"density": 0.002}, "lanczos", False),
        ((15_000, 3000), 0.5, {}, "lanczos", False),
        ((15_000, 3000), 0.95, {}, "covariance_eigh", False),
        ((30_000, 20_000), 0.95, {}, "lanczos", False),
        ((10**6, 1000), 50, {"density": 0.02}, "covariance_eigh", False),
    ],
)
def test_auto(shape, k, facts, solver, transposed):
    chosen = planned(shape, k, **facts)
    assert (chosen.solver.name, chosen.transposed) == (solver, transposed)


def test_lanczos_has_a_fallback_only_if_that_fits():
    roomy = planned((30_000, 8000), 5, limit=10**10)
    assert roomy.fallback.name == "covariance_eigh"
    assert roomy.seconds < roomy.time_budget < np.inf
    tight = planned((30_000, 8000), 5, limit=10**8)
    assert (tight.solver.name, tight.fallback, tight.time_budget) == ("lanczos", None, np.inf)


@pytest.mark.parametrize("name", SOLVERS)
def test_a_named_solver_is_obeyed_on_its_side(name):
    tall, wide = (
        planned(shape, 3, settings={"svd_solver": name}) for shape in [(900, 90), (90, 900)]
    )
    assert tall.solver is wide.solver is SOLVERS[name]
    assert tall.fallback is tall.last_resort is None
    assert tall.transposed == (name == "gram_eigh")
    assert wide.transposed == (name != "covariance_eigh")


@pytest.mark.parametrize(
    "dtype, backend, tol, rungs",
    [
        ("f4", "numba", None, ["float32", "float64"]),
        ("f4", "numba", 1e-9, ["float64"]),
        ("f4", "numpy", None, ["float64"]),
    ],
)
def test_the_ladder(dtype, backend, tol, rungs):
    chosen = planned((5000, 100), 3, dtype, backend=backend, settings={"tol": tol})
    assert [rung.name for rung in chosen.ladder] == rungs


def test_a_file_is_loaded_only_if_it_is_small_and_read_again():
    file = {"resident": False, "paths": [Path("x.npy")]}
    lanczos = {"svd_solver": "lanczos"}
    assert not planned((10**5, 100), 3, limit=10**9, **file).loads
    assert planned((10**5, 100), 3, limit=10**9, settings=lanczos, **file).loads
    assert not planned((10**7, 100), 3, limit=10**9, settings=lanczos, **file).loads


@pytest.mark.parametrize("facts, limit", [({"distributed": True}, 10**10), ({}, 10**9)])
def test_wide_data_that_cannot_be_held_stays_on_its_columns(facts, limit):
    chosen = planned((2000, 10**5), 3, limit=limit, resident=False, **facts)
    assert (chosen.solver.name, chosen.transposed, chosen.loads) == ("lanczos", False, False)


def test_a_job_that_cannot_fit_says_what_to_change():
    message = r"900 x 5,000 matrix needs about .* 1 MB may be used: .*'auto', or raise memory_limit"
    with pytest.raises(MemoryError, match=message):
        planned((900, 5000), 3, limit=10**6, settings={"svd_solver": "full"})


def test_a_new_solver_needs_only_its_spec(monkeypatch):
    monkeypatch.setitem(SOLVERS, "power", replace(LANCZOS, name="other", side="rows"))
    x = decaying(200, 30)
    pca = PCA(3, svd_solver="power").fit(x)
    assert pca.fit_report_.solver == "other"
    assert_contract(pca, x)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(4000, 9000), (9000, 4000)])
def test_a_few_components_are_found_on_the_side_that_is_read_once(shape, order):
    source = InMemory.of(np.empty(shape, "f4", order))
    chosen = plan(source, get_backend("numba", 2), Settings(n_components=2))
    assert (chosen.solver.name, chosen.transposed) == ("lanczos", order == "F")
    assert chosen.handed_to(chosen.fallback).transposed == (shape[0] < shape[1])


@pytest.mark.parametrize(
    ("dtype", "k", "solver"), [("f4", 2, "lanczos"), ("i1", 10, "gram_eigh")], ids=["f4", "i1"]
)
def test_a_short_side_that_stays_in_cache_is_kept(dtype, k, solver):
    source = InMemory.of(np.empty((2000, 70_000), dtype))
    chosen = plan(source, get_backend("numba", 2), Settings(n_components=k))
    assert (chosen.solver.name, chosen.transposed) == (solver, True)


@pytest.mark.parametrize("time_budget", [0, np.inf])
@pytest.mark.parametrize("wide", [False, True])
def test_the_longer_side_gives_the_same_answer(monkeypatch, wide, time_budget):
    direct = SOLVERS["gram_eigh" if wide else "covariance_eigh"]

    def turned(job, backend, settings, rungs):
        return Plan(LANCZOS, rungs, not wide, fallback=direct, time_budget=time_budget)

    monkeypatch.setattr(planner, "_choose", turned)
    x = decaying(400, 150).T if wide else decaying(400, 150)
    pca = PCA(3).fit(x)
    assert pca.fit_report_.solver == ("lanczos" if time_budget else direct.name)
    assert_contract(pca, x)


def test_the_last_resort_is_priced_on_its_own_side(monkeypatch):
    def turned(job, backend, settings, rungs):
        return Plan(LANCZOS, rungs, transposed=True, last_resort=SOLVERS["full"])

    monkeypatch.setattr(planner, "_choose", turned)
    x = np.random.default_rng(0).normal(size=(3000, 6)) * [1e12, 5, 4, 3, 2, 1]
    pca = PCA(3, memory_limit="20MB").fit(x)
    assert pca.fit_report_.solver == "covariance_eigh"
    assert_contract(pca, x)
