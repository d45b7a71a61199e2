"""Integer arithmetic of block sizes."""


def ceil_div(size: int, unit: int) -> int:
    """How many units it takes to cover a size."""
    return -(-size // unit)


def round_up(size: int, multiple: int) -> int:
    """The first multiple that is not below a size."""
    return ceil_div(size, multiple) * multiple
