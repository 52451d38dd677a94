"""The report in a browser: its explorer, its layout, and what it gives away."""

import json
import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from support import ROOT, Study, close

from logitflow.config.loader import load_study
from logitflow.errors import Refusal
from logitflow.numerics.disclosure import merged, safe_thresholds
from logitflow.pipeline.plan import Plan
from logitflow.presentation.language import Language
from logitflow.presentation.vocabulary import RATES
from logitflow.results.registry import Drawing, drawings

COUNTS = ("tp", "fp", "fn", "tn")
PHONE = {"width": 375, "height": 700}


def people(count, seed):
    random = np.random.default_rng(seed)
    x = random.normal(50, 10, count)
    return pd.DataFrame({"x": x, "y": (random.random(count) < expit((x - 52) / 8)).astype(int)})


SIXTY = people(60, 1)


@pytest.fixture(scope="module")
def private_study(tmp_path_factory):
    """Sixty people and one predictor, in Spanish, with test data and absolute paths."""
    study = Study(folder := tmp_path_factory.mktemp("private"))
    people(9_000, 2).to_csv(folder / "test.csv", index=False)
    study.write(
        f"""
        language: es
        results: {study.results}
        data: {{path: {folder}/data.csv}}
        validation: {{test_data: {folder}/test.csv, repeats: 3}}
        models: {{m: y ~ x}}
        figures: {{dpi: 50}}
    """,
        SIXTY,
    ).run()
    return study


@pytest.fixture
def visit(browser):
    """Opens a study's report, which must raise no error and fetch nothing."""
    pages, trouble = [], []

    def open_report(study, fragment="", **options):
        pages.append(page := browser.new_page(**options))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.on(
            "request",
            lambda request: (
                request.is_navigation_request()
                or request.url.startswith("data:")
                or trouble.append(request.url)
            ),
        )
        page.goto((study.results / "report.html").as_uri() + fragment)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert trouble == []


def shown(page, kind="count"):
    return page.eval_on_selector_all(
        f"[data-{kind}]",
        f"cells => Object.fromEntries(cells.map(cell => [cell.dataset.{kind}, cell.textContent]))",
    )


def assert_agrees(page, row, language):
    assert shown(page) == {key: language.count(round(row[key], 6)) for key in COUNTS}
    assert shown(page, "rate") == {key: language.fixed(row[key]) for key in RATES}
    height = float(page.get_attribute("#explorer-point", "cy"))
    assert height == pytest.approx(100 - 100 * row["sensitivity"], abs=1e-3)


def test_the_explorer_agrees_with_the_tables(visit, default_study):
    page = visit(default_study)
    assert page.input_value("#explorer-sample") == "cv"
    assert "cross-validated" in page.inner_text("#explorer-status")
    assert "True positives" in page.inner_text("td:has([data-count=tp])")
    for model in ("rate", "quadratic"):
        page.select_option("#explorer-model", model)
        for sample in ("apparent", "cv"):
            page.select_option("#explorer-sample", sample)
            rows = default_study.table("classification", model=model, sample=sample)
            for place, row in enumerate(rows.to_dict("records")):
                if row["rule"] == "fixed":
                    page.fill("#explorer-threshold", str(row["threshold"]))
                elif sample == "apparent":  # each fold has best thresholds of its own
                    page.locator("#explorer-rules button").nth(place).click()
                else:
                    continue
                assert_agrees(page, row, Language("en"))


def test_the_explorer_writes_spanish_numbers_of_the_test_data(visit, private_study):
    page = visit(private_study)
    assert page.input_value("#explorer-sample") == "test"
    rows = private_study.table("classification", sample="test").to_dict("records")
    for place, row in reversed(list(enumerate(rows))):
        page.locator("#explorer-rules button").nth(place).click()
        assert_agrees(page, row, Language("es"))
    assert "\u202f" in shown(page)["tp"]
    page.fill("#explorer-typed", "0,25")
    assert page.input_value("#explorer-threshold") == "0.25"


