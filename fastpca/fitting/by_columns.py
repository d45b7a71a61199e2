"""The first pass over wide data that is stored by columns.

A block has all of its columns' values. Their means, scales and gaps are therefore known as soon as
it is read, and the same pass can add it to the Gram matrix.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._utils.progress import showing
from ..backends import Backend
from ..blocks import Block
from ..moments import Columns, Divisors, Moments, Survey
from ..moments.measure import Sums
from ..operators import Data, Transposed
from ..operators.transposed import added
from ..planning import Plan, Settings
from ..sources import InMemory, Source


class Surveyed(NamedTuple):
    moments: Moments
    roots: np.ndarray | None  # of the rows' weights
    sums: Sums | None  # with the Gram matrix, if the plan needs it and it could be summed


def survey_columns(source: Source, backend: Backend, plan: Plan, settings: Settings) -> Surveyed:
    survey = Survey(backend, settings.center, plan.ladder[0], scatter=False)
    is_summing = plan.solver.needs == "covariance"
    sums = None
    parts = []
    places = []
    for block in source.column_blocks():
        moments = survey.of_block(block)
        parts.append(moments)
        places.append(block.places)
        own = _sums_of(block, moments, survey, settings) if is_summing else None
        is_summing = own is not None
        sums = own if sums is None or own is None else added(sums, own)
        del own  # and with it a matrix, before the next block's is made
    by_column = for_all_columns([vars(part) for part in parts], places)
    return Surveyed(replace(parts[0], **by_column), block.roots, sums)


def _sums_of(block: Block, moments: Moments, survey: Survey, settings: Settings) -> Sums | None:
    """None if its part of the Gram matrix depends on other blocks, as for values near overflow."""
    if moments.weight <= settings.ddof:  # which the whole survey reports
        return None
    scale = settings.scale
    if isinstance(scale, Divisors):
        scale = Divisors(scale.values[block.places])
    columns = Columns.of(moments, settings.center, scale, settings.ddof)
    if columns.magnitude != 1:
        return None
    data = Data(InMemory(block), survey.backend, columns, moments, survey.precision)
    with showing(False):  # or each block would count as a pass
        return Transposed(data, block.roots).sums()


def for_all_columns(records: list[dict[str, Any]], places: Sequence[Any]) -> dict[str, Any]:
    """The arrays of the blocks' records, whose last axis is the columns, for all the columns."""
    _, order = np.unique(np.concatenate(places), return_index=True)
    return {
        name: np.concatenate([record[name] for record in records], axis=-1)[..., order]
        for name, value in records[0].items()
        if isinstance(value, np.ndarray)
    }
