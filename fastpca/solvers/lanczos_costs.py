"""The modelled time and memory of block Lanczos."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from ..backends import Costs

WIDTHS = (8, 16, 32, 48, 64)  # of a block: whole vector registers
WORTH_TRYING = 0.8  # Lanczos is tried if it should take this share of a direct method's time
RITZ_STEPS = 2  # all the Rayleigh-Ritz steps of a run cost about twice the last
NEARLY_AS_QUICK = 1.15  # up to this ratio of forecasts, the smaller block was measured to win
WIDE_BLOCK_SHARE = 0.5  # of the memory, that a block may need if it is not the smallest


class Forecast(NamedTuple):
    seconds: float
    width: int


def capacity(count: int, width: int) -> int:
    """Vectors in the basis before a restart: enough that a decaying spectrum needs none."""
    return 3 * count + 12 * width


def steps(count: int, width: int) -> float:
    """Fitted to spectra that decay as 1 / i. Noise takes two to four times as many."""
    blocks = count / width
    return 4 + 3.5 * blocks**0.5 + 2.2 * blocks


def step_seconds(costs: Costs, width: int, basis: int) -> float:
    """One product with `width` vectors, and their orthogonalisation against a basis."""
    # Two sweeps of two products. Reading the basis costs as much as 8 more vectors would.
    orthogonalise = 4 * costs.columns * basis * (width + 8) / costs.speeds.thin_products[8]
    return costs.product(width) + orthogonalise


def ritz_seconds(costs: Costs, basis: int) -> float:
    return costs.speeds.eigh.seconds(basis, basis)


@lru_cache(maxsize=16)  # planning one fit asks for the same few a dozen times
def forecast(costs: Costs, count: int, may_be_narrow: bool = True) -> Forecast:
    """For `count` eigenpairs of a spectrum that decays, with the best block width."""
    widths = (costs.narrow.vectors, *WIDTHS) if may_be_narrow and costs.narrow else WIDTHS
    return min(_with_width(costs, count, width) for width in widths)


def least_good_width(costs: Costs, count: int) -> int:
    """The smallest block that is nearly as quick. The flatter a spectrum, the more it gains."""
    longest = NEARLY_AS_QUICK * forecast(costs, count).seconds
    return min(width for width in WIDTHS if _with_width(costs, count, width).seconds <= longest)


def _with_width(costs: Costs, count: int, width: int) -> Forecast:
    taken = steps(count, width)
    basis = min(int(taken * width), costs.columns)
    iterating = taken * step_seconds(costs, width, basis // 2)
    return Forecast(iterating + RITZ_STEPS * ritz_seconds(costs, basis), width)


def seconds(costs: Costs, count: int) -> float:
    """With the first pass, which finds the mean."""
    return forecast(costs, count).seconds + costs.read()


def memory(costs: Costs, count: int) -> float:
    """The least that it needs, since a wider block is taken only where there is room."""
    return _memory_with_width(costs, count, min(forecast(costs, count).width, WIDTHS[0]))


def width_that_fits(costs: Costs, count: int, width: int, has_room: Callable[[float], bool]) -> int:
    """`width`, or the widest smaller one that leaves room for the data's blocks and the answer."""
    for candidate in reversed(WIDTHS[1:]):
        size = _memory_with_width(costs, count, candidate)
        if candidate <= width and has_room(size / WIDE_BLOCK_SHARE):
            return candidate
    return min(width, WIDTHS[0])


def _memory_with_width(costs: Costs, count: int, width: int) -> float:
    """The basis, the vectors that a restart makes of it, and a Rayleigh-Ritz step."""
    basis = min(capacity(count, width), costs.columns)
    return 8 * costs.columns * (basis + 2 * count) + costs.speeds.eigh.memory(basis, basis)
