"""The commands, their files, and their errors."""

import csv
import errno
import json
import re
import subprocess
import sys
import tracemalloc
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import python_calamine
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA

from fastpca import __version__, load
from fastpca.cli import main

IRIS = load_iris()
X, NAMES = IRIS.data, ["sepal length", "sepal width", "petal length", "petal width"]
FRAME = pd.DataFrame(X, [f"flower {i}" for i in range(150)], NAMES).rename_axis("name")
FRAME["species"] = IRIS.target_names[IRIS.target]
REFERENCE = PCA(2).fit(X)
SCORES = REFERENCE.transform(X)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("iris.csv")


def read(path):
    if path.endswith(".xlsx"):
        book = python_calamine.load_workbook(path)
        heading, *rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
        return pd.DataFrame(rows, columns=heading)
    if path.endswith(".parquet"):
        return pd.read_parquet(path)
    return pd.read_csv(path, sep="\t" if path.endswith(".tsv") else ",")


def test_fit_says_what_it_used_and_found(run):
    out = run("fit iris.csv")
    assert "Used 150 rows" in out
    assert "Used 4 columns: 'sepal length', 'sepal width'" in out
    assert "Set aside 'name': row names" in out
    assert "Set aside 'species': text, used as the label" in out
    assert re.search(r"PC2 +0.242671 +5.31% +97.77%", out)


def test_json_holds_the_fitted_attributes(run):
    fitted = json.loads(run("fit iris.csv -k 0.95 --json --solver full --backend numpy"))
    assert (fitted["n_samples"], fitted["feature_names_in"]) == (150, NAMES)
    assert (fitted["fit_report"]["solver"], fitted["fit_report"]["backend"]) == ("full", "numpy")
    for name in ("components", "explained_variance", "singular_values", "mean", "noise_variance"):
        assert_allclose(fitted[name], getattr(REFERENCE, name + "_"))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_outputs_keep_names_and_labels(run, suffix):
    run(f"fit iris.csv -k 2 --scores s.{suffix} --loadings l.{suffix}")
    scores, loadings = read(f"s.{suffix}"), read(f"l.{suffix}")
    assert list(scores) == ["name", "species", "PC1", "PC2"]
    assert list(scores["name"]) == list(FRAME.index)
    assert list(scores["species"]) == list(FRAME["species"])
    assert_allclose(scores[["PC1", "PC2"]], SCORES, atol=1e-10)
    assert list(loadings["variable"]) == NAMES
    expected = REFERENCE.components_.T * REFERENCE.explained_variance_**0.5
    assert_allclose(loadings[["PC1", "PC2"]], expected)


def test_arrays_in_and_out(run):
    np.save("x.npy", np.c_[X, np.arange(150)])
    run("fit x.npy -k 2 --exclude x4 --whiten --scores s.npy --memory-limit 1MB")
    assert_allclose(np.load("s.npy"), PCA(2, whiten=True).fit_transform(X), atol=1e-10)
    sparse.save_npz("x.npz", sparse.csr_array(np.r_[X, [[1, np.nan, 0, 2]]]))
    run("fit x.npz -k 2 --missing drop --scores s.npy")
    assert_allclose(np.load("s.npy"), SCORES, atol=1e-6)


def test_several_files_are_matched_by_name(run):
    FRAME[:70].to_csv("part2.csv")
    FRAME[70:].iloc[:, ::-1].to_csv("part10.csv")
    run("fit part*.csv -k 2 --scores s.csv")
    assert list(read("s.csv")["name"]) == list(FRAME.index)
    assert_allclose(read("s.csv")[["PC1", "PC2"]], SCORES, atol=1e-10)


def test_a_model_matches_columns_by_name(run):
    run("fit iris.csv -k 2 --model m.pca")
    FRAME.iloc[:, ::-1].assign(extra=0.5).rename(columns=str.upper).to_csv("next.csv", sep=";")
    run("transform m.pca next.csv -o s.csv")
    assert_allclose(read("s.csv")[["PC1", "PC2"]], SCORES, atol=1e-10)
    run("reconstruct m.pca next.csv -o r.csv")
    assert list(read("r.csv")) == ["name", "SPECIES", *NAMES]
    assert_allclose(read("r.csv")[NAMES], REFERENCE.inverse_transform(SCORES))
    FRAME.drop(columns="petal width").to_csv("short.csv")
    assert "no column 'petal width'" in run("transform m.pca short.csv -o s.csv", 1)
    assert "is an input" in run("transform m.pca next.csv -o next.csv", 1)


