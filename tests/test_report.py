"""The report, the figures and the manuscript's tables."""

import html
import re
import subprocess
from itertools import combinations
from string import Formatter
from xml.etree import ElementTree

import docx
import numpy as np
import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po
from matplotlib.text import Text
from support import DATA, ROOT, Study, program

from logitflow import catalogue
from logitflow.presentation import vocabulary
from logitflow.presentation.figures.classifier import roc
from logitflow.presentation.figures.drawing import draw
from logitflow.presentation.manuscript.regression_table import regression_table
from logitflow.presentation.report import fit_tables
from logitflow.results.registry import Facts, drawings

AWKWARD = r"<b>$5 & 10%_{x}$ \ #~^</b>"
LONG = "Self-rated health in the twelve months before the first interview"


@pytest.fixture(scope="module")
def awkward_study(tmp_path_factory):
    data = DATA.assign(a=DATA["a"].replace({"Mid": "=1+1", "top": f"z{AWKWARD}", "low": "-- ref"}))
    study = Study(tmp_path_factory.mktemp("awkward"))
    study.write(
        f"""
        title: '{AWKWARD}'
        language: es
        data: {{path: data.csv, labels: {{x: '{AWKWARD}', y: 'β ≥ 2'}}}}
        outcome: {{column: y, labels: {{event: '_{AWKWARD}', other: '[no]'}}}}
        models: {{'_a/b </script>': y ~ x + a}}
        figures: {{formats: svg, dpi: 60}}
    """,
        data,
    ).run()
    return study


def test_text_stays_text_in_the_page(browser, awkward_study):
    page = browser.new_page()
    page.goto((awkward_study.results / "report.html").as_uri())
    assert page.inner_text("h1") == page.title() == AWKWARD
    assert page.inner_text("#explorer-model") == "_a/b </script>"
    assert (
        html.unescape(awkward_study.report).count(AWKWARD)
        > awkward_study.report.count(AWKWARD)
        == 0
    )


def test_text_stays_text_in_figures_and_tables(awkward_study):
    def words(name):
        return " ".join(
            ElementTree.parse(awkward_study.results / f"figures/{name}.svg").getroot().itertext()
        )

    assert AWKWARD in words("coefficients")
    assert "_a/b </script>: AUC 0," in words("roc")
    assert not awkward_study.files("figures/*.png")
    assert "'=1+1" in set(awkward_study.table("marginal_effects")["contrast"])
    tables = docx.Document(awkward_study.results / "publication/models.docx").tables
    cells = [{cell.text for row in table.rows for cell in row.cells} for table in tables]
    assert AWKWARD in cells[0]
    assert {AWKWARD, "referencia", "Observaciones"} <= cells[1]


