"""From a source and its settings to the problem that the driver solves."""

from dataclasses import replace

from .._utils.progress import showing
from ..model import Model
from ..moments import Summary
from ..planning import Settings
from ..sources import Source
from .data import DataProblem, SummaryProblem
from .driver import solve
from .gaps import fit_filled
from .one_pass import summarise


def fit(source: Source, settings: Settings) -> Model:
    with showing(settings.progress):
        if settings.missing != "raise":
            model, _ = fit_filled(source, settings)
        elif source.one_pass:
            settings.most_components(None, source.columns)  # raises before the rows are used up
            model = fit_summary(summarise(source, settings), settings)
        else:
            model = solve(DataProblem(source, settings))
    return replace(model, na=tuple(source.na)) if source.na else model


def fit_summary(summary: Summary, settings: Settings) -> Model:
    """The summary must have no batches waiting."""
    return solve(SummaryProblem(summary, settings)).with_report(passes=1)
