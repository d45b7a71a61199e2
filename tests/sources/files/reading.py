"""All that a dataset holds."""

from fastpca import Batch


def values(data):
    return data.whole().dense().values


def identifiers(data):
    whole = Batch.join(list(data.batches(size=200)))
    return {name: cells.to_pylist() for name, cells in whole.identifiers.items()}
