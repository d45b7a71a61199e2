"""PLINK's binary filesets: genotypes in a .bed, its variants in a .bim and its samples in a .fam.

A value is the count of the allele in the .bim's fifth column, or NaN for a missing call.
"""

from contextlib import nullcontext
from pathlib import Path

import numpy as np

from ..._utils.extras import require
from ...backends.host import host_threads
from ..errors import Unreadable
from ..tables import reasons
from .stored import Stored

PEDIGREE = ("FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE")  # of a .fam, as a .raw heads them
SAMPLE_ID = "IID"
FIELDS = 6  # in each line of a .fam or a .bim
MAGIC = b"\x6c\x1b"
VARIANT_MAJOR = b"\x01"
HEADER_BYTES = len(MAGIC + VARIANT_MAJOR)
CALLS_IN_BYTE = 4
CALL_BITS = 2
CALLS_PER_SECOND = 1e9  # that bed-reader decodes
CHECKED_VARIANTS = 1000  # whose last byte shows whether the .fam has too few or too many samples
TELLING_CALLS = 20  # that are not 0 bits in one sample, while all are in another that is no sample
NOT_AUTOSOMES = {"X", "Y", "M", "MT"}
HUMAN_CODES = {"23", "24", "26"}  # for those, unless there are more chromosomes than people have
LAST_HUMAN_CODE = 26


class Genotypes:
    """A .bed as an array, with a row for each sample."""

    by_columns = True
    dtype = np.dtype(np.float32)

    def __init__(self, path: Path, samples: int, variants: int) -> None:
        self.shape = (samples, variants)
        bed_reader = require("bed_reader", "plink")
        self.bed = bed_reader.open_bed(path, samples, variants, num_threads=host_threads())

    def __getitem__(self, cells: slice | tuple[slice, slice]) -> np.ndarray:
        return self.bed.read(cells if isinstance(cells, tuple) else (cells, None), self.dtype)


def bed(path: Path, key: str | None) -> Stored:
    _require_variant_major(path)
    fam, bim = companions(path)
    pedigree = dict(zip(PEDIGREE, _read_columns(fam, path), strict=True))
    chromosomes, variants, _, _, counted, other = _read_columns(bim, path)
    samples = len(pedigree[SAMPLE_ID])
    _require_size(path, samples, len(variants))
    _require_padding(path, samples, len(variants))

    genotypes = Genotypes(path, samples, len(variants))
    stored = Stored(lambda: nullcontext(genotypes), path, watched=[path, fam, bim])
    stored.names = variants
    stored.alleles = list(map("/".join, zip(counted, other, strict=True)))
    stored.identifiers = lambda: pedigree
    stored.name_column = SAMPLE_ID
    stored.set_aside = dict.fromkeys(PEDIGREE, reasons.PEDIGREE)
    stored.description = "PLINK, counts of the first allele"
    stored.stated_reasons = dict.fromkeys(_off_autosomes(chromosomes), reasons.NOT_AUTOSOMAL)
    stored.fetch_seconds = samples * len(variants) / CALLS_PER_SECOND
    return stored


def companions(path: Path) -> tuple[Path, Path]:
    """The .fam and the .bim of a .bed."""
    return path.with_suffix(".fam"), path.with_suffix(".bim")


def _require_variant_major(path: Path) -> None:
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
    if not header.startswith(MAGIC):
        raise Unreadable(f"{path} does not start as a PLINK .bed of genotypes does.")
    if header != MAGIC + VARIANT_MAJOR:
        raise Unreadable(f"{path} is not in variant-major order. Rewrite it with plink --make-bed.")


def _read_columns(path: Path, bed_path: Path) -> list[list[str]]:
    if not path.is_file():
        raise Unreadable(f"{bed_path} needs {path.name} beside it.")
    text = path.read_text("utf-8-sig", "replace")
    counts = list(map(len, map(str.split, text.splitlines())))
    if odd := set(counts) - {0, FIELDS}:
        index = min(map(counts.index, odd))
        raise Unreadable(f"{path}: Line {index + 1} has {counts[index]} fields, not {FIELDS}.")
    fields = text.split()
    if not fields:
        raise Unreadable(f"{path} is empty.")
    return [fields[first::FIELDS] for first in range(FIELDS)]


def _variant_bytes(samples: int) -> int:
    return -(-samples // CALLS_IN_BYTE)


def _require_size(path: Path, samples: int, variants: int) -> None:
    size = path.stat().st_size - HEADER_BYTES
    needed = variants * _variant_bytes(samples)
    if size == needed:
        return
    fam, bim = companions(path)
    causes = []
    if size and size % _variant_bytes(samples) == 0:
        causes.append(f"{bim.name} should list {size // _variant_bytes(samples):,} variants")
    if size and size % variants == 0:
        most = size // variants * CALLS_IN_BYTE
        causes.append(f"{fam.name} should list {most - CALLS_IN_BYTE + 1:,} to {most:,} samples")
    causes.append(f"{path.name} is {'truncated' if size < needed else 'from another fileset'}")
    raise Unreadable(
        f"{path} has {size:,} bytes of genotypes, but the {samples:,} samples in {fam.name} and "
        f"the {variants:,} variants in {bim.name} need {needed:,}: {', or '.join(causes)}."
    )


def _require_padding(path: Path, samples: int, variants: int) -> None:
    """A few samples more or fewer change no size, but show in each variant's last byte."""
    step = _variant_bytes(samples)
    with path.open("rb") as file:
        ends: list[int] = []
        for variant in range(1, min(variants, CHECKED_VARIANTS) + 1):
            file.seek(HEADER_BYTES + variant * step - 1)
            ends += file.read(1)
    shifts = CALL_BITS * np.arange(CALLS_IN_BYTE)
    calls = (np.array(ends)[:, None] >> shifts) % (1 << CALL_BITS)
    listed = samples - (step - 1) * CALLS_IN_BYTE
    found = f"the {samples:,} that {companions(path)[0].name} lists"
    padding = calls[:, listed:]
    if (padding != padding[0]).any():
        raise Unreadable(f"{path} has genotypes for more samples than {found}.")
    if not calls[:, listed - 1].any() and np.count_nonzero(calls[:, 0]) >= TELLING_CALLS:
        raise Unreadable(f"{path} has genotypes for fewer samples than {found}.")


def _off_autosomes(chromosomes: list[str]) -> list[int]:
    """The variants that plink2 leaves out of a PCA, where they would mostly show the sex."""
    codes = {name: name.upper().removeprefix("CHR") for name in set(chromosomes)}
    is_human = all(int(code) <= LAST_HUMAN_CODE for code in codes.values() if code.isdecimal())
    left_out = NOT_AUTOSOMES | HUMAN_CODES if is_human else NOT_AUTOSOMES
    return [at for at, name in enumerate(chromosomes) if codes[name] in left_out]
