"""Rules that tell signal from noise, given the whole spectrum and how much of it is not null."""

import numpy as np

TIED = 1e-6  # relative gap under which two variances count as equal
QUADRATURE_POINTS = 2000  # put the Marchenko-Pastur median within 1e-6
THINNEST = 1e-12  # ratio of a matrix's sides


def minka(variances: np.ndarray, rank: int, n: float) -> int:
    """The count with the highest evidence, by Minka's Laplace approximation (NIPS 2000).

    Data with null directions has no noise to weigh the count against: its rank is the answer.
    """
    from scipy.special import gammaln

    d = len(variances)
    if rank < d or d == 1:
        return max(rank, 1)
    variances = variances / variances[0]
    k = np.arange(1, d)  # every array below has an entry for each of these counts
    noise = np.cumsum(variances[::-1])[::-1][1:] / (d - k)
    log_kept = np.cumsum(np.log(variances))[:-1]

    half_dimensions = (d - k + 1) / 2
    log_prior = np.cumsum(gammaln(half_dimensions) - np.log(np.pi) * half_dimensions)
    log_prior -= k * np.log(2)
    log_likelihood = -n / 2 * (log_kept + (d - k) * np.log(noise))
    parameters = d * k - k * (k + 1) / 2 + k  # angles and variances
    log_hessian = _log_hessian(variances, noise, log_kept, n)
    log_volume = parameters / 2 * np.log(2 * np.pi / n) - log_hessian / 2
    return int(np.argmax(log_prior + log_likelihood + log_volume)) + 1


def _log_hessian(
    variances: np.ndarray, noise: np.ndarray, log_kept: np.ndarray, n: float
) -> np.ndarray:
    """For each count, the log determinant of the likelihood's curvature in the axes' angles."""

    def log_gaps(larger: np.ndarray, smaller: np.ndarray) -> float:
        # The rotation between tied axes is free. Its volume is finite, as if the gap were this.
        free = larger * np.sqrt(2 / (np.pi * n))
        gaps = larger - smaller
        return np.log(np.where(gaps > TIED * larger, gaps, free)).sum()

    d = len(variances)
    k = np.arange(1, d)
    to_smaller = np.array([log_gaps(variances[i], variances[i + 1 :]) for i in range(d - 1)])
    to_larger = np.array([log_gaps(variances[:i], variances[i]) for i in range(d - 1)])
    to_noise = np.array([log_gaps(variances[: i + 1], noise[i]) for i in range(d - 1)])
    between_values = np.cumsum(to_smaller + to_larger) - (k - 1) * log_kept
    return between_values + (d - k) * (to_noise - log_kept - k * np.log(noise))


def gavish_donoho(variances: np.ndarray, rank: int, n: float, d: int) -> int:
    """The components above the optimal hard threshold for unknown noise (Gavish and Donoho, 2014).

    The noise level comes from the median, matched to that of the Marchenko-Pastur law. At least 1.
    """
    if not len(variances):
        return 1
    beta = max(min(n, d) / max(n, d), THINNEST)
    noise = np.median(variances) / _marchenko_pastur_median(beta)
    threshold = 2 * (beta + 1) + 8 * beta / (beta + 1 + np.sqrt(beta**2 + 14 * beta + 1))
    above = int(np.count_nonzero(variances > threshold * noise))
    return max(1, min(rank, above))


def _marchenko_pastur_median(beta: float) -> float:
    angles = (np.arange(QUADRATURE_POINTS) + 0.5) * np.pi / QUADRATURE_POINTS
    support = 1 + beta - 2 * np.sqrt(beta) * np.cos(angles)
    mass = np.sin(angles) ** 2 / support
    return float(np.interp(0.5, (np.cumsum(mass) - mass / 2) / mass.sum(), support))
