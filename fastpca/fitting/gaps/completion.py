"""From settled factors to a model of the complete data.

The factors give the leading components. Any that are wanted beyond those come from a PCA of the
residuals, which share out what the factors take for noise.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ...accuracy import Spectrum
from ...accuracy.gaps import NULL_NOISE, em_tolerance
from ...accuracy.storage import StorageRounding
from ...backends import HOST, Backend
from ...blocks import Block, DenseBlock
from ...model import FitReport, Model
from ...model.factors import Factors
from ...model.filling import filled_cells
from ...model.posterior import Posterior, slabs
from ...moments import Columns
from ...planning import Settings
from ...solvers import Request
from ...sources import Edited, Source
from ..assemble import assemble
from ..data import DataProblem
from ..driver import solve
from ..problem import Sample
from .em import Settled
from .maximisation import Known

OPEN_INTERVAL = 1e-9  # keeps a fraction of the variance strictly between 0 and 1


class _Shares(NamedTuple):
    """Unit axes, largest first, with their shares of the total variance and the share left."""

    values: np.ndarray
    axes: np.ndarray
    residuals: np.ndarray  # relative
    rest: float


class Estimate(NamedTuple):
    """A fit by EM, from which a model with any number of components can be made."""

    source: Source
    settled: Settled
    known: Known
    start: Model  # of the rows filled with means
    backend: str
    rounds: int
    notes: list[str]
    leaves_only_noise: bool  # whether a further factor was tried, and did not stand out

    def model(self, settings: Settings) -> Model:
        model = self._model(settings)
        signal = max(1, self.settled.factors.loadings.shape[1])
        is_rule = isinstance(settings.n_components, str)
        if is_rule and self.leaves_only_noise and len(model.components) > signal:
            # The rules know nothing of the error that gaps add to the residuals' variances.
            return self._model(replace(settings, n_components=signal))
        return model

    def _model(self, settings: Settings) -> Model:
        assert self.source.rows is not None and self.start.n_samples is not None
        factors = self.settled.factors
        weight = self.start.n_samples
        shares, total = self._leading_shares()
        columns = Columns.of_squares(
            mean=factors.mean,
            squares=self.settled.squares * (weight * total / self.settled.squares.sum()),
            unit=1 / factors.scale,
            divisor=weight - settings.ddof,
            center=settings.center,
            scale=self.known.scale,
        )
        request = Request(
            count=settings.most_components(self.source.rows, self.source.columns),
            tol=0.0,
            rng=cache(settings.rng),
            target_sum=settings.fraction,
        )
        report = None
        if request.needed(shares.values) > len(shares.values):
            shares, report = self._with_residual_axes(shares, settings)
        kept = min(request.needed(shares.values), len(shares.values))
        values = columns.total * shares.values[:kept]
        spectrum = Spectrum(
            values=values,
            vectors=columns.select(shares.axes[:kept], HOST),
            residuals=values * shares.residuals[:kept],
            hidden=np.zeros(kept),
            errors=np.zeros(kept),
            rest=columns.total * (shares.rest + shares.values[kept:].sum()),
        )
        null_share = NULL_NOISE * self.known.least_noise / total
        sample = Sample(
            dtype=self.start.components.dtype,
            rows=self.source.rows,
            weight=weight,
            observations=self.known.observations,
            effective_rows=self.start.effective_rows,
            divisor=weight - settings.ddof,
            rounding=StorageRounding(
                np.full(len(columns.varying), null_share * columns.total), rows=np.inf
            ),
        )
        solver = (report or self.start.report).solver
        model = assemble(
            spectrum,
            columns,
            sample,
            request,
            settings,
            solver=solver,
            backend=HOST,
            passes=0,
            notes=[],
        )
        return self._reported(_with_factors(model, factors, self.known), report, settings)

    def _leading_shares(self) -> tuple[_Shares, float]:
        """And the total variance, in the factors' units."""
        factors = self.settled.factors
        axes, singular, _ = np.linalg.svd(factors.loadings, full_matrices=False)
        variances = singular**2 + factors.noise
        rest = factors.noise * (np.count_nonzero(self.known.varies) - len(variances))
        total = variances.sum() + rest
        residuals = np.full(len(variances), self.settled.change)
        return _Shares(variances / total, axes.T, residuals, rest / total), total

    def _with_residual_axes(self, head: _Shares, settings: Settings) -> tuple[_Shares, FitReport]:
        count = len(head.values)
        wanted: float | None = None
        if settings.count is not None:
            wanted = settings.count - count
        elif settings.fraction is not None:
            lacking = (settings.fraction - head.values.sum()) / head.rest
            wanted = float(np.clip(lacking, OPEN_INTERVAL, 1 - OPEN_INTERVAL))
        settings = replace(settings, n_components=wanted, scale=False)
        tail = solve(DataProblem(self._residuals(head.axes, settings), settings))

        # Complete rows would have had no more components than this.
        rows = self.source.rows or 0
        rank = min(rows - 1 if settings.center else rows, int(self.known.varies.sum()))
        found = np.flatnonzero(~tail.null)[: rank - count]
        ratios = tail.variance_ratios[found]
        if wanted is None and len(found):
            ratios /= ratios.sum()
        axes = tail.components[found]
        axes -= axes @ head.axes.T @ head.axes
        values = np.concatenate([head.values, head.rest * ratios])
        order = np.argsort(-values, kind="stable")
        both = _Shares(
            values=values[order],
            axes=np.concatenate([head.axes, axes])[order],
            residuals=np.concatenate([head.residuals, tail.report.residuals[found]])[order],
            rest=head.rest * max(0.0, 1 - ratios.sum()),
        )
        return both, tail.report

    def _residuals(self, axes: np.ndarray, settings: Settings) -> Source:
        """Each column's are stretched to make up for its gaps, where they are 0."""
        weight = self.known.weight
        stretch = np.zeros(len(weight))
        stretch[self.known.varies] = np.sqrt(weight.max() / weight[self.known.varies])
        edit = partial(_residuals, self.settled.factors, axes, stretch, settings.open("numpy"))
        residuals = Edited(self.source, edit)
        residuals.dtype = np.dtype(np.float64)
        residuals.density = None
        return residuals

    def _reported(self, model: Model, tail: FitReport | None, settings: Settings) -> Model:
        notes = list(self.notes)
        passes = self.start.report.passes + self.rounds
        unsettled = ""
        if tail is not None:
            notes += tail.notes
            passes += tail.passes
            unsettled = tail.unsettled
        change = self.settled.change
        if change > em_tolerance(settings.tol):
            notes.append(f"It was still changing by {change:.1e} after {self.rounds} rounds.")
            unsettled = "missing='em'"
        return model.with_report(
            backend=self.backend,
            passes=passes,
            iterations=self.rounds,
            converged=not unsettled,
            unsettled=unsettled,
            notes=notes,
        )


def _with_factors(model: Model, factors: Factors, known: Known) -> Model:
    to_model_units = factors.scale * model.multiplier / model.total_deviation
    return replace(
        model,
        factor_loadings=factors.loadings * to_model_units[:, None],
        factor_noise=factors.noise * float(np.median(to_model_units[known.varies])) ** 2,
    )


def _residuals(
    factors: Factors, axes: np.ndarray, stretch: np.ndarray, host: Backend, block: Block
) -> Iterator[Block]:
    xp = block.xp
    axes = xp.asarray(axes)
    for part in block.split(filled_cells(host.memory_limit)):
        pieces = slabs(part, len(axes), host)
        values = xp.concatenate([Posterior(factors, slab, xp).residuals for slab in pieces])
        values *= xp.asarray(stretch)
        values -= values @ axes.T @ axes
        yield DenseBlock(values, position=part.position, roots=part.roots)
