"""What `help`, `dir` and a type checker see, and the examples in the docstrings."""

import doctest
import inspect
import pydoc
import subprocess
import sys
from importlib.metadata import version
from typing import get_args

import pytest
from matplotlib import pyplot

import fastpca
from fastpca import integrations
from fastpca._utils.choices import BackendName, SolverName
from fastpca.backends import NAMES
from fastpca.solvers import SOLVERS

pyplot.switch_backend("Agg")


def public_objects():
    found = {"fastpca": fastpca}
    bridges = [getattr(integrations, name) for name in integrations.__all__]
    for module in fastpca, fastpca.analysis, fastpca.plot, *bridges:
        for name in module.__all__:
            if not inspect.ismodule(value := getattr(module, name)):
                found[f"{module.__name__}.{name}"] = value
    for estimator in *fastpca.BasePCA.__mro__, fastpca.IncrementalPCA:
        for name, method in vars(estimator).items():
            if inspect.isfunction(method) and not name.startswith("_"):
                found[f"{estimator.__name__}.{name}"] = method
    del found["IncrementalPCA.fit_covariance"]  # it only raises
    return {name: value for name, value in found.items() if not name.endswith("_request")}


PUBLIC = public_objects()


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    pyplot.close("all")
    assert attempted and not failed


@pytest.mark.parametrize("name", [name for name in PUBLIC if inspect.isfunction(PUBLIC[name])])
def test_docstring_names_every_parameter(name):
    text = inspect.getdoc(PUBLIC[name]).partition("Parameters\n")[2].partition("Examples\n")[0]
    listed = " ".join(line.partition(" :")[0] for line in text.splitlines() if line[:1].strip())
    parameters = set(inspect.signature(PUBLIC[name]).parameters) - {"self"}
    assert parameters <= set(listed.replace(",", " ").replace("*", "").split())


def test_dir_and_help_show_the_public_names():
    assert set(dir(fastpca)) == {*fastpca.__all__, "__version__"}
    text = pydoc.plain(pydoc.render_doc(fastpca))
    for expected in "class PCA(", "class IncrementalPCA(", "open_data(", "load(":
        assert expected in text
    assert "TYPE_CHECKING" not in text and "lazy_names" not in text


def test_help_needs_no_extra():
    absent = "matplotlib", "pyarrow", "pandas", "h5py", "zarr", "dask"
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); import fastpca; help(fastpca)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "class PCA(" in done.stdout, done.stderr


def test_version_is_the_installed_one():
    assert fastpca.__version__ == version("fastpca")


def test_the_literals_list_every_solver_and_backend():
    assert get_args(SolverName) == ("auto", *SOLVERS)
    assert get_args(BackendName) == ("auto", *NAMES)


def test_a_type_checker_catches_misspellings(tmp_path):
    pytest.importorskip("mypy")
    lines = [
        "from fastpca import PCA, IncrementalPCA, analysis, load, open_data",
        "PCA(0.9, svd_solver='randomized').fit(open_data('x.npy')).components_.shape",
        "PCA(svd_solver='randomised')",
        "from fastpca import IncrementalPca",
        "IncrementalPCA(missing='drop')",
    ]
    (program := tmp_path / "program.py").write_text("\n".join(lines))
    done = subprocess.run([sys.executable, "-m", "mypy", program], capture_output=True, text=True)
    flagged = [line.split(":")[1] for line in done.stdout.splitlines() if ": error:" in line]
    assert flagged == ["3", "4", "5"], done.stdout
