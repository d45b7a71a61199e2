"""One contender on one workload, in a process of its own. All get the same treatment:

1. A fit of a corner of the matrix, which imports and compiles.
2. A fit of the whole matrix, which warms up and gives the peak memory and the errors.
3. If that was accurate, timed fits with nothing else running. The fastest counts.
"""

import math
import multiprocessing
import signal
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import scipy.sparse as sp

from . import store, truth
from .measure import SPIN, peak_resident, seconds_of
from .peers import Fit
from .workloads import Matrix, Workload

CORNER_VALUES = 1 << 21  # enough for fastpca to use its kernels
CORNER_COLUMNS = 600
CORNER_COMPONENTS = 2
# The first contender repeats for this long, within these counts, and the rest as often as it did.
BUDGET_SECONDS = 0.5
MIN_REPEATS = 2
MAX_REPEATS = 200
# A contender is hopeless if its first fit takes this many times its rival's, and this much more,
HOPELESS_COLD = 2.0
COLD_SECONDS = 1.0  # touching fresh memory for the first time can take half of that
# or if its fastest warm fit takes this many times, once its repeats have taken so long.
HOPELESS_WARM = 1.5
WARM_SECONDS = 0.3
LONGEST_SECONDS = 120  # for any first fit

# Each process is a fork of one that has done the slow imports, and nothing else.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([__name__, "sklearn.decomposition"])


@dataclass(frozen=True, kw_only=True)
class Trial:
    """What to time."""

    workload: Workload
    fit: Fit
    repeats: int | None = None  # by default, as many as fit the budget
    rival_seconds: float = math.inf  # the time to beat
    must_be_accurate: bool = True  # to be worth timing
    prepare: Callable[[Matrix], Matrix] | None = None  # makes its input, outside the timing


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What a trial measured, or why it could not."""

    seconds: float = math.nan
    repeats: int = 0
    megabytes: float = math.nan  # beyond the input
    variance_error: float = math.nan
    residual: float = math.nan
    components: int = 0
    solver: str = ""  # fastpca's alone, as is `passes`
    passes: int = 0
    failure: str = ""

    @property
    def accurate(self) -> bool:
        return truth.is_accurate(self.variance_error, self.residual)


def _corner(x: Matrix) -> Matrix:
    columns = min(x.shape[1], CORNER_COLUMNS)
    corner = x[: CORNER_VALUES // columns + 1, :columns]
    return corner if sp.issparse(x) else corner.copy(order="K")


def _is_done(trial: Trial, times: list[float]) -> bool:
    if sum(times) > WARM_SECONDS and min(times) > HOPELESS_WARM * trial.rival_seconds:
        return True
    if trial.repeats is not None:
        return len(times) >= trial.repeats
    return len(times) >= MAX_REPEATS or (len(times) >= MIN_REPEATS and sum(times) > BUDGET_SECONDS)


def _repeat(trial: Trial, call: Callable[[], Any]) -> list[float]:
    time.sleep(SPIN)
    times = [seconds_of(call)]
    while not _is_done(trial, times):
        times.append(seconds_of(call))
    return times


def _deadline(trial: Trial) -> float:
    return min(LONGEST_SECONDS, HOPELESS_COLD * trial.rival_seconds + COLD_SECONDS)


def _measure(trial: Trial) -> Outcome:
    x = store.matrix(trial.workload)
    data = x if trial.prepare is None else trial.prepare(x)
    call = partial(trial.fit, data, trial.workload.k)
    signal.setitimer(signal.ITIMER_REAL, LONGEST_SECONDS)  # ends the process, even inside BLAS
    trial.fit(_corner(data), CORNER_COMPONENTS)
    signal.setitimer(signal.ITIMER_REAL, _deadline(trial))
    result, before, peak = peak_resident(call)
    signal.setitimer(signal.ITIMER_REAL, 0)

    exact = store.variances(trial.workload)
    errors = truth.errors(x, exact, result.explained_variance_, result.components_)
    times = []
    if truth.is_accurate(*errors) or not trial.must_be_accurate:
        times = _repeat(trial, call)
    report = getattr(result, "fit_report_", None)
    return Outcome(
        seconds=min(times, default=math.nan),
        repeats=len(times),
        megabytes=(peak - before) / 1e6,
        variance_error=errors[0],
        residual=errors[1],
        components=len(result.components_),
        solver=report.solver if report else "",
        passes=report.passes if report else 0,
    )


def _send_outcome(trial: Trial, pipe: Connection) -> None:
    warnings.simplefilter("ignore")
    try:
        pipe.send(_measure(trial))
    except Exception as error:
        pipe.send(Outcome(failure=f"{type(error).__name__}: {error}"))


def run(trial: Trial) -> Outcome:
    store.variances(trial.workload)  # fills the cache, so that the new process only reads it
    receiver, sender = _CONTEXT.Pipe(duplex=False)
    process = _CONTEXT.Process(target=_send_outcome, args=(trial, sender))
    process.start()
    process.join()
    if receiver.poll():
        return receiver.recv()
    if process.exitcode == -signal.SIGALRM:
        return Outcome(failure=f"stopped after {_deadline(trial):.2g} s")
    return Outcome(failure=f"crashed with exit code {process.exitcode}")
