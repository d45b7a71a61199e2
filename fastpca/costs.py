"""The cost model: seconds that a step takes, from its arithmetic and the bytes it reads.

Rates are fixed, not measured at run time, so the same call always takes the same route.
"""

from typing import NamedTuple


class Speeds(NamedTuple):
    """Rates of a backend, all its threads together."""

    products: dict[int, float]  # multiply-adds a second in X'X, by bytes of an operand
    thin_products: dict[int, float]  # the same with a few vectors, as in X'(XV)
    read: float  # bytes a second, centring included
    sparse_pairs: float | None  # products a second in a sparse X'X; None if slabs are made dense
    sparse_products: float  # multiply-adds a second in a sparse X'(XV)
    # Seconds per d, d ** 2 and d ** 3 of an eigendecomposition, and the share of that for one pair.
    eigh: tuple[float, float, float, float]
    latency: float  # seconds of overhead in one step of an iteration


HOST_EIGH = (2e-6, 3e-8, 5e-11, 0.35)


def eigh_seconds(size: int, count: int, rates: tuple[float, ...] = HOST_EIGH) -> float:
    share = min(1, rates[3] + 3.5 * count / size)
    return share * size * (rates[0] + size * (rates[1] + size * rates[2]))


def lanczos_steps(count: int, width: int) -> float:
    """Fitted to spectra that decay as 1 / i. Noise takes two to four times as many."""
    return 4 + 3.5 * (count / width) ** 0.5 + 2.2 * count / width


class Costs(NamedTuple):
    """What it costs a backend to work with a matrix, whose solution lies along its columns."""

    speeds: Speeds
    rows: int
    columns: int
    stored_bytes: int  # of one value
    product_bytes: int
    density: float | None = None  # None for a dense matrix
    fetch: float = 0.0  # seconds to bring it from a file or over a bus, every pass

    @property
    def T(self) -> "Costs":
        return self._replace(rows=self.columns, columns=self.rows)

    @property
    def values(self) -> float:
        return self.rows * self.columns * (1 if self.density is None else self.density)

    def read(self) -> float:
        return self.fetch + self.values * max(self.stored_bytes, 4) / self.speeds.read

    def covariance(self) -> float:
        tidy = (
            100 * self.columns**2 / self.speeds.read
        )  # clearing, mirroring and centring the result
        if self.density is not None and self.speeds.sparse_pairs:
            pairs = self.values * (
                self.values / self.rows / 2 + 12
            )  # short rows are mostly overhead
            return tidy + self.read() + pairs / self.speeds.sparse_pairs
        rate = self.speeds.products[1 if self.stored_bytes == 1 else self.product_bytes]
        return tidy + self._replace(density=None).read() + self.rows * self.columns**2 / 2 / rate

    def lanczos_step(self, width: int, basis: int) -> float:
        """One product with `width` vectors, and their orthogonalisation against a basis."""
        speeds = self.speeds
        if self.density is None:
            # A vector register costs the same, however few of its lanes are in use.
            product = (
                2
                * self.values
                * max(width, 64 // self.product_bytes)
                / speeds.thin_products[self.product_bytes]
            )
        else:
            product = 2 * self.values * width / speeds.sparse_products
        orthogonalise = 4 * self.columns * basis * (width + 8) / speeds.thin_products[8]
        return speeds.latency + self.read() + product + orthogonalise

    def lanczos(self, count: int) -> tuple[float, int]:
        """Seconds for `count` eigenpairs of a spectrum that decays, and the best block width."""

        def seconds(width: int) -> float:
            steps = lanczos_steps(count, width)
            basis = min(int(steps * width), self.columns)
            return steps * self.lanczos_step(width, basis // 2) + 2 * eigh_seconds(
                basis, basis, self.speeds.eigh
            )

        return min((seconds(width), width) for width in (8, 16, 32, 48, 64))

    def explicit(self) -> "Costs":
        """The costs of the covariance matrix itself: a product with it is half of X'(XV)."""
        return Costs(self.speeds, self.columns // 2 + 1, self.columns, 8, 8)

    def eigenpairs(self, count: int) -> float:
        """Seconds to take `count` eigenpairs from the covariance matrix."""
        return min(
            eigh_seconds(self.columns, count, self.speeds.eigh), self.explicit().lanczos(count)[0]
        )
