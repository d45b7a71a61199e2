"""Whether two sets of genotypes count the same alleles.

PLINK may choose the counted allele anew for each fileset, which turns a count x into 2 - x.
"""

from collections.abc import Hashable, Sequence

UNKNOWN = ("0", ".")  # an allele that no sample of the fileset has


def require_same_alleles(
    found: Sequence[str], expected: Sequence[str], names: Sequence[Hashable], where: str
) -> None:
    """Each is such as "A/G", with the counted allele first. `where` says whose are expected."""
    if not found or not expected or found == expected:
        return
    pairs = zip(found, expected, names, strict=True)
    conflicts = [(ours, theirs, name) for ours, theirs, name in pairs if _conflict(ours, theirs)]
    if conflicts:
        ours, theirs, name = conflicts[0]
        raise ValueError(
            f"{len(conflicts):,} variant(s) have other alleles than in {where}, or another order: "
            f"{name!r} has {ours}, not {theirs}. Count the same alleles, as with plink2 "
            "--alt1-allele force FIRST.bim 5 2 --make-bed."
        )


def _conflict(first: str, second: str) -> bool:
    if first == second:
        return False
    alleles = zip(first.split("/"), second.split("/"), strict=False)
    return any(a != b and a not in UNKNOWN and b not in UNKNOWN for a, b in alleles)