def test_missing_cells(run):
    holes = FRAME[NAMES].copy()
    holes.iloc[[3, 9], 1] = np.nan
    holes.to_csv("holes.csv", index=False, na_rep="?")
    assert "Row 5, column 'sepal width' is missing" in run("fit holes.csv", 1)
    fitted = json.loads(run("fit holes.csv --missing drop --json --scores s.csv"))
    assert (fitted["n_samples"], fitted["dropped_rows"]) == (148, 2)
    assert_allclose(fitted["explained_variance"], PCA().fit(holes.dropna()).explained_variance_)
    assert list(read("s.csv")["row"][:4]) == [2, 3, 4, 6]
    run("fit holes.csv -k 2 --missing mean --scores s.npy --report r.html")
    assert_allclose(np.load("s.npy"), PCA(2).fit_transform(holes.fillna(holes.mean())), atol=1e-9)
    run("fit holes.csv -k 2 --missing em --model m.pca --report r.html")
    run("reconstruct m.pca holes.csv -o r.npy")
    assert_allclose(np.load("r.npy")[[3, 9], 1], X[[3, 9], 1], atol=0.3)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data)


def test_text_stays_text(run):
    names = ["=1+1", "<script>x</script>", "$a_{$", "花瓣宽度"]
    frame = FRAME.rename(columns=dict(zip(NAMES, names, strict=True)), index={"flower 0": "@A1"})
    frame.replace("setosa", "<b>-</b>").to_csv("odd.csv")
    run("fit odd.csv --scores s.csv --loadings l.csv --report r.html --model m.pca")
    with open("l.csv", encoding="utf-8-sig") as file:
        assert [row[0] for row in csv.reader(file)] == ["variable", "'=1+1", *names[1:]]
    assert Path("l.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert read("s.csv")["name"][0] == "'@A1"
    page = Page("r.html")
    assert not {"script", "b"} & set(page.tags)
    assert all(page.texts.count(name) == 2 for name in names)  # in the biplot and the loadings
    run("reconstruct m.pca odd.csv -o r.xlsx")
    assert list(read("r.xlsx"))[2:] == names
    run("reconstruct m.pca odd.csv -o r.csv")
    assert json.loads(run("fit r.csv --json"))["feature_names_in"] == names


@pytest.mark.parametrize("k, figures", [(1, 2), (2, 3)])
def test_the_report_finds_an_outlier_that_its_sample_missed(run, monkeypatch, k, figures):
    monkeypatch.setattr("fastpca.cli.selection.SAMPLE_ROWS", 20)
    frame = FRAME.copy()
    frame.iloc[77, :4] = [5, 3, 1, 4]
    frame.to_csv("odd.csv")
    run(f"fit {Path.cwd()}/odd.csv -k {k} --report r.html")
    assert str(Path.cwd()) not in Path("r.html").read_text("utf-8")
    page = Page("r.html")
    assert page.tags.count("svg") == figures
    assert all(link.startswith(("#", "data:")) for link in page.links)
    after = page.texts[page.texts.index("Worst fitted by the components") :]
    assert next(text for text in after if text.startswith("flower")) == "flower 77"


@pytest.mark.parametrize("rows, flags", [(12, ""), (12, "-k 10"), (45, "")])
def test_the_report_ranks_rows_although_there_are_as_many_components(run, rows, flags):
    values = np.random.default_rng(0).normal(size=(rows, 40))
    values[7] += 3
    pd.DataFrame(values).rename(index="mouse {}".format).add_prefix("gene").to_csv("wide.csv")
    run(f"fit wide.csv --report r.html {flags}")
    texts = Page("r.html").texts
    after = texts[texts.index("Farthest out along the components") :]
    first = after.index("mouse 7")
    reference = PCA(2, whiten=True).fit_transform(values)
    assert not any(text.startswith("mouse") for text in after[:first])
    assert after[first + 1] == f"{(reference[7] ** 2).sum():.4g}"
    assert "Worst fitted by the components" in after
    assert ("mouse 7" in texts[: -len(after)]) == (rows == 12)  # few points are named


def test_the_report_of_spectra_shows_every_band(run):
    nm = np.arange(1100, 1700, 2)
    bands = np.exp(-(((nm - np.array([[1200], [1400], [1600]])) / 60) ** 2))
    amounts = np.random.default_rng(0).normal(0, [30, 5, 1], (20, 3))
    pd.DataFrame(amounts @ bands, columns=nm).to_csv("nir.csv", index=False)
    printed = run("fit nir.csv --header -k 4 --report r.html --loadings l.csv")
    assert "'1106', '1108' and 295 more\n" in printed
    page = Page("r.html")
    assert page.tags.count("svg") == 4
    table = page.texts[page.texts.index("Loading") :]
    assert {"1200", "1400", "1600"} <= set(table)
    assert "-0" not in table
    assert not np.signbit(read("l.csv")["PC4"]).any()


def test_a_share_may_be_a_percentage(run):
    assert json.loads(run("fit iris.csv -k 95% --json"))["n_components"] == 2


@pytest.mark.parametrize("flags", ["-k 1.0", "-k 100%", "-k 0,95", "-k all", "--solver magic"])
def test_bad_usage_names_the_flag(capsys, flags):
    flag, value = flags.split()
    with pytest.raises(SystemExit, match="2"):
        main(["fit", "iris.csv", flag, value])
    assert re.search(f"argument {flag}.*'{value}'", capsys.readouterr().err)


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"fastpca {__version__}\n"


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("absent.csv", "No file matches 'absent.csv'"),
        ("iris.csv -k 9", "n_components=9"),
        ("iris.csv --label kind", "no column 'kind'"),
        ("iris.csv --encoding klingon", "--encoding klingon"),
        ("iris.csv --scores ./iris.csv", "is an input"),
        ("iris.csv --model link", "is an input"),
        ("iris.csv --scores a.csv --loadings a.csv", "two outputs"),
        ("iris.csv --scores a.doc", "must end in"),
        ("iris.csv --scores nowhere/a.csv", "folder is missing"),
    ],
)
def test_user_errors_are_one_message_and_write_nothing(run, arguments, message):
    Path("link").hardlink_to("iris.csv")
    assert message in run(f"fit {arguments}", 1)
    assert sorted(path.name for path in Path().iterdir()) == ["iris.csv", "link"]


