"""Figures at the edges: other scripts, print resolution, and systems with no fork."""

import io
import subprocess
import warnings

import pytest
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from PIL import Image
from support import program

from logitflow import limits
from logitflow.presentation.figures import drawing, fonts, forest, style
from logitflow.presentation.report.page import _embedded
from logitflow.results.registry import Drawing


@pytest.mark.parametrize(("language", "label"), [("zh-cn", "年龄"), ("hi", "शिक्षा")])
def test_an_installed_font_is_found_for_a_label(language, label, monkeypatch):
    if not subprocess.check_output([program("fc-list"), f":lang={language}"]):
        program(f"a font for {language}")
    # As when the font was installed after matplotlib listed them.
    own = [font for font in fontManager.ttflist if "mpl-data" in font.fname]
    monkeypatch.setattr(fontManager, "ttflist", own)
    fonts._installed.cache_clear()
    figure, (axes,) = style.panels(1, 1, 2)
    axes.set_title(label)
    style.name_rows(axes, ["a", label])
    with pytest.warns(UserWarning, match="missing from font"):
        figure.savefig(io.BytesIO())
    fonts.cover_text(figure)
    with warnings.catch_warnings(action="error"):
        figure.savefig(io.BytesIO())


def test_a_tall_figure_at_the_finest_resolution_reaches_the_report(tmp_path, monkeypatch):
    monkeypatch.setattr(forest, "coefficients", lambda _: Figure((style.WIDTH, 20)))
    results, path = type("Results", (), {"language": None}), tmp_path / "tall.png"
    drawing.draw_all(results, {Drawing("coefficients"): {"png": path}}, limits.DPI)
    with Image.open(path) as image:
        assert image.width == pytest.approx(style.WIDTH * image.info["dpi"][0], abs=1)
        assert 0.99 * limits.FIGURE_PIXELS < image.width * image.height < Image.MAX_IMAGE_PIXELS
    assert _embedded(str(path))["width"] == 728


def test_workers_that_are_not_forked_draw_the_same_bytes(default_study, tmp_path, monkeypatch):
    monkeypatch.setattr(drawing, "_START_METHOD", "spawn")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    results = default_study.presented()
    files = {Drawing(name): {"png": tmp_path / f"{name}.png"} for name in ("link", "roc")}
    drawing.draw_all(results, files, results.study["figures"]["dpi"])
    for name in ("link.png", "roc.png"):
        assert (tmp_path / name).read_bytes() == default_study.files(f"figures/{name}")[name]
