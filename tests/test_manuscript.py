"""The tables for a journal, as they stand in the Word file, the LaTeX file and the report."""

import html
import json
import re
import subprocess
from itertools import product

import docx
import numpy as np
import pytest
from docx.enum.section import WD_ORIENT
from support import DATA, ROOT, Study, close, fitted, program

from logitflow.data.publication import check_names, table_one_groups
from logitflow.errors import Refusal
from logitflow.presentation.figures.estimation import comparison, link
from logitflow.presentation.manuscript.latex import write_latex
from logitflow.presentation.manuscript.word import write_word
from logitflow.presentation.report.equation import definitions, equation
from logitflow.presentation.small_groups import withheld

ALONE = json.loads((ROOT / "tests/reference/univariable.json").read_text())
# "rare" is a level of two people, and "few" the next smallest.
ROWS = DATA.assign(
    site=["rare"] * 2 + ["few"] * 28 + ["many"] * 210, income=(DATA["size"] * 1000).round()
)


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("paper"))
    study.write(
        """
        data: {path: data.csv, derive: {x2: x^2}, labels: {a: Group, x: Dose, b: Smokes}}
        models:
          crude: y ~ a
          adjusted: y ~ a + x + b + ns(z, 3) + site + income
          square: y ~ x + x2 + year
          product: y ~ a * x + b:year + year
        validation: {folds: 2, repeats: 1}
        publication: {univariable: true, per: {year: 5}, hide: site}
        figures: {dpi: 50}
    """,
        ROWS,
    ).run()
    return study


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("survey"))
    study.write(
        """
        design: {weights: w, weight_kind: sampling, cluster: psu, strata: stratum}
        models:
          odds: y ~ a + x
          risk: {formula: y ~ a + x, family: poisson}
          linear: {formula: y ~ a + x, family: gaussian}
        effects: [{of: a, by: b}, {of: x, values: [0, 1]}]
        report: {aim: explain}
        publication: {univariable: true, table_one_by: b}
        figures: {dpi: 50}
    """,
        DATA.assign(b=DATA["b"].mask(DATA.index < 9)),
    ).run()
    return study


def tables(path):
    """The cells' text, with any bracket back beside its number."""
    return [
        [[cell.text.replace("\n(", " (") for cell in row.cells] for row in table.rows]
        for table in docx.Document(path).tables
    ]


def written(study):
    return tables(study.results / "publication/models.docx")


def rewritten(results, folder):
    write_word(results, folder / "models.docx")
    return tables(folder / "models.docx")


def prose(study):
    document = docx.Document(study.results / "publication/models.docx")
    return " ".join(paragraph.text for paragraph in document.paragraphs)


def cells(table, name):
    return next(row[1:] for row in table if row[0] == name)


def interval(row, times=1, back=np.exp, digits=2):
    value, low, high = (back(times * row[key]) for key in ("estimate", "conf_low", "conf_high"))
    return f"{value:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})".replace("-", "−")