@pytest.mark.parametrize(
    "error, status", [(OSError(errno.ENOSPC, "No space left"), 1), (KeyboardInterrupt(), 130)]
)
def test_a_failed_write_leaves_the_old_file(run, monkeypatch, error, status):
    def fail(*arguments):
        raise error

    Path("s.csv").write_text("old")
    monkeypatch.setattr("pyarrow.csv.write_csv", fail)
    run("fit iris.csv --scores s.csv", status)
    assert Path("s.csv").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["iris.csv", "s.csv"]


def test_a_missing_extra_names_the_install_command(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "clevercsv", None)
    assert "pip install '.[cli]'" in run("fit iris.csv", 1)


def test_backends(run):
    lines = run("backends").splitlines()
    assert [line.split()[:2] for line in lines[:2]] == [
        ["numpy", "available"],
        ["numba", "available"],
    ]
    assert re.match(r"cupy +(available|unavailable +\S)", lines[2])


@pytest.mark.parametrize(
    "command, unwanted", [("--help", "numpy"), ("fit iris.csv --report r.html", "sklearn")]
)
def test_a_fresh_process_imports_only_what_it_needs(command, unwanted):
    arguments = [sys.executable, "-X", "importtime", "-m", "fastpca", *command.split()]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "argparse" in done.stderr
    assert unwanted not in done.stderr


def test_a_model_remembers_what_marks_a_missing_cell(run):
    coded = FRAME.copy()
    coded.iloc[3, 1] = -999
    coded.to_csv("coded.csv")
    run("fit coded.csv -k 2 --na=-999 --missing mean --model m --scores fitted.csv")
    run("transform m coded.csv -o applied.csv")
    assert Path("applied.csv").read_text() == Path("fitted.csv").read_text()