@pytest.mark.parametrize("name", ["default_study", "awkward_study"])
def test_the_latex_compiles(request, tmp_path, name):
    source = request.getfixturevalue(name).results / "publication/models.tex"
    done = subprocess.run(
        [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", source],
        cwd=tmp_path,
        capture_output=True,
    )
    assert done.returncode == 0, done.stdout.decode(errors="replace")
    assert b"Overfull" not in done.stdout


def test_snakemakes_own_report(awkward_study):
    awkward_study.run("--report", "summary.html")
    assert (
        "A calibrated model follows the diagonal"
        in (awkward_study.folder / "summary.html").read_text()
    )


def test_the_catalogue_is_whole():
    source, keywords = ROOT / "src/logitflow", dict.fromkeys(("_", "N_", "language"))
    found = extract_from_dir(
        source, [("**.py", "python"), ("**.html", "jinja2")], keywords=keywords
    )
    own = re.findall(r'self\(\s*"(.*?)"', (source / "presentation/language.py").read_text())
    with (source / "presentation/es.po").open("rb") as file:
        spanish = {message.id: message.string for message in read_po(file) if message.id}
    assert set(spanish) == {message for _, _, message, *_ in found} | set(own)
    for pair in spanish.items():
        first, second = (
            {field for _, field, *_ in Formatter().parse(text) if field} for text in pair
        )
        assert pair[1] and first == second, pair


def test_every_family_has_its_words():
    for family, kind in catalogue.FAMILIES.items():
        assert family in vocabulary.FAMILIES
        assert set(kind.links) <= set(vocabulary.LINKS)
        assert {kind.outcome, *kind.also_fits} <= set(vocabulary.OUTCOMES)


def test_theta_stands_under_its_models_coefficients(default_study):
    results = default_study.presented(language="es")
    results.models["rate"] |= {"family": "negative_binomial", "link": "log"}
    results.bundle["variance_parameters"] = [
        {"model": "rate", "parameter": "theta", "group": "", "term": ""}
        | {"estimate": 1.275, "conf_low": 0.9, "conf_high": 2}
    ]
    first, second, *_ = fit_tables.coefficients(results, "rate").notes
    assert first.startswith("θ = 1,27 (") and first.endswith("0,900 a 2,00).")
    assert "θ cuenta como un parámetro" in second
    assert "θ" not in " ".join(fit_tables.coefficients(results, "quadratic").notes)
    results.models["rate"]["family"] = "poisson"
    table = regression_table(results)
    assert ["θ", "", "1,27", ""] in table.rows
    assert "rate: familia Poisson, enlace logarítmico." in table.notes


def test_coefficients_are_named_by_their_structure(study):
    study.write(
        """
        data: {path: data.csv, labels: {a: Group, atop: Height, x: '{Dose}'}}
        validation: {folds: 0}
        models: {m: 'y ~ a + atop + poly(x, 2) + rcs(year, 3) + I(a == "top" | x > 0)'}
    """,
        DATA.assign(atop=DATA["z"]),
    ).run("tables")
    table = fit_tables.coefficients(study.presented(), "m")
    assert [row[0].partition(", apart from")[0] for row in table.rows][2:10] == [
        *("Group: Mid", "Group: top", "Height"),  # the last two are both "atop"
        *("{Dose}, degree 1", "{Dose}, degree 2", "year, spline 1", "year, spline 2"),
        'Group == "top" | {Dose} > 0: No',
    ]


def assert_legible(study, models, **overrides):
    """No text leaves its figure or runs into other text."""
    results = study.presented(**overrides)
    facts = Facts("binary", tuple(models), has_grid=bool(results.study["likelihood_grid"]))
    for drawing in drawings(facts):
        figure = draw(results, drawing)
        drawn = []
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Text, "draw", lambda text, _, drawn=drawn: drawn.append(text))
            figure.draw_without_rendering()
        boxes = [
            (text.get_text(), text.get_window_extent().padded(-0.5))
            for text in drawn
            if text.get_visible() and text.get_text()
        ]
        assert len(boxes) > 5
        for words, box in boxes:
            assert figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1), (drawing, words)
        for (one, a), (other, b) in combinations(boxes, 2):
            assert not a.overlaps(b), (drawing, one, other)


@pytest.mark.parametrize("language", ["en", "es"])
def test_default_figures_are_legible(default_study, language):
    assert_legible(default_study, ["quadratic"], language=language)


def test_a_legend_gives_the_area_of_its_curve(default_study):
    results = default_study.presented()
    for model in (None, "rate"):
        figure = roc(results, model)
        areas = [abs(np.trapezoid(*line.get_data()[::-1])) for line in figure.axes[0].lines[1:3]]
        words = " ".join(text.get_text() for text in figure.legends[0].get_texts())
        assert re.findall(r"AUC\s([\d.]+)", words) == [f"{area:.3f}" for area in areas]


def test_crowded_figures_are_legible(study):
    formulas = [
        "y ~ g + poly(x, 3) + ns(z, 3) + a * b + year",
        *(f"y ~ x + cut(z, {bins})" for bins in range(2, 13)),
    ]
    models = {
        f"Model {at}, adjusted for the usual suspects": text for at, text in enumerate(formulas)
    }
    data = DATA.assign(a=DATA["a"].replace("top", "Vocational or technical training, incomplete"))
    study.write(
        f"""
        data: {{path: data.csv, labels: {{x: {LONG}, a: Highest qualification obtained}}}}
        outcome: {{column: y, labels: {{event: Admitted to hospital within thirty days}}}}
        classification: {{thresholds: [0.2, 0.5, 0.8]}}
        validation: {{folds: 0}}
        models: {models}
    """,
        data,
    ).run("tables")
    assert_legible(study, list(models)[:1])
