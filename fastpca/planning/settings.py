"""The parameters of a fit, checked once."""

from dataclasses import dataclass, fields
from numbers import Integral

import numpy as np

from .._utils.choices import Auto, BackendName, CountRule, Missing, Normalizer, SolverName
from .._utils.seeds import Seed, generator
from .._utils.sizes import parse_bytes
from ..backends import Backend, get_backend
from ..backends.host import host_threads
from ..moments import Divisors, Scaling
from .parameters import DIVISORS, check

INTEGERS = (int, Integral)  # the first is far quicker to test for


@dataclass(kw_only=True)
class Settings:
    """`PCA` describes them."""

    n_components: float | CountRule | None = None
    whiten: bool = False
    center: bool = True
    scale: Scaling = False
    ddof: float = 1
    missing: Missing = "raise"
    svd_solver: SolverName = "auto"
    backend: BackendName = "auto"
    tol: float | None = None
    max_iter: int | None = None
    random_state: Seed = None
    n_threads: int | None = None
    memory_limit: int | str | None = None
    progress: bool | Auto = "auto"
    copy: bool = True
    iterated_power: int | Auto = "auto"
    n_oversamples: int = 10
    power_iteration_normalizer: Normalizer = "auto"

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            is_default = value is getattr(Settings, name)
            if not is_default:
                check(name, value)
        if self.scale is not False and DIVISORS.accepts(self.scale):
            self.scale = Divisors.of(self.scale)
        elif self.scale == "hwe" and not self.center:
            raise ValueError("scale='hwe' needs center=True: allele frequencies are means.")

    @property
    def count(self) -> int | None:
        """`n_components`, if it is a number of them."""
        return int(self.n_components) if isinstance(self.n_components, INTEGERS) else None

    @property
    def fraction(self) -> float | None:
        """`n_components`, if it is a share of the variance."""
        wanted = self.n_components
        if wanted is None or isinstance(wanted, str) or self.count is not None:
            return None
        return float(wanted)

    @property
    def memory_bytes(self) -> int | None:
        if isinstance(self.memory_limit, str):
            return parse_bytes(self.memory_limit)
        return None if self.memory_limit is None else int(self.memory_limit)

    def most_components(self, rows: int | None, columns: int) -> int:
        """How many components to solve for, before a fraction or a rule keeps fewer."""
        most = min(rows or columns, columns)
        if self.n_components == "mle" and most < columns:
            raise ValueError("n_components='mle' is only supported if n_samples >= n_features")
        count = self.count
        if count is None:
            return most
        if count > most:
            raise ValueError(
                f"n_components={count} must be between 0 and min(n_samples, n_features)={most}"
            )
        return count

    def rng(self) -> np.random.Generator:
        return generator(self.random_state)

    def open(self, backend: str, distributed: bool = False) -> Backend:
        """The backend. Dask already runs a task on each core, so there it takes one thread."""
        n_threads = self.n_threads or (1 if distributed else host_threads())
        return get_backend(backend, n_threads, self.memory_bytes)


PARAMETERS = tuple(field.name for field in fields(Settings))
