"""The cost model: seconds that a primitive takes, from its arithmetic and the bytes it reads.

Rates are fixed, not measured at run time, so the same call always takes the same route.
"""

from typing import NamedTuple

SUBSET_SHARE = 6  # past a sixth of the pairs, divide and conquer wins
FINISH_BYTES = 100  # moved for each entry of X'X, in clearing, mirroring and centring it
SPARSE_OVERHEAD = 12  # for each stored value, in products: short rows are mostly overhead
REGISTER_BYTES = 64
CACHED_SIZE = 2000  # the triangle of a larger float64 matrix, over 16 MB, is read from memory


class EighSpeed(NamedTuple):
    """Seconds for each size, size ** 2 and size ** 3 of a whole eigh, and its memory."""

    linear: float
    square: float
    cube: float
    one_pair: float  # the share of that time which a single eigenpair takes
    copies: float  # of the matrix: itself, the eigenvectors and the library's workspace
    subset_copies: float  # the same where only a few pairs are wanted
    slope: float = 3.5  # what further pairs add to that share: LAPACK's is whole at about a fifth
    uncached_cube: float = (
        0.0  # what each size ** 3 beyond CACHED_SIZE adds, for any number of pairs
    )
    widens: bool = False  # whether a whole eigh of float32 is computed in float64, as NumPy's is

    def seconds(self, size: int, count: int) -> float:
        share = min(1, self.one_pair + self.slope * count / size)
        whole = size * (self.linear + size * (self.square + size * self.cube))
        return share * whole + self.uncached_cube * max(0, size**3 - CACHED_SIZE**3)

    def gains_from_float32(self, size: int, count: int) -> bool:
        return not self.widens or count < size // SUBSET_SHARE

    def memory(self, size: int, count: int) -> float:
        copies = self.subset_copies if count < size // SUBSET_SHARE else self.copies
        return copies * 8 * size**2


HOST_EIGH = EighSpeed(
    linear=2e-6, square=3e-8, cube=5e-11, one_pair=0.35, copies=4, subset_copies=1.5, widens=True
)


class NarrowKernel(NamedTuple):
    """A kernel for a dense X'(XV) with so few vectors that only reading X takes time."""

    vectors: int  # at most
    columns: int  # at least, along memory
    cached: int  # X is read twice if its columns lie along memory, and are more than so many
    read: float  # bytes a second


class Speeds(NamedTuple):
    """Rates of a backend, all its threads together."""

    products: dict[int, float]  # multiply-adds a second in X'X, by bytes of an operand
    thin_products: dict[int, float]  # the same with a few vectors, as in X'(XV)
    read: float  # bytes a second, centring included
    sparse_pairs: float | None  # products a second in a sparse X'X; None if slabs are made dense
    sparse_products: float  # multiply-adds a second in a sparse X'(XV)
    eigh: EighSpeed
    latency: float  # seconds of overhead in one step of an iteration
    narrow: NarrowKernel | None = None
    matmul_read: float | None = None  # bytes a second, if `matmul` reads as it multiplies
    fixed_point: float | None = None  # multiply-adds a second in X'X of float32 rounded to int16

    def __hash__(self) -> int:
        return hash(self.read)  # dicts have none


class Costs(NamedTuple):
    """What it costs a backend to work with a matrix X, where eigenvectors of X'X are wanted."""

    speeds: Speeds
    rows: int
    columns: int
    stored_bytes: int  # of one value
    product_bytes: int  # of one operand
    density: float | None = None  # None for a dense matrix
    fetch: float = 0.0  # seconds to bring it from a file or over a bus, every pass
    fixed_point: bool = False  # whether X'X is to be multiplied in it
    column_major: bool = False  # whether its columns, and not its rows, lie along memory
    is_written_out: bool = False  # whether it stands for X'X itself

    @classmethod
    def of_covariance(cls, speeds: Speeds, size: int, value_bytes: int = 8) -> "Costs":
        """For X'X once it is written out. A product with it is that of an X half as tall."""
        return cls(
            speeds._replace(narrow=None),
            rows=size // 2 + 1,
            columns=size,
            stored_bytes=value_bytes,
            product_bytes=value_bytes,
            is_written_out=True,
        )

    @property
    def T(self) -> "Costs":
        return self._replace(
            rows=self.columns, columns=self.rows, column_major=not self.column_major
        )

    @property
    def values(self) -> float:
        """How many are stored."""
        return self.rows * self.columns * (1 if self.density is None else self.density)

    @property
    def narrow(self) -> NarrowKernel | None:
        """The backend's narrow kernel, if it takes this matrix."""
        kernel = self.speeds.narrow
        along_memory = self.rows if self.column_major else self.columns
        if kernel is None or self.density is not None or along_memory < kernel.columns:
            return None
        return kernel

    def read(self) -> float:
        """One pass. Values under 4 bytes are widened, which takes as long as reading 4."""
        return self.fetch + self.values * max(self.stored_bytes, 4) / self.speeds.read

    def covariance(self) -> float:
        """Writing out X'X."""
        finish = FINISH_BYTES * self.columns**2 / self.speeds.read
        if self.density is not None and self.speeds.sparse_pairs:
            pairs = self.values * (self.values / self.rows / 2 + SPARSE_OVERHEAD)
            return finish + self.read() + pairs / self.speeds.sparse_pairs
        rate = self.speeds.products[1 if self.stored_bytes == 1 else self.product_bytes]
        if self.fixed_point and self.stored_bytes > 1:
            rate = self.speeds.fixed_point or rate
        return finish + self._replace(density=None).read() + self.rows * self.columns**2 / 2 / rate

    def product(self, width: int) -> float:
        """X'(XV) for `width` vectors, as one step of an iteration."""
        if self.narrow and width <= self.narrow.vectors:
            widened = self.values * max(self.stored_bytes, self.product_bytes)
            # 8-bit data is not given the benefit of the cache. Its X'X may be three times as quick
            # as modelled, if its values are small, and Lanczos should not be tried in its place.
            is_cached = self.columns <= self.narrow.cached and self.stored_bytes > 1
            reads = 2 if self.column_major and not is_cached else 1
            return self.speeds.latency + self.fetch + reads * widened / self.narrow.read
        if self.density is None:
            # A vector register costs the same, however few of its lanes are in use.
            lanes = max(width, REGISTER_BYTES // self.product_bytes)
            arithmetic = 2 * self.values * lanes / self.speeds.thin_products[self.product_bytes]
        else:
            arithmetic = 2 * self.values * width / self.speeds.sparse_products
        if self.is_written_out and self.speeds.matmul_read:
            reading = 2 * self.values * self.stored_bytes / self.speeds.matmul_read
            return self.speeds.latency + max(reading, arithmetic)
        return self.speeds.latency + self.read() + arithmetic
