"""`analysis`, beside scikit-learn and the usual lines of NumPy."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fastpca import analysis

from . import formulas
from .pairs import Case, Pair

OF_MODEL = ("summary", "loadings", "varimax")
OF_ROWS = (
    "contributions",
    "cos2",
    "hotelling_t2",
    "spe",
    "t2_and_spe",
    "spe_contributions",
    "t2_contributions",
    "control_limits",
)
DRAWS = {True: 100, False: 4}  # by whether the case is small: each large one takes NumPy 0.5 s


def pairs(case: Case) -> Iterator[Pair]:
    pca = case.pca
    peer = case.peer
    x = case.x
    for name in *OF_MODEL, *OF_ROWS:
        rows = [x] if name in OF_ROWS else []
        yield Pair(
            name,
            ours=partial(getattr(analysis, name), pca, *rows),
            theirs=partial(getattr(formulas, name), peer, *rows),
        )
    yield Pair(
        "correlations",
        ours=partial(analysis.correlations, pca),
        theirs=partial(formulas.correlations, peer, x),
    )
    yield Pair(
        "contributions, of variables",
        ours=partial(analysis.contributions, pca),
        theirs=lambda: 100 * peer.components_.T**2,
    )
    yield Pair(
        "cos2, of variables",
        ours=partial(analysis.cos2, pca),
        theirs=lambda: formulas.correlations(peer, x) ** 2,
    )
    yield Pair(
        "rotate, promax",
        ours=partial(analysis.rotate, pca, "promax"),
        theirs=partial(formulas.promax, peer),
    )
    rotated = analysis.rotate(pca, n_components=2)
    turn = (rotated.rotation / np.sqrt(peer.explained_variance_[:2, None])).astype(x.dtype)
    yield Pair(
        "Rotation.transform",
        ours=partial(rotated.transform, x),
        theirs=lambda: peer.transform(x)[:, :2] @ turn,
    )
    draws = DRAWS[case.is_small]
    yield Pair(
        "parallel_analysis",
        ours=partial(analysis.parallel_analysis, x, n_draws=draws),
        theirs=partial(formulas.parallel_analysis, x, draws),
    )
    yield Pair(
        "cross_validate",
        ours=partial(analysis.cross_validate, x, case.k),
        theirs=partial(formulas.cross_validate, x, case.k),
    )
