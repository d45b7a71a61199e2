"""Rules that choose how many components to keep from the whole spectrum."""

import numpy as np

TIED = 1e-6  # relative gap under which two variances count as equal


def minka(variances: np.ndarray, rank: int, n: float) -> int:
    """The count with the highest evidence, by Minka's Laplace approximation (NIPS 2000).

    Data with null directions has no noise to weigh the count against: its rank is the answer.
    """
    from scipy.special import gammaln

    d = len(variances)
    if rank < d or d == 1:
        return max(rank, 1)
    v, k = variances / variances[0], np.arange(1, d)
    noise = np.cumsum(v[::-1])[::-1][1:] / (d - k)
    logs = np.cumsum(np.log(v))[:-1]

    def log_gaps(larger: np.ndarray, smaller: np.ndarray) -> np.ndarray:
        # The rotation between tied axes is free. Its volume is finite, as if the gap were this.
        gaps = larger - smaller
        return np.log(np.where(gaps > TIED * larger, gaps, larger * np.sqrt(2 / (np.pi * n))))

    onward, among, to_noise = np.array(
        [
            (
                log_gaps(v[i], v[i + 1 :]).sum(),
                log_gaps(v[:i], v[i]).sum(),
                log_gaps(v[: i + 1], noise[i]).sum(),
            )
            for i in range(d - 1)
        ]
    ).T
    pairs = d * k - k * (k + 1) / 2
    hessian = (
        np.cumsum(onward + among) - (k - 1) * logs + (d - k) * (to_noise - logs - k * np.log(noise))
    )
    prior = np.cumsum(gammaln((d - k + 1) / 2) - np.log(np.pi) * (d - k + 1) / 2) - k * np.log(2)
    fit = -n / 2 * (logs + (d - k) * np.log(noise))
    volume = (pairs + k) / 2 * np.log(2 * np.pi / n) - hessian / 2
    return int(np.argmax(prior + fit + volume)) + 1


def gavish_donoho(variances: np.ndarray, rank: int, n: float, d: int) -> int:
    """The components above the optimal hard threshold for unknown noise (Gavish and Donoho, 2014).

    The noise level comes from the median, matched to that of the Marchenko-Pastur law. At least 1.
    """
    beta = max(min(n, d) / max(n, d), 1e-12)
    angles = (np.arange(2000) + 0.5) * np.pi / 2000
    support = 1 + beta - 2 * np.sqrt(beta) * np.cos(angles)
    mass = np.sin(angles) ** 2 / support
    median = np.interp(0.5, (np.cumsum(mass) - mass / 2) / mass.sum(), support)
    threshold = 2 * (beta + 1) + 8 * beta / (beta + 1 + np.sqrt(beta**2 + 14 * beta + 1))
    return max(
        1,
        min(
            rank,
            int(np.sum(variances > threshold / median * np.median(variances)))
            if len(variances)
            else 0,
        ),
    )
