"""Names that fit in a plot."""

from collections import Counter
from collections.abc import Sequence

MOST_CHARACTERS = 26
HEAD = 6  # characters that stay at the start of a name whose middle is cut
LEAD = 6  # and before the place where it first differs from the others
CUT = "\N{HORIZONTAL ELLIPSIS}"


def shortened(names: Sequence[str]) -> list[str]:
    """Each long name keeps the part that tells it from the others, or else stays whole."""
    distinct = set(names)
    short = {name: _shortened(name, distinct - {name}) for name in distinct}
    uses = Counter(short.values())
    return [short[name] if uses[short[name]] == 1 else name for name in names]


def _shortened(name: str, others: set[str]) -> str:
    if len(name) <= MOST_CHARACTERS:
        return name
    shared = max((_shared_start(name, other) for other in others), default=0)
    if shared >= MOST_CHARACTERS - LEAD:
        name = name[:HEAD] + CUT + name[shared - LEAD :]
    if len(name) <= MOST_CHARACTERS:
        return name
    return name[: MOST_CHARACTERS - 1] + CUT


def _shared_start(first: str, second: str) -> int:
    """How many characters the two have in common at their start."""
    count = 0
    while count < min(len(first), len(second)) and first[count] == second[count]:
        count += 1
    return count