def test_a_typed_threshold_is_exact(visit, default_study):
    page, rows = visit(default_study), default_study.table("predictions")
    page.select_option("#explorer-model", "quadratic")
    page.select_option("#explorer-sample", "apparent")
    for text, threshold in (("0", 0), (".31", 0.31), ("23.7%", 0.237), ("1", 1)):
        page.fill("#explorer-typed", text)
        assert int(shown(page)["tp"]) == rows["outcome"][rows["fitted_quadratic"] > threshold].sum()
        assert "nearest" not in page.inner_text("#explorer-status")
    for text in ("20", "-0.1", "half"):
        page.fill("#explorer-typed", text)
        assert "from 0 to 1" in page.inner_text("#explorer-status")


def test_a_wanted_sensitivity_is_found_on_the_training_rows(visit, default_study):
    page, rows = visit(default_study), default_study.table("predictions")
    page.select_option("#explorer-model", "quadratic")
    page.fill("#explorer-wanted", "90%")
    threshold = float(page.input_value("#explorer-typed"))
    events = rows["fitted_quadratic"][rows["outcome"] == 1]
    found = events[events > threshold]
    assert (events > found.min()).mean() < 0.9 <= len(found) / len(events)
    status = page.inner_text("#explorer-status")
    assert f"training rows, where its sensitivity is {len(found) / len(events):.3f}" in status
    assert "cross-validated" in status
    page.select_option("#explorer-sample", "apparent")
    assert int(shown(page)["tp"]) == len(found)


def test_the_explorer_survives_back_and_reload(visit, default_study):
    page = visit(default_study)
    page.select_option("#explorer-model", "quadratic")
    page.select_option("#explorer-sample", "apparent")
    page.fill("#explorer-typed", "0.5")
    page.click("nav a[href='#methods']")
    for leave in (page.reload, lambda: (page.goto("about:blank"), page.go_back())):
        leave()
        values = [page.input_value(f"#explorer-{name}") for name in ("model", "sample", "typed")]
        assert values == ["quadratic", "apparent", "0.5"]
        assert shown(page) == {"tn": "438", "fp": "13", "fn": "137", "tp": "13"}


def test_the_explorer_works_by_keyboard(visit, default_study):
    page = visit(default_study)
    page.focus("#explorer-model")
    for key in ("ArrowDown", "Tab", "ArrowDown", "Tab", "0", ".", "3", "Enter", "Tab", "ArrowUp"):
        page.keyboard.press(key)
    values = [page.input_value(f"#explorer-{name}") for name in ("model", "sample", "typed")]
    assert values == ["quadratic", "apparent", "0.301"]
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert shown(page)["tn"] == "438"


def steps_of(study, model, sample):
    data = json.loads(re.search('id="explorer-data">(.*?)</script>', study.report)[1])
    (steps,) = (each["steps"][sample] for each in data["models"] if each["name"] == model)
    return pd.DataFrame(steps, columns=["threshold", *COUNTS])


def rebuilt_rows(study):
    """Where one person crosses a step, the coefficients give their x, and the count their y."""
    steps, (intercept, slope) = (
        steps_of(study, "m", "apparent"),
        study.table("coefficients").estimate,
    )
    moved = steps[["fn", "tn"]].diff()
    alone = steps[moved.sum(axis=1) == 1]
    x = (np.log(alone.threshold / (1 - alone.threshold)) - intercept) / slope
    return sum(
        ((SIXTY.x - guess).abs().lt(0.3) & SIXTY.y.eq(y)).any()
        for guess, y in zip(x, moved.fn[alone.index], strict=True)
    )


