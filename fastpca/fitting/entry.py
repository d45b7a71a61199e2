"""From a source and its settings to the problem that the driver solves."""

from dataclasses import replace

from .._utils.progress import showing
from ..model import Model
from ..moments import Summary
from ..moments.scaling import scalable
from ..planning import Settings
from ..planning.planner import reads_columns
from ..sources import Source
from . import gaps, one_pass
from .data import DataProblem
from .driver import solve
from .summarised import summary_problem


def fit(source: Source, settings: Settings) -> Model:
    source = scalable(source, settings.scale)
    with showing(settings.progress):
        if settings.missing != "raise":
            model = _fit_with_gaps(source, settings)
        elif source.one_pass:
            settings.most_components(None, source.columns)  # raises before the rows are used up
            model = fit_summary(one_pass.summarise(source, settings), settings)
        else:
            model = solve(DataProblem(source, settings))
    if source.na or source.alleles:
        return replace(model, na=tuple(source.na), alleles=source.alleles)
    return model


def fit_summary(summary: Summary, settings: Settings) -> Model:
    """The summary must have no batches waiting."""
    model = solve(summary_problem(summary, settings))
    return model.with_report(passes=1, notes=list(summary.with_notes(*model.report.notes).notes))


def fit_and_summarise(source: Source, settings: Settings) -> tuple[Model, Summary]:
    """A model, and a summary that more rows can be added to."""
    source = scalable(source, settings.scale)
    with showing(settings.progress):
        if settings.missing == "raise":
            summary = one_pass.summarise(source, settings)
            return fit_summary(summary, settings), summary
        empty = one_pass.empty_summary(source, settings)
        counted = _tally(source, settings)
        if estimate := _estimate(source, counted, settings):
            model = estimate.model(settings)
            whole = estimate.model(replace(settings, n_components=None))
            summary = one_pass.with_model(empty, whole, source.rows or 0)
        else:
            summary = one_pass.summarise(gaps.mean_filled(source, counted, settings), settings)
            model = fit_summary(summary, settings)
        return _with_tally(model, counted), summary


def _fit_with_gaps(source: Source, settings: Settings) -> Model:
    if settings.missing == "mean" and reads_columns(source, settings):
        filled = gaps.FilledByColumns(source, settings)
        model = solve(DataProblem(filled, settings))
        counted = filled.counted_gaps()
        gaps.require_fillable(source, counted, settings)
        return _with_tally(model, counted, passes=0)
    counted = _tally(source, settings)
    if estimate := _estimate(source, counted, settings):
        model = estimate.model(settings)
    else:
        model = solve(DataProblem(gaps.mean_filled(source, counted, settings), settings))
    return _with_tally(model, counted)


def _tally(source: Source, settings: Settings) -> gaps.Tally:
    counted = gaps.tally(source, settings)
    gaps.require_fillable(source, counted, settings)
    return counted


def _estimate(source: Source, counted: gaps.Tally, settings: Settings) -> gaps.Estimate | None:
    """None if filling with means is all that there is to do."""
    if settings.missing == "em" and counted.observed < 1:
        return gaps.maximum_likelihood(source, counted, settings)
    return None


def _with_tally(model: Model, counted: gaps.Tally, passes: int = 1) -> Model:
    model = model.with_report(passes=model.report.passes + passes)
    return replace(
        model,
        observed=counted.observed,
        column_observed=counted.weight / counted.total_weight,
        column_means=counted.means,
    )
