"""What users write in NumPy for the analyses, given scikit-learn's fitted PCA."""

import numpy as np
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.model_selection import KFold

VARIMAX_GAIN = 1e-12  # at which the usual iteration has settled about as far as ours does
VARIMAX_STEPS = 10_000


def summary(pca: PCA) -> np.ndarray:
    variances = pca.explained_variance_
    ratios = pca.explained_variance_ratio_
    return np.array([np.sqrt(variances), variances, ratios, ratios.cumsum()])


def loadings(pca: PCA) -> np.ndarray:
    return pca.components_.T * np.sqrt(pca.explained_variance_)


def correlations(pca: PCA, x: np.ndarray) -> np.ndarray:
    """The estimator does not keep the columns' deviations."""
    return loadings(pca) / x.std(axis=0, ddof=1)[:, None]


def contributions(pca: PCA, x: np.ndarray) -> np.ndarray:
    return pca.transform(x) ** 2 * (100 / pca.singular_values_**2)


def cos2(pca: PCA, x: np.ndarray) -> np.ndarray:
    return pca.transform(x) ** 2 / ((x - pca.mean_) ** 2).sum(axis=1)[:, None]


def hotelling_t2(pca: PCA, x: np.ndarray) -> np.ndarray:
    return (pca.transform(x) ** 2 / pca.explained_variance_).sum(axis=1)


def spe_contributions(pca: PCA, x: np.ndarray) -> np.ndarray:
    return (x - pca.inverse_transform(pca.transform(x))) ** 2


def t2_contributions(pca: PCA, x: np.ndarray) -> np.ndarray:
    return (x - pca.mean_) * (pca.transform(x) / pca.explained_variance_ @ pca.components_)


def spe(pca: PCA, x: np.ndarray) -> np.ndarray:
    return spe_contributions(pca, x).sum(axis=1)


def t2_and_spe(pca: PCA, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scores = pca.transform(x)
    t2 = (scores**2 / pca.explained_variance_).sum(axis=1)
    return t2, ((x - pca.inverse_transform(scores)) ** 2).sum(axis=1)


def control_limits(pca: PCA, x: np.ndarray, alpha: float = 0.05) -> tuple[float, float]:
    """The textbook's, which do not allow for the reference rows having been fitted."""
    n = pca.n_samples_
    k = pca.n_components_
    t2 = k * (n * n - 1) / (n * (n - k)) * stats.f.isf(alpha, k, n - k)
    return t2, np.quantile(spe(pca, x), 1 - alpha)


def varimax(pca: PCA) -> np.ndarray:
    """R's iteration, with Kaiser's normalisation."""
    table = loadings(pca).astype(np.float64)
    unit = table / np.linalg.norm(table, axis=1, keepdims=True)
    turn = np.eye(table.shape[1])
    last = 0.0
    for _ in range(VARIMAX_STEPS):
        turned = unit @ turn
        squares = turned * turned
        u, s, vt = np.linalg.svd(unit.T @ (turned * (squares - squares.mean(axis=0))))
        turn = u @ vt
        if s.sum() < last * (1 + VARIMAX_GAIN):
            break
        last = s.sum()
    return table @ turn


def promax(pca: PCA) -> np.ndarray:
    table = varimax(pca)
    turn = np.linalg.lstsq(table, table * abs(table) ** 3, rcond=None)[0]
    return table @ turn * np.sqrt(np.linalg.inv(turn.T @ turn).diagonal())


def parallel_analysis(x: np.ndarray, n_draws: int) -> int:
    rng = np.random.default_rng(0)
    noise = (rng.standard_normal(x.shape, x.dtype) for _ in range(n_draws))
    spectra = [np.linalg.eigvalsh(np.corrcoef(draw.T)) for draw in noise]
    return np.sum(np.linalg.eigvalsh(np.corrcoef(x.T)) > np.quantile(spectra, 0.95, axis=0))


def cross_validate(x: np.ndarray, max_components: int) -> np.ndarray:
    """Each cell's residual over 1 less its leverage, which is the error with it left out."""
    press = np.zeros(max_components + 1)
    for fitted, held_out in KFold(10).split(x):
        pca = PCA(max_components).fit(x[fitted])
        z = x[held_out] - pca.mean_
        for k in range(max_components + 1):
            axes = pca.components_[:k]
            press[k] += np.sum(((z - z @ axes.T @ axes) / (1 - (axes**2).sum(axis=0))) ** 2)
    return press
