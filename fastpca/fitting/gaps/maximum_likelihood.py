"""`missing="em"`: maximum-likelihood probabilistic PCA of the cells that are present."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...accuracy.gaps import em_tolerance, least_noise
from ...backends import Backend
from ...backends.room import require_room
from ...model import Model
from ...model.factors import Factors
from ...moments import Divisors, Scaling
from ...planning import Settings, dispatch
from ...planning.planner import REREAD_LOAD_SHARE
from ...sources import InMemory, Source
from ..data import DataProblem
from ..driver import solve
from . import factor_count
from .completion import Estimate
from .condensed import condensed
from .em import settle
from .expectation import expected_bytes
from .factor_count import MOST_FACTORS, SPARE_FACTORS
from .maximisation import Known
from .means import mean_filled
from .tally import Tally

MAX_ROUNDS = 300
FIRST_TRIAL = 4  # factors
TRIAL_TOL = 1e-2  # is enough to see whether more factors are needed
TRIAL_ROUNDS = 7
WEAKEST_START = 0.1  # of the noise: loadings of 0 would stay 0
SUMS_HELD = 3  # at once: the total, a block's, and a slab's work
LOADINGS_HELD = 12
FARTHEST_MEAN = 1e4  # deviations from 0: rounding condensed rows then moves a variance by 1e-12


def maximum_likelihood(source: Source, counted: Tally, settings: Settings) -> Estimate | None:
    """None if no column varies."""
    settings.most_components(source.rows, source.columns)  # raises if there are too many
    wanted = MOST_FACTORS if settings.count is None else settings.count + SPARE_FACTORS
    wanted = min(wanted, source.rows or wanted, source.columns)
    filled = mean_filled(source, counted, settings)
    start = solve(DataProblem(filled, replace(settings, n_components=wanted)))
    if not start.total_deviation:
        return None
    known = Known(
        center=settings.center,
        scale=_scaling(start, settings),
        varies=start.column_deviations > 0,
        weight=counted.weight,
        cells=counted.cells,
        observations=counted.observations,
        least_noise=least_noise(start.column_deviations / start.total_deviation),
    )
    job = partial(_estimate, start=start, known=known, settings=settings)
    estimate, notes = dispatch(job, source, settings, fitting=True)
    return estimate._replace(source=source, notes=notes)


def _scaling(start: Model, settings: Settings) -> Scaling:
    """Allele frequencies stay those of the cells present: EM's could stray outside 0..1."""
    if start.scale is not None and settings.scale == "hwe":
        return Divisors(start.scale)
    return settings.scale


def _estimate(
    source: Source, backend: Backend, start: Model, known: Known, settings: Settings
) -> Estimate:
    """Short trials add factors while all stand out from the noise, and then drop the others."""
    most = min(start.report.rank, factor_count.supported(known))
    least = min(settings.count or 0, most, factor_count.harmless(known))
    source = _loaded_if_small(source, backend)
    if start.mean_distances[known.varies].max() < FARTHEST_MEAN:
        source = condensed(source, backend)
    max_rounds = settings.max_iter or MAX_ROUNDS
    factors = _starting_factors(start, min(most, max(FIRST_TRIAL, least + 1)), known)
    rounds = 0
    leaves_only_noise = False
    while (count := factors.loadings.shape[1]) > least:
        _require_memory(backend, source.columns, count)
        trial = settle(source, backend, factors, known, TRIAL_TOL, min(TRIAL_ROUNDS, max_rounds))
        rounds += trial.rounds
        factors = trial.factors
        real = max(least, factor_count.standing_out(factors, known))
        if real < count:
            factors = _with_fewer(factors, real, known)
            most = real
            leaves_only_noise = True
        elif count < most:
            factors = _with_more(factors, start.components[count : min(2 * count, most)])
        else:
            break
    _require_memory(backend, source.columns, count)
    settled = settle(source, backend, factors, known, em_tolerance(settings.tol), max_rounds)
    rounds += settled.rounds
    return Estimate(
        source=source,
        settled=settled,
        known=known,
        start=start,
        backend=backend.name,
        rounds=rounds,
        notes=[],
        leaves_only_noise=leaves_only_noise,
    )


def _starting_factors(start: Model, count: int, known: Known) -> Factors:
    """From the model of rows filled with means, whose variances the gaps have shrunk."""
    d = len(known.varies)
    left_out = max(0, min(start.n_samples or d, d) - len(start.components))
    rest = start.variance_ratios[count:].sum()
    rest += left_out * (start.noise_deviation / start.total_deviation) ** 2
    noise = max(rest / (np.count_nonzero(known.varies) - count), known.least_noise)
    observed = known.cells[known.varies].mean() / known.observations
    signal = np.maximum(start.variance_ratios[:count] - noise, WEAKEST_START * noise) / observed
    factors = Factors.of(start, count, noise)
    return factors._replace(
        scale=factors.scale / np.sqrt(observed),
        loadings=start.components[:count].T * np.sqrt(signal),
    )


def _with_fewer(factors: Factors, count: int, known: Known) -> Factors:
    axes, singular, _ = np.linalg.svd(factors.loadings, full_matrices=False)
    dropped = np.sum(singular[count:] ** 2) / (np.count_nonzero(known.varies) - count)
    loadings = axes[:, :count] * singular[:count]
    return factors._replace(loadings=loadings, noise=factors.noise + dropped)


def _with_more(factors: Factors, directions: np.ndarray) -> Factors:
    new = np.sqrt(factors.noise) * directions.T
    return factors._replace(loadings=np.hstack([factors.loadings, new]))


def _loaded_if_small(source: Source, backend: Backend) -> Source:
    size = (source.rows or np.inf) * source.row_bytes
    if source.paths and not source.resident and size < REREAD_LOAD_SHARE * backend.memory:
        return InMemory(source.whole()).placed(backend)
    return source


def _require_memory(backend: Backend, d: int, count: int) -> None:
    size = SUMS_HELD * expected_bytes(d, count) + LOADINGS_HELD * 8 * d * count
    job = f"missing='em' with {count} factors of {d:,} columns"
    require_room(backend, size, job, "ask for fewer components, or use missing='mean'")
