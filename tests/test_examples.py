import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib import pyplot
from PIL import Image

from .contract import gaussian

pyplot.switch_backend("Agg")
EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    """Run an example, draw its figure, and return the decimal numbers that it printed."""

    def run(name, *arguments):
        drawn = []
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        monkeypatch.setattr(pyplot, "show", lambda: drawn.append(pyplot.gcf().canvas.draw()))
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        assert drawn
        return [float(number) for number in re.findall(r"\d+\.\d+", capsys.readouterr().out)]

    yield run
    pyplot.close("all")


def faces(count):
    """A head, two eyes and a mouth, each a blob whose place and strength vary."""
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:62, :47]
    images = np.full((count, 62, 47), 0.2)
    for blob in (31, 23, 22, 0.7), (23, 14, 4, -0.4), (23, 32, 4, -0.4), (45, 23, 6, -0.3):
        row, column, size, shade = rng.normal(blob, [2, 2, 0.5, 0.05], (count, 4)).T[
            ..., None, None
        ]
        images += shade * np.exp(-((y - row) ** 2 + (x - column) ** 2) / size**2)
    return (255 * images.clip(0, 1)).astype("u1")


def test_cloud_and_iris(run):
    cloud, iris = run("cloud_and_iris")
    assert cloud == pytest.approx(100 * np.linalg.eigvalsh([[3, 1.2], [1.2, 1]])[1] / 4, abs=3)
    assert iris == 97.8


def test_digits(run):
    assert run("digits")[0] >= 0.975


def test_eigenfaces(run, tmp_path, monkeypatch):
    images = faces(240)
    for index, image in enumerate(images):
        Image.fromarray(image).save(tmp_path / f"{index:03}.png")
    (kept,) = run("eigenfaces", tmp_path)
    assert kept > 99
    lfw = SimpleNamespace(images=images / np.float32(255))
    monkeypatch.setattr("sklearn.datasets.fetch_lfw_people", lambda: lfw)
    assert run("eigenfaces") == [kept]
    with pytest.raises(SystemExit, match="Found 0 images"):
        run("eigenfaces", tmp_path / "elsewhere")


def test_denoise(run):
    before, after = run("denoise")
    assert before == pytest.approx(16, abs=0.5) and after < before / 2


def test_embeddings(run, tmp_path):
    np.save(tmp_path / "vectors.npy", gaussian(500, [1] * 15 + [1e-6] * 33) + 0.5)
    four, eight, sixteen, half, *centred = run("embeddings", tmp_path / "vectors.npy")
    assert four < eight < sixteen == half == 10
    assert centred[-1] < 9  # centring changes the angles, however many components are kept
