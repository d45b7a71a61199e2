"""Amounts of memory as users write them."""

import re

SIZE = re.compile(r"(?P<number>\d+\.?\d*) *(?:(?P<prefix>[KMGT])(?P<binary>I?))?B?")
POWERS = {None: 0, "K": 1, "M": 2, "G": 3, "T": 4}


def parse_bytes(text: str) -> int | None:
    """The bytes in text such as '2GB' or '512 MiB'. None unless it is a size of a byte or more."""
    size = SIZE.fullmatch(text.strip().upper())
    if size is None:
        return None
    base = 1024 if size["binary"] else 1000
    count = int(float(size["number"]) * base ** POWERS[size["prefix"]])
    return count if count > 0 else None
