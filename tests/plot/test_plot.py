import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from matplotlib import font_manager, pyplot
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits, load_iris

from fastpca import PCA, analysis, plot

pyplot.switch_backend("Agg")
IRIS, SPECIES = load_iris(return_X_y=True)
DIGITS = load_digits().data


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def pca():
    return PCA(3).fit(IRIS)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def arrows(ax):
    """Tips by name: each arrow is followed by its name."""
    return {
        name.get_text(): arrow.xy for arrow, name in zip(ax.texts[::2], ax.texts[1::2], strict=True)
    }


def test_scree(pca):
    ax = pyplot.subplot()
    assert plot.scree(pca, ax) is ax
    assert_allclose([bar.get_height() for bar in ax.patches], pca.explained_variance_ratio_)
    assert_allclose(ax.lines[0].get_ydata(), pca.explained_variance_ratio_.cumsum())
    many = PCA().fit(DIGITS)
    assert_allclose(
        plot.scree(many).patches[0].get_data().values, many.explained_variance_ratio_, 1e-6
    )


def test_small_shares_fill_the_scree_plot():
    pca = PCA(2).fit(np.random.default_rng(0).normal(size=(300, 200)))
    ax = plot.scree(pca)
    assert 1 < ax.get_ylim()[1] / pca.explained_variance_ratio_.sum() < 1.1
    assert [label.get_text() for label in ax.get_yticklabels()[:2]] == ["0%", "0.5%"]


def test_scores(backend):
    pca = PCA(3, whiten=True, backend=backend).fit(IRIS)
    ax = plot.scores(pca, sp.csr_array(IRIS), SPECIES, (2, 0))
    assert_allclose(ax.collections[0].get_offsets(), pca.transform(IRIS)[:, [2, 0]], atol=1e-9)
    assert (ax.get_xlabel(), ax.get_ylabel(), legend(ax)) == (
        "PC3 (1.7%)",
        "PC1 (92.5%)",
        list("012"),
    )
    keys = np.array([handle.get_color() for handle in ax.get_legend().legend_handles])
    assert_allclose(ax.collections[0].get_facecolors()[:, :3], keys[SPECIES])
    assert plot.scores(pca, IRIS, components=(0, 1, 2)).get_zlabel() == "PC3 (1.7%)"


def test_axes_are_named_after_the_components_that_were_picked():
    pca = PCA(3).fit(IRIS)
    pca.components_ = pca.components_[[2, 0]]
    pca.explained_variance_ = pca.explained_variance_[[2, 0]]
    assert plot.scores(pca, IRIS).get_ylabel() == "PC2 (92.5%)"


def test_kinds_of_label(pca):
    measured = np.where(SPECIES, IRIS[:, 0], np.nan)
    _, bar = plot.scores(pca, IRIS, measured).figure.axes
    assert bar.get_ylim() == (np.nanmin(measured), np.nanmax(measured))
    assert legend(plot.scores(pca, IRIS, [f"n{i}" for i in range(150)]))[-1] == "131 others"
    assert legend(plot.scores(pca, IRIS, pd.Series(["a", None, 1] * 50))) == ["1", "None", "a"]


def test_arrows(pca):
    tips = arrows(plot.correlation_circle(pca, (0, 2)))
    assert_allclose([tips[f"x{i}"] for i in range(4)], analysis.correlations(pca)[:, [0, 2]])
    tips = arrows(plot.biplot(pca, IRIS, SPECIES))
    stretch = [tips[f"x{i}"] for i in range(4)] / analysis.loadings(pca)[:, :2]
    assert_allclose(stretch, abs(stretch[0, 0]))
    assert set(arrows(plot.biplot(pca, IRIS, max_arrows=1))) == {"x2"}


def test_names_stay_literal():
    names = ["_id", r"$\nonsense$", "US$ to CA$", "a^b"]
    x = pd.DataFrame(IRIS, columns=names)
    ax = plot.biplot(PCA(2).fit(x), x, np.array(names)[SPECIES])
    ax.figure.canvas.draw()
    assert set(arrows(ax)) == set(names) and legend(ax) == sorted(names[:3])


