"""A record as a file: a zip of .npy arrays and one JSON header, with no pickle."""

import json
import os
import zipfile
from typing import Any

import numpy as np

from .._utils.atomic import atomic
from .migration import upgraded
from .record import FIELDS, VERSION, Record
from .validation import validate

HEADER = "fastpca.json"


def write_archive(path: str | os.PathLike[str], record: Record) -> None:
    """The record has `parameters`, `names` and `headings` too. A faulty one raises."""
    try:
        validate(record)
    except ValueError as error:
        raise ValueError(f"This model cannot be saved: {error}") from error
    header = dict(record)
    with atomic(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for title in filter(record.__contains__, FIELDS):
            header[title] = {}
            for name, value in record[title].items():
                if isinstance(value, np.ndarray):
                    with archive.open(f"{title}/{name}.npy", "w", force_zip64=True) as file:
                        np.lib.format.write_array(file, value, allow_pickle=False)
                else:
                    header[title][name] = value
        archive.writestr(HEADER, json.dumps(header, default=_as_json))


def _as_json(value: Any) -> Any:
    """A generator that was given as `random_state` is not kept."""
    return value.item() if isinstance(value, np.generic) else None


def read_archive(path: str | os.PathLike[str]) -> Record:
    with open(os.path.expanduser(path), "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                record = json.loads(archive.read(HEADER))
                if record["version"] <= VERSION:
                    _add_arrays(record, archive)
                    record = upgraded(record)
                    validate(record)
                    return record
        except Exception as error:  # zipfile, zlib, json and NumPy each have their own
            raise ValueError(
                f"{path} is damaged, or is not a fastpca model: {type(error).__name__}: {error}"
            ) from error
    raise ValueError(
        f"{path} has format version {record['version']}, and this fastpca reads up to {VERSION}. "
        "Upgrade fastpca."
    )


def _add_arrays(record: Record, archive: zipfile.ZipFile) -> None:
    for member in archive.infolist():
        if member.filename == HEADER:
            continue
        # Stored members keep memory within the file's size.
        if member.compress_type != zipfile.ZIP_STORED:
            raise ValueError(f"{member.filename} is compressed")
        title, name = member.filename.removesuffix(".npy").split("/")
        with archive.open(member) as file:
            record[title][name] = np.lib.format.read_array(file, allow_pickle=False)
            if file.read(1):  # reaching the end is also what checks the CRC
                raise ValueError(f"{member.filename} is too long")
