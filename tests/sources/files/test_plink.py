"""PLINK's .bed and .raw files."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastpca import load, open_data
from fastpca.cli import main

from .reading import identifiers, values

RNG = np.random.default_rng(0)
FREQUENCIES = RNG.uniform(0.1, 0.9, (3, 200))[np.arange(58) % 3]
CALLS = np.where(RNG.random((58, 200)) < 0.03, np.nan, RNG.binomial(2, FREQUENCIES))
CALLS[:, 7] = 0
SAMPLES = [f"i{index}" for index in range(58)]
FAMILIES = [f"f{index // 2}" for index in range(58)]
VARIANTS = [f"rs{index}" for index in range(200)]
CHROMOSOMES = ["1"] * 190 + ["X"] * 10


@pytest.fixture(autouse=True)
def fileset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    properties = {"fid": FAMILIES, "iid": SAMPLES, "sid": VARIANTS, "chromosome": CHROMOSOMES}
    pytest.importorskip("bed_reader").to_bed("x.bed", CALLS, properties)


def edit_lines(path, edit):
    Path(path).write_text("\n".join(edit(Path(path).read_text().splitlines())))


def test_a_bed_has_its_samples_and_variants():
    edit_lines("x.bim", lambda lines: [line.replace("\t", " ") for line in [*lines, "", ""]])
    data = open_data("x.bed", label="FID")
    assert_array_equal(values(data), CALLS[:, :190])
    assert (data.names, data.row_names()) == (VARIANTS[:190], SAMPLES)
    assert (identifiers(data)["FID"], data.label_column) == (FAMILIES, "FID")
    anonymous = open_data("x.bed", exclude=["FID", "IID"])
    assert (anonymous.row_names(), "IID" in identifiers(anonymous)) == (None, False)
    assert data.set_aside["rs195"] == "not on an autosome"
    assert_array_equal(values(open_data("x.bed", columns=["rs195", 3])), CALLS[:, [195, 3]])
    for mask in np.arange(200) < 5, np.arange(190) < 5:
        assert_array_equal(values(open_data("x.bed", columns=mask)), CALLS[:, :5])
    transposed = open_data("x.bed", transpose=True)
    assert_array_equal(values(transposed), CALLS.T)
    assert (transposed.names, transposed.row_names()) == (SAMPLES, VARIANTS)


@pytest.mark.parametrize("last, used", [("chrM", 190), ("26", 190), ("XY", 191), ("29", 200)])
def test_numbered_chromosomes(last, used):
    codes = ["1"] * 190 + ["23"] * 9 + [last]
    edit_lines("x.bim", lambda lines: [c + line[1:] for c, line in zip(codes, lines, strict=True)])
    assert open_data("x.bed").shape == (58, used)


@pytest.mark.parametrize(
    "path, edit, message",
    [
        ("x.bim", lambda lines: lines[1:], "x.bim should list 200 variants"),
        ("x.fam", lambda lines: lines[:50], "x.fam should list 57 to 60 samples"),
        ("x.fam", lambda lines: lines[1:], "more samples than the 57 that x.fam lists"),
        ("x.fam", lambda lines: [*lines, "a b 0 0 0 0"], "fewer samples than the 59 that x.fam"),
        ("x.fam", lambda lines: [*lines[:2], "a b", *lines[3:]], "x.fam: Line 3 has 2 fields"),
        ("x.bim", lambda lines: [], "x.bim is empty"),
    ],
)
def test_a_bed_that_disagrees_with_its_lists(path, edit, message):
    edit_lines(path, edit)
    with pytest.raises(ValueError, match=message):
        open_data("x.bed")


@pytest.mark.parametrize(
    "edit, message",
    [
        (lambda content: content[:-7], "x.bed is truncated"),
        (lambda content: b"chr1\t10\t20\n", "does not start as a PLINK .bed"),
        (lambda content: content[:2] + b"\0" + content[3:], "not in variant-major order"),
    ],
)
def test_a_damaged_bed(edit, message):
    Path("x.bed").write_bytes(edit(Path("x.bed").read_bytes()))
    with pytest.raises(ValueError, match=message):
        open_data("x.bed")


def test_a_bed_needs_its_lists(capsys):
    assert main(["fit", "x.bed", "--model", "x.bim"]) == 1
    assert "x.bim is an input" in capsys.readouterr().err
    data = open_data("x.bed")
    Path("x.fam").unlink()
    with pytest.raises(ValueError, match="has changed, or is gone"):
        data.load()
    with pytest.raises(ValueError, match=r"x\.bed needs x\.fam beside it"):
        open_data("x.bed")


def test_other_filesets_must_count_the_same_alleles(capsys):
    assert main(["fit", "x.bed", "--model", "m", "--loadings", "l.csv"]) == 0
    assert pd.read_csv("l.csv").iloc[9, :2].tolist() == ["rs9", "A1/A2"]
    pca = load("m")
    for suffix in ".bed", ".bim", ".fam":
        shutil.copy(f"x{suffix}", f"y{suffix}")
    edit_lines("y.bim", lambda lines: [*lines[:7], lines[7].replace("A1", "0"), *lines[8:]])
    assert_array_equal(pca.transform(open_data("y.bed")), pca.transform(open_data("x.bed")))

    edit_lines("y.bim", lambda lines: [*lines[:9], "1 rs9 0 0 A2 A1", *lines[10:]])
    message = "'rs9' has A2/A1, not A1/A2"
    some = open_data("y.bed", columns="rs5:rs99")
    for call in (
        lambda: pca.transform(open_data("y.bed")),
        lambda: pca.project(some),
        lambda: open_data(["x.bed", "y.bed"]),
    ):
        with pytest.raises(ValueError, match=message):
            call()
    assert main(["reconstruct", "m", "y.bed", "-o", "r.npy"]) == 1
    assert message in capsys.readouterr().err


def write_raw(separator):
    pedigree = {"FID": FAMILIES, "IID": SAMPLES, "PAT": 0, "MAT": 0, "SEX": [1, 2] * 29}
    calls = pd.DataFrame(CALLS[:, :190], columns=VARIANTS[:190], dtype="Int8").add_suffix("_A")
    table = pd.DataFrame(pedigree).assign(PHENOTYPE=np.linspace(0, 1, 58)).join(calls)
    table.to_csv("x.raw", sep=separator, na_rep="NA", index=False)


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_a_raw_file(separator):
    write_raw(separator)
    data = open_data("x.raw")
    assert_array_equal(values(data), CALLS[:, :190])
    assert list(data.set_aside) == ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
    assert (data.row_names(), data.label_column) == (SAMPLES, None)


def assert_eigenpairs(stem, expected_values, expected_vectors):
    table = pd.read_csv(f"{stem}.eigenvec", sep="\t")
    assert list(table) == ["#FID", "IID", *(f"PC{index + 1}" for index in range(10))]
    assert (list(table["#FID"]), list(table["IID"])) == (FAMILIES, SAMPLES)
    vectors = table.to_numpy()[:, 2:].astype(float)
    signs = np.sign(np.sum(vectors * expected_vectors, axis=0))
    assert_allclose(vectors * signs, expected_vectors, atol=1e-4)
    assert_allclose(np.loadtxt(f"{stem}.eigenval"), expected_values, rtol=2e-5)


@pytest.mark.parametrize("arguments", ["x.bed", "x.bed --whiten --memory-limit 2MB", "x.raw"])
def test_eigenvec(arguments):
    write_raw("\t")
    assert main(f"fit {arguments} --eigenvec out.v1".split()) == 0
    means = np.nanmean(CALLS[:, :190], axis=0)
    with np.errstate(invalid="ignore"):
        z = np.nan_to_num((CALLS[:, :190] - means) / np.sqrt(means * (1 - means / 2)))
    eigenvalues, eigenvectors = np.linalg.eigh(z @ z.T / 190)
    assert_eigenpairs("out.v1", eigenvalues[:-11:-1], eigenvectors[:, :-11:-1])


@pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")
def test_eigenvec_equals_plink2():
    command = "plink2 --bfile x --pca meanimpute --out peer"
    subprocess.run(command.split(), check=True, capture_output=True)
    assert main(["fit", "x.bed", "--eigenvec", "out"]) == 0
    vectors = np.loadtxt("peer.eigenvec", usecols=range(2, 12))
    assert_eigenpairs("out", np.loadtxt("peer.eigenval"), vectors)