@pytest.mark.filterwarnings("error:Glyph")
def test_missing_characters_come_from_another_font(pca):
    """The script g is in the STIX fonts that matplotlib ships, and not in its default one."""
    fonts = [font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name]
    chinese = any(font_manager.get_font(font.fname).get_char_index(ord("食")) for font in fonts)
    ax = plot.scores(pca, IRIS, ["\N{SCRIPT SMALL G}", "食品" if chinese else "food"] * 75)
    ax.figure.canvas.draw()
    assert len(ax.get_legend().get_texts()[0].get_fontfamily()) > 1


def test_t2_spe(pca):
    ax, limits = plot.t2_spe(pca, IRIS, alpha=0.1), analysis.control_limits(pca, IRIS, 0.1)
    expected = np.c_[analysis.hotelling_t2(pca, IRIS), analysis.spe(pca, IRIS)]
    assert_allclose(ax.collections[0].get_offsets(), expected)
    assert (ax.lines[0].get_xdata()[0], ax.lines[1].get_ydata()[0]) == limits
    assert ax.get_ylabel() == "SPE (0.5% of variance)"
    assert plot.t2_spe(pca, IRIS[:1], limits=analysis.Limits(3, 4)).lines[1].get_ydata()[0] == 4


def test_a_million_points_keep_their_outlier():
    x = np.random.default_rng(0).standard_normal((1_000_000, 3), "f4") * np.float32([3, 2, 1])
    x[0], labels = (40, 40, 0), np.arange(len(x)) == 0
    pca = PCA().fit(x)
    ax = plot.scores(pca, x, labels)
    image = ax.images[0].get_array()
    assert not ax.collections and image[..., 3].max() == pytest.approx(1)
    assert_allclose(image[-1, -1, :3], ax.get_legend().legend_handles[1].get_color())
    assert image[-1, -1, 3] > 0.3 and not image[-1, 0, 3]
    shown = plot.scores(pca, x, components=(0, 1, 2)).collections[0].get_offsets()
    assert 19_000 < len(shown) < 22_000 and shown.max() > 39


@pytest.mark.parametrize("form", [np.asarray, sp.coo_matrix, lambda x: iter([x[:2], x[2:]])])
def test_images(form, backend):
    pca = PCA(8, scale=True, backend=backend).fit(DIGITS)
    panels, axis = plot.components(pca, (8, 8)), pca.components_[7]
    assert sum(len(panel.images) for panel in panels.flat) == 8
    assert_allclose(panels[1, 1].images[0].get_array().ravel(), 0.5 + axis / abs(axis).max() / 2)
    top, bottom = plot.reconstructions(pca, form(DIGITS), (8, 8), 3)[:, 2]
    assert_allclose(top.images[0].get_array().ravel(), DIGITS[2] / 16)
    assert_allclose(
        bottom.images[0].get_array().ravel(), pca.denoise(DIGITS)[2].clip(0, 16) / 16, atol=1e-9
    )


def test_reconstructions_read_only_the_first_batches(pca):
    batches = iter([np.tile(IRIS, (2000, 1))] * 100)
    plot.reconstructions(pca, batches, (2, 2), 3)
    assert len(list(batches)) > 60


def test_bad_input(pca):
    for call, message in [
        (lambda: plot.scores(pca, IRIS, SPECIES[1:]), "each of 150 rows"),
        (lambda: plot.scores(pca, IRIS, components=(0, 3)), "has 3 component"),
        (lambda: plot.biplot(pca, IRIS, components=(0, 1, 2)), "2 indices"),
        (lambda: plot.scores(pca, IRIS, None, (0, 1, 2), pyplot.figure().gca()), "projection='3d'"),
        (lambda: plot.components(pca, (3, 3)), "a row has 4"),
        (lambda: plot.components(pca, 4), "height, width"),
        (lambda: plot.components(pca, (2, 2), ax=pyplot.figure().gca()), "ax holds 1"),
        (lambda: plot.reconstructions(pca, IRIS, (2, 2), 0), "count"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_importing_needs_no_matplotlib():
    code = "import sys, fastpca.plot; help(fastpca); assert 'matplotlib' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_missing_matplotlib_names_the_extra(pca, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    for call in [
        lambda: plot.scree(pca),
        lambda: plot.scores(pca, IRIS),
        lambda: plot.biplot(pca, IRIS),
        lambda: plot.correlation_circle(pca),
        lambda: plot.t2_spe(pca, IRIS),
        lambda: plot.components(pca, (2, 2)),
        lambda: plot.reconstructions(pca, IRIS, (2, 2)),
    ]:
        with pytest.raises(ImportError, match=r"pip install '.\[cli\]'"):
            call()