def test_rows_cannot_be_rebuilt_from_the_page(private_study, study):
    study.write("models: {m: y ~ x}\nreport: {smallest_group: 1}\nfigures: {dpi: 50}", SIXTY).run()
    assert rebuilt_rows(study) > 50
    assert "can be worked out from this page" in study.report
    assert rebuilt_rows(private_study) == 0


@pytest.mark.parametrize("sample", ["apparent", "cv", "test"])
def test_every_curve_takes_the_explorers_steps(private_study, sample):
    steps, results = steps_of(private_study, "m", sample), private_study.presented()
    below = (steps.fn + steps.tn).round(3)
    exact = below[
        steps.threshold.isin([row["threshold"] for row in results.rows("classification")])
    ]
    for low, high in pairwise(below):
        assert high == low or high - low > 4.999 or {low, high} <= set(exact)
    assert below.nunique() > 6
    events = steps.tp[0] + steps.fn[0]
    line = results.row("roc_lines", sample=sample)
    assert line["sensitivity"][1:-1] == pytest.approx(list(steps.tp / events), abs=1e-4)
    drawn = [row["threshold"] for row in results.rows("decision_lines", sample=sample)]
    for threshold in (*drawn, *results.row("explorer", sample=sample)["edges"][1:-1]):
        under, above = below[steps.threshold <= threshold], below[steps.threshold >= threshold]
        assert under.max() == above.min()


def test_dots_stand_for_groups(private_study):
    picture = private_study.presented().row("pictures")
    assert len(picture["influence"]["cook"]) == 60 / 5
    assert min(picture["observed"]["weight"]) >= 5
    cook = private_study.table("predictions")["cooks_distance_m"]
    assert picture["influence"]["largest_cook"] == pytest.approx(cook.max())
    assert max(picture["influence"]["cook"]) == pytest.approx(cook.nlargest(5).mean())


def test_the_explorer_says_when_it_moves_a_threshold(visit, private_study):
    page = visit(private_study)
    page.select_option("#explorer-sample", "apparent")
    page.fill("#explorer-typed", "0,3137")
    used = re.search(r"el informe, ([\d,]+)\.", page.inner_text("#explorer-status"))[1]
    rows = private_study.table("predictions")
    positive = rows["fitted_m"] > float(used.replace(",", "."))
    assert int(shown(page)["tp"]) == rows["outcome"][positive].sum()


def test_the_report_prints_no_absolute_path(private_study):
    assert private_study.folder.name not in private_study.report
    assert private_study.report.count("…/test.csv") == 2


@given(st.lists(st.floats(0, 1), min_size=1, max_size=200), st.floats(0, 1), st.integers(1, 12))
def test_steps_hold_enough_people(risks, exact, smallest):
    def below(thresholds):
        return np.sort(risks).searchsorted(thresholds, "right")

    thresholds = safe_thresholds(below, [exact], smallest)
    assert exact in thresholds
    counts, fixed = np.union1d(below(thresholds), [0, len(risks)]), {0, below(exact), len(risks)}
    for low, high in pairwise(counts):
        assert high - low >= smallest or {low, high} <= fixed


@given(st.lists(st.integers(0, 20), min_size=1, max_size=80), st.integers(1, 12))
def test_merged_bins_hold_enough_people(bins, smallest):
    bins = np.sort(bins)
    joined = merged(bins, np.ones(len(bins)), smallest)
    assert np.bincount(joined).min() >= min(smallest, len(bins))
    assert (np.diff(joined) >= 0).all() and not np.diff(joined)[np.diff(bins) == 0].any()
    assert smallest > 1 or len(set(joined)) == len(set(bins))


