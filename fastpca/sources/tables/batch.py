"""Rows in memory, with what identifies them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..._utils.extras import require
from ...blocks import Array, Block, Sparse, joined
from ..memory import InMemory

if TYPE_CHECKING:
    import pyarrow as pa


class Batch(InMemory):
    """Some rows of a `Dataset`, in memory. `transform` takes it, as does all that takes an X.

    Attributes
    ----------
    values : ndarray or CSR matrix
        With NaN for missing cells.
    path : Path
        The file that holds the rows.
    numbers : ndarray of int
        Each row's place in that file, from 1, as a spreadsheet shows it.
    identifiers : dict
        Row names, labels and the like: an Arrow array for each such column, by its name.

    Examples
    --------
    >>> from pathlib import Path
    >>> from fastpca import open_data
    >>> _ = Path("x.csv").write_text("name,a,b\\nAda,1.5,2.5\\nBo,3.5,0.5\\n")
    >>> batch = next(open_data("x.csv").batches())
    >>> batch.numbers.tolist(), batch.identifiers["name"].to_pylist()
    ([2, 3], ['Ada', 'Bo'])
    """

    def __init__(
        self,
        block: Block,
        path: Path,
        numbers: np.ndarray,
        identifiers: "dict[str, pa.Array]",
        alleles: Sequence[str] = (),
    ) -> None:
        super().__init__(block)
        self.path = path
        self.numbers = numbers
        self.identifiers = identifiers
        self.alleles = alleles

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def values(self) -> Array | Sparse:
        return self.block.values

    def take(self, rows: slice | np.ndarray) -> "Batch":
        """Some of the rows.

        Parameters
        ----------
        rows : slice or array of int
            Positions in this batch, from 0. There must be at least one.

        Returns
        -------
        batch : Batch

        Examples
        --------
        >>> import numpy as np
        >>> from fastpca import open_data
        >>> np.save("x.npy", np.eye(3))
        >>> next(open_data("x.npy").batches()).take(slice(1, 2)).values
        array([[0., 1., 0.]])
        """
        positions = np.arange(len(self))[rows]
        start = self.block.start + int(positions[0])
        return Batch(
            block=replace(
                self.block,
                values=self.values[rows],
                remainders=self.block.remainders_of(rows),
                start=start,
            ),
            path=self.path,
            numbers=self.numbers[rows],
            identifiers={name: cells.take(positions) for name, cells in self.identifiers.items()},
            alleles=self.alleles,
        )

    @staticmethod
    def join(batches: "Sequence[Batch]") -> "Batch":
        """One batch of the rows of several.

        Parameters
        ----------
        batches : sequence of Batch
            Of one dataset.

        Returns
        -------
        batch : Batch
            Its `path` is that of the first.

        Examples
        --------
        >>> import numpy as np
        >>> from fastpca import Batch, open_data
        >>> np.save("x.npy", np.eye(3))
        >>> Batch.join(list(open_data(["x.npy", "x.npy"]).batches())).numbers
        array([1, 2, 3, 1, 2, 3])
        """
        identifiers = {}
        for name in batches[0].identifiers:
            pieces = [batch.identifiers[name] for batch in batches]
            identifiers[name] = require("pyarrow", "io").concat_arrays(pieces)
        return Batch(
            block=joined([batch.block for batch in batches]),
            path=batches[0].path,
            numbers=np.concatenate([batch.numbers for batch in batches]),
            identifiers=identifiers,
            alleles=batches[0].alleles,
        )
