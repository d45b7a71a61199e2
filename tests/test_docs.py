"""The code in the docs runs, and their links lead somewhere."""

import re
import shlex
from importlib.util import find_spec
from pathlib import Path

import pytest

from fastpca.cli import main

from .conftest import HAS_GPU

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
HEAVY = ("torch", "faiss")  # CI installs them, but the `test` extra does not


def blocks(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "python" in dict(blocks(page))], ids=lambda page: page.name
)
def test_code(page, tmp_path, monkeypatch):
    if page.name == "gpu.md" and not HAS_GPU:
        pytest.skip("no GPU")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for language, code in blocks(page):
        imported = re.findall(r"^import (\w+)", code, re.M)
        if any(name in HEAVY and not find_spec(name) for name in imported):
            continue
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        for command in re.findall(r"^fastpca (.*)", code, re.M) if language == "sh" else ():
            assert main(shlex.split(command, comments=True)) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]