def test_an_array_keeps_its_missing_code_and_its_choice_of_columns(run):
    coded = (10 * X).round().astype("i1")
    coded[3, 1] = -1
    np.save("x.npy", coded)
    choice = "--columns x3 x1 x0 x2 --na=-1 --missing mean"
    run(f"fit x.npy -k 2 {choice} --model m --scores fitted.npy --loadings l.csv")
    filled = coded.astype(float)
    filled[3, 1] = np.delete(filled[:, 1], 3).mean()
    assert_allclose(np.load("fitted.npy"), PCA(2).fit_transform(filled), atol=1e-9)
    assert list(read("l.csv")["variable"]) == ["x3", "x1", "x0", "x2"]
    run("transform m x.npy -o applied.npy")
    assert_allclose(np.load("applied.npy"), np.load("fitted.npy"))


def test_columns_match_by_position_where_one_side_has_no_names(run, capsys):
    np.save("x.npy", X)
    for fitted, applied in ("x.npy", "iris.csv"), ("iris.csv", "x.npy"):
        run(f"fit {fitted} -k 2 --model m")
        assert main(["transform", "m", applied, "-o", "s.npy"]) == 0
        assert "warning" not in capsys.readouterr().err
        assert_allclose(np.load("s.npy"), SCORES, atol=1e-10)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_identifiers_beside_vectors_reach_the_output(run, suffix):
    frame = pd.DataFrame({"doc": FRAME.index, "file": "a.pdf", "vector": list(X)})
    frame[:70].to_parquet("1.parquet", index=False)
    frame[70:].to_parquet("2.parquet", index=False)
    out = run(f"fit ?.parquet -k 2 --scores s.{suffix} --report r.html")
    assert "Set aside 'doc': row names" in out
    scores = read(f"s.{suffix}")
    assert list(scores) == ["file_", "doc", "file", "PC1", "PC2"]
    assert list(scores["doc"]) == list(FRAME.index)
    assert list(scores["file_"]) == ["1.parquet"] * 70 + ["2.parquet"] * 80
    assert_allclose(scores[["PC1", "PC2"]], SCORES, atol=1e-10)


FULL_DISK = """
import resource
from fastpca import load
from fastpca.cli import main

resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
for suffix in "csv", "xlsx", "parquet", "npy":
    assert main(["fit", "x.npy", "--scores", f"s.{suffix}"]) == 1
assert main(["fit", "few.npy", "--scores", "few.xlsx"]) == 1  # whose rows fit, until it is packed
assert main(["fit", "x.npy", "--model", "m.pca"]) == 1
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the size of files")
def test_a_full_disk_is_one_message():
    np.save("x.npy", np.random.default_rng(0).normal(size=(200, 30)))
    np.save("few.npy", X[:3])
    done = subprocess.run([sys.executable, "-B", "-c", FULL_DISK], capture_output=True, text=True)
    assert done.stderr.splitlines() == [
        f"fastpca: error: {name}: File too large, so it was not written."
        for name in ("s.csv", "s.xlsx", "s.parquet", "s.npy", "few.xlsx", "m.pca")
    ]
    assert sorted(path.name for path in Path().iterdir()) == ["few.npy", "iris.csv", "x.npy"]


def test_writing_keeps_to_the_memory_limit(run):
    x = sparse.random(8000, 500, 0.004, "csr", random_state=0)  # 32 MB once it is dense
    sparse.save_npz("x.npz", x)
    run("fit x.npz -k 2 --backend numpy --model m")
    tracemalloc.start()
    run("reconstruct m x.npz -o r.npy --backend numpy --memory-limit 4MB")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4e6
    assert_allclose(np.load("r.npy"), load("m").denoise(x), atol=1e-12)


def test_a_brief_fit_stays_on_numpy_and_its_model_does_not(run):
    x = np.random.default_rng(0).normal(size=(110_000, 10)) * np.arange(1, 11)
    np.save("x.npy", x)
    fitted = json.loads(run("fit x.npy -k 2 --json --model m"))
    assert fitted["fit_report"]["backend"] == "numpy"
    assert_allclose(fitted["explained_variance"], PCA(2).fit(x).explained_variance_)
    assert load("m").backend == "auto"