def test_the_page_is_whole_on_a_phone_without_javascript(visit, default_study):
    page = visit(default_study, java_script_enabled=False, viewport=PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert not page.is_visible("#explorer")
    assert page.locator("img").count() == len(default_study.files("figures/*"))
    for link in page.locator("nav a").all():
        assert page.is_visible(link.get_attribute("href"))
    page.emulate_media(media="print")
    assert page.evaluate("[...document.images].every(image => image.checkVisibility())")


@pytest.mark.parametrize("name", ["default_study", "private_study"])
def test_a_phone_keeps_names_labels_and_contents_in_sight(visit, request, name):
    page = visit(request.getfixturevalue(name), viewport=PHONE)
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    names = page.eval_on_selector_all(
        ".scroll:has(table)",
        """boxes => boxes.filter(box => (box.scrollLeft = 9999, box.scrollLeft > 0))
            .map(box => box.querySelector('td').getBoundingClientRect())""",
    )
    assert names and all(0 <= box["left"] < box["right"] < 200 for box in names)
    scales = page.eval_on_selector_all(
        "img", "images => images.map(image => image.width / image.getAttribute('width'))"
    )
    assert min(scales) > 0.71
    page.click("nav a[href='#methods']")
    contents = page.locator("nav").bounding_box()
    assert contents["y"] == 0
    assert contents["height"] <= page.locator("#methods h2").bounding_box()["y"]
    page.wait_for_selector("nav a[href='#methods'][aria-current]")


def test_other_models_unfold_for_a_link_and_for_print(visit, default_study):
    page = visit(default_study)
    hidden = page.locator("#classification details figure").first
    assert not hidden.is_visible()
    assert "quadratic" in page.inner_text("#classification summary")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert not page.locator("details:not([open])").count()
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert not hidden.is_visible()
    fragment = f"#{hidden.get_attribute('id')}"
    assert 0 < visit(default_study, fragment).locator(fragment).bounding_box()["y"] < 100


def drawn_models(study, count, keys=""):
    models = {f"m{at}": f"y ~ cut(x, {at + 2})" for at in range(count)}
    facts = Plan(load_study([study.write(f"models: {models}\n{keys}").config])).facts
    return {drawing.model for drawing in drawings(facts)} - {None}


def test_many_models_are_drawn_only_when_asked_for(study):
    assert len(drawn_models(study, 10)) == 10
    assert drawn_models(study, 50) == {"featured"}
    assert drawn_models(study, 50, "report: {model: m7}") == {"m7"}
    assert drawn_models(study, 50, "report: {model: m7}\nfigures: {models: m9}") == {"m7", "m9"}
    assert drawn_models(study, 3, "report: {aim: explain, model: m1}") == {"m1"}
    with pytest.raises(Refusal, match=r"figures\.models: 'm9' is not among"):
        drawn_models(study, 3, "figures: {models: m9}")


def test_featured_figures_are_of_the_findings_model(default_study):
    assert default_study.presented().subject_of(Drawing("roc", "featured")) == "rate"


def test_figures_of_many_models_keep_the_featured_one_and_the_best(default_study):
    results = default_study.presented(report={"model": "quadratic"})
    copies = {f"m{at}": results.models["rate"] for at in range(9)}
    results.models |= copies
    results.bundle["performance"] = [
        {"model": name, "sample": "cv", "metric": "log_loss", "estimate": 9 - at}
        for at, name in enumerate(copies)
    ]
    assert results.compared == ["quadratic", "m8", "m7", "m6", "m5", "m4"]


def test_the_spanish_config_is_the_default_study(default_study, study):
    english, spanish = (
        load_study([ROOT / "config" / name]) for name in ("config.yaml", "config.es.yaml")
    )
    words = {"title", "language", "results", "data", "outcome", "models", "likelihood_grid"}
    assert english.model_dump(exclude=words) == spanish.model_dump(exclude=words)
    assert spanish.language == "es"
    assert not set(spanish.data.labels.values()) & set(english.data.labels.values())
    table = study.copy_from(ROOT).folder / "resultados/tables/coefficients.csv"
    study.run("resultados/tables/coefficients.csv", "--configfile", "config/config.es.yaml")
    close(pd.read_csv(table)["estimate"], default_study.table("coefficients")["estimate"])