def compiled(source, folder):
    command = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", source]
    done = subprocess.run(command, cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stdout.decode(errors="replace")
    assert not re.findall(rb"Overfull \\hbox.*", done.stdout)


def test_one_table_with_one_cell_per_term(paper):
    table = written(paper)[1]
    names = ["Unadjusted", "crude", "adjusted", "square", "product"]
    assert table[0][1:] == [f"{name}\nOR (95% CI)" for name in names]
    assert cells(table, "low") == ["reference"] * 3 + ["", ""]
    cell = interval(paper.row("coefficients", model="adjusted", term="atop"))
    assert cells(table, "top")[2] == cell
    latex = (paper.results / "publication/models.tex").read_text(encoding="utf-8")
    assert cell in latex.replace("\\par", "")
    assert cell in paper.report
    assert "Intercept" not in [row[0] for row in table]


def test_a_curve_has_a_test_and_no_ratio(paper):
    table = written(paper)[1]
    assert not [row for row in table if re.search("spline|x2", row[0])]
    assert cells(table, "z (curve)")[0] == f"p\xa0=\xa0{ALONE['z_p']:.3f}"
    test = paper.row("variable_tests", model="square", variable="x", hypothesis="overall")
    assert test["df"] == 2 and test["p_value"] < 0.001
    assert cells(table, "Dose (curve)")[3] == "p\xa0<\xa00.001"
    assert cells(table, "Dose")[3] == ""
    row = re.search(r">z, spline 2</t[dh]>(.*?)</tr>", paper.report)[1]
    assert re.findall(r"<td>(.*?)</td>", row)[4:] == ["", ""]


def test_a_main_effect_says_for_whom_it_holds(paper):
    names = [row[0] for row in written(paper)[1] if row[-1] or not any(row[1:])]
    assert {"Group, where Dose is 0", "Dose, where Group is low", "Group × Dose"} <= set(names)
    assert "year, per 5, where Smokes is no" in names
    assert "Dose" not in names
    assert "Group: top, where Dose is 0" in paper.report


def test_units_and_hidden_terms(paper):
    table = written(paper)[1]
    year = paper.row("coefficients", model="square", term="year")
    assert cells(table, "year, per 5")[3] == interval(year, 5)
    income = paper.row("coefficients", model="adjusted", term="income")
    assert cells(table, "income, per 1,000")[2] == interval(income, 1000)
    assert not {"site", "many"} & {row[0] for row in table}
    assert "Also adjusted for site, which is not shown: adjusted." in prose(paper)


def test_each_variable_alone_agrees_with_r(paper, survey):
    for study, formula, answer in (
        (paper, "y ~ a", "a"),
        (paper, "y ~ x", "x"),
        (paper, "y ~ ns(z, 3)", "z"),
        (survey, "y ~ a", "survey_a"),
    ):
        rows = study.table("univariable", formula=formula, family="binomial")
        for column, expected in ALONE[answer].items():
            close(rows[column][1:], expected, rtol=1e-5)
    assert set(paper.table("univariable", variable="x")["formula"]) == {"y ~ x", "y ~ x + x2"}


def test_the_other_forms(paper, tmp_path):
    row = paper.row("coefficients", model="adjusted", term="x")
    asked = {"show": "estimate", "spread": "std_error", "digits": 3}
    table = rewritten(paper.presented(publication=asked), tmp_path)[1]
    assert table[0][3] == "adjusted\nCoefficient (SE)"
    assert cells(table, "Dose")[2] == f"{row['estimate']:.3f}** ({row['std_error']:.3f})"
    assert all(cells(table, "Intercept")[1:])
    table = rewritten(paper.presented(publication={"spread": "std_error"}), tmp_path)[1]
    ratio = row["exp_estimate"]
    assert cells(table, "Dose")[2] == f"{ratio:.2f}** ({ratio * row['std_error']:.2f})"
    found = rewritten(paper.presented(publication={"show": "marginal_effect"}), tmp_path)
    effect = paper.row("marginal_effects", model="square", variable="year")
    assert cells(found[1], "year, per 5")[3] == interval(effect, 500, float)
    assert len(found) == 3  # they are not given twice


def test_scales_are_headed_as_what_they_are(survey):
    table = written(survey)[1]
    measures = ("Odds ratio", "Risk ratio", "Risk difference")
    assert [cell.split("\n")[1] for cell in table[0][1:]] == [
        f"{measure} (95% CI)" for measure, _ in product(measures, range(2))
    ]
    row = survey.row("coefficients", model="linear", term="x")
    assert cells(table, "x")[5] == interval(row, 100, float)
    assert "percentage points" in prose(survey) and "Estimates are weighted." in prose(survey)


def test_effects_and_performance(paper, survey):
    _, _, effects, performance = written(paper)
    row = paper.row("marginal_effects", model="crude", contrast="top")
    assert cells(effects, "top")[0] == interval(row, 100, float)
    auc = paper.row("performance", model="crude", sample="apparent", metric="auc")
    assert cells(performance, "crude")[:2] == ["In sample", interval(auc, back=float)]
    _, _, contrasts = written(survey)
    found = {cell for row in contrasts for cell in row}
    for row in survey.table("contrasts", model="odds").to_dict("records"):
        cell = interval(row, 100 if row["measure"] == "difference" else 1, float)
        assert cell in found or " vs " in row["group"]
    assert "a: top against low (b: yes)" in found
    assert not [each for each in found if "against b: no" in each]  # no model lets them differ


def test_table_one(paper):
    table = written(paper)[0]
    smokers = ROWS[ROWS["b"] == "yes"]
    assert cells(table, "Smokes")[0] == f"{len(smokers)} ({len(smokers) / 240:.1%})"
    assert cells(table, "Smokes")[3] == f"{smokers['y'].mean():.1%}"
    assert not {"yes", "no"} & {row[0] for row in table}
    assert cells(table, "rare") == ["2 (0.8%)", "†", "†", "†"]
    assert cells(table, "few")[1:] == ["†"] * 3
    assert "†" not in cells(table, "many")
    assert paper.report.count("<td>†</td>") == 6


def test_subtraction_gives_away_no_small_group():
    generator = np.random.default_rng(1)
    for _ in range(300):
        sizes = dict(zip("abcde", generator.integers(0, 12, 5).tolist(), strict=True))
        hidden = withheld(sizes, 5)
        assert hidden >= {key for key, size in sizes.items() if 0 < size < 5}
        assert not hidden or sum(map(sizes.get, hidden)) >= min(5, sum(sizes.values()))
        assert not withheld(sizes, 1)


def test_table_one_by_another_column(survey, tmp_path):
    table, known = written(survey)[0], DATA[9:]
    sizes = known["b"].value_counts()
    assert table[0][1:] == [
        *("All\nn = 240", f"No\nn = {sizes['no']}", f"Yes\nn = {sizes['yes']}", "Unknown\nn = 9")
    ]
    group = known[known["b"] == "yes"]
    rate = np.average(group["y"], weights=group["w"])
    assert cells(table, "y: Yes")[2] == f"{group['y'].sum()} ({rate:.1%})"
    assert "The sample, by b (weighted)" in prose(survey)
    strict = rewritten(survey.presented(report={"smallest_group": 10}), tmp_path)[0]
    assert cells(strict, "y: Yes").count("†") == 2
    results = survey.presented()
    results.bundle["table_one_levels"] = {}
    by_outcome = rewritten(results, tmp_path)[0]
    rates = [cells(by_outcome, level)[3] for level in ("low", "Mid", "top")]
    assert rates == [f"{rate:.1%}" for rate in ALONE["survey_rates"]]


def test_names_that_are_not_there_are_refused():
    sample = fitted("y ~ a + size", DATA).sample
    with pytest.raises(Refusal, match=r"publication\.hide: no model has .*Did you mean 'size'"):
        check_names(sample, ["a", "size"], [], hide=["sise"])
    with pytest.raises(Refusal, match=r"publication\.per: no model has the variable 'x'"):
        check_names(sample, ["a", "size"], [], per=["x"])
    with pytest.raises(Refusal, match="'a' has categories"):
        check_names(sample, ["a", "size"], [], per=["a"])
    with pytest.raises(Refusal, match=r"table_one_by: Table 1 takes 2 to 12 groups"):
        table_one_groups(sample, "size")


def test_a_wide_table_turns_and_then_splits(paper, tmp_path):
    compiled(paper.results / "publication/models.tex", tmp_path)
    results = paper.presented(report={"aim": "predict"})
    for copy in map(str, range(10)):
        results.models[copy] = results.models["adjusted"]
        for name in ("coefficients", "comparison"):
            rows = results.rows(name, model="adjusted")
            results.bundle[name] += [row | {"model": copy} for row in rows]
    parts = rewritten(results, tmp_path)[1:-1]
    assert len(parts) == 2
    assert [cell.split("\n")[0] for part in parts for cell in part[0][1:]][1:] == [*results.models]
    assert WD_ORIENT.LANDSCAPE in [
        s.orientation for s in docx.Document(tmp_path / "models.docx").sections
    ]
    write_latex(results, tmp_path / "wide.tex")
    compiled(tmp_path / "wide.tex", tmp_path)


def test_pdflatex_takes_greek_and_stacked_accents(paper, tmp_path):
    labels = {"x": "Γ Việt ΑΩάς ș 10⁻⁴"}
    write_latex(paper.presented(data={"labels": labels}), tmp_path / "a.tex")
    compiled(tmp_path / "a.tex", tmp_path)
    assert "lualatex" not in (tmp_path / "a.tex").read_text(encoding="utf-8")
    write_latex(paper.presented(data={"labels": {"x": "Доза"}}), tmp_path / "b.tex")
    assert (tmp_path / "b.tex").read_text(encoding="utf-8").startswith("% !TeX program = lualatex")


def test_the_equation_is_whole(paper):
    results = paper.presented()
    printed = re.findall(r"(?:= |[+−] )−?([\d.e−∞]+)", equation(results, "adjusted"))
    estimates = paper.table("coefficients", model="adjusted")["estimate"]
    close(
        [float(each.replace("−", "-").replace("∞", "inf")) for each in printed],
        estimates.abs(),
        rtol=1e-5,
    )
    knots = re.findall(r"\d+\.?\d*", list(definitions(results, "adjusted"))[-1])
    close(list(map(float, knots)), DATA["z"].quantile([0, 1 / 3, 2 / 3, 1]))
    assert "p = 1/(1 + e<sup>−η</sup>)" in paper.report


def test_the_statistic_is_named(default_study, survey):
    assert re.search(r">z</th>.*?>−6\.00<", default_study.report, re.S)
    assert ">t</th>" in survey.report and ">z</th>" not in survey.report


def test_the_logit_is_drawn_against_its_variable(default_study):
    axes = link(default_study.presented()).axes[0]
    rating, logit = axes.lines[0].get_data()
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Marriage rating", "Log-odds")
    close(logit, 0.825390 - 0.508219 * rating, atol=1e-5)


def test_counts_that_have_no_aic_show_none(study):
    study.write(
        """
        outcome: {column: wild, family: poisson}
        models: {small: wild ~ x, large: wild ~ x + factor(k)}
        validation: {folds: 2}
        figures: {dpi: 50}
    """
    ).run()
    text = html.unescape(re.sub(r"<(style|script).*?</\1>|<[^>]*>", " ", study.report, flags=re.S))
    assert all("not apply" in each for each in re.findall(r"AIC.{30}", text))
    assert not re.findall(r"0/1|\bclass|[Oo]dds", text)
    assert "AIC" not in str(written(study))
    assert len(comparison(study.presented()).axes) == 1
    assert all(cells(written(study)[2], level)[1] for level in "0123")


def test_the_methods_say_what_ran(paper, survey):
    said = [re.search(r'id="methods".*?</section>', s.report, re.S)[0] for s in (paper, survey)]
    for phrase in ("each variable alone", "standardisation", "tested together"):
        assert all(phrase in each for each in said)
    for phrase in ("Calibration", "cross-validation", "Mize"):
        assert [phrase in each for each in said] == [True, False]
