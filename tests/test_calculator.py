"""The calculator in a browser: its numbers are those of `predict`, and it says what is amiss."""

import json

import numpy as np
import pandas as pd
import pytest
from support import ROOT, Study, close

import logitflow as lf
from logitflow.data.cleaning import clean
from logitflow.data.readers.frames import open_frame
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles
from logitflow.imputation.imputer import Imputer
from logitflow.inference.fitting import fit_model
from logitflow.models.description import describe
from logitflow.models.protocol import Spec
from logitflow.presentation.report.calculator import _as_json
from logitflow.syntax.terms import Usage

SCRIPT = ROOT / "src/logitflow/presentation/report/templates/calculator.js"
ODD = "</script><img src=x onerror=alert(1)>"


def people(count, seed, spread=1):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, count)) * spread
    table = pd.DataFrame(
        {
            "age": np.round(55 + 12 * x),
            "z": z,
            "weight": np.round(75 * np.exp(0.15 * spread * random.normal(size=count)), 1),
            "height": random.integers(150, 195, count),
            "sex": random.choice(["f", "m"], count),
            "ward": random.choice(["north", "south", ODD], count),
            "stage": random.integers(1, 5, count),
            "smokes": random.integers(0, 2, count),
            "lab": np.where(random.random(count) < 0.2, np.nan, random.normal(size=count)),
            "g": random.integers(0, 25, count),
        }
    )
    latent = x + z**2 / 2 + np.sin(table["g"]) * (1 + z) + random.logistic(size=count)
    return table.assign(
        y=1 * (latent > 1),
        n=np.round(np.exp(latent.clip(-3, 6) / 3)),
        k=np.digitize(latent, [-1, 1, 2]),
    )


TRAINING, NEW = people(500, 1), people(150, 2, spread=2)


def trained(formula, derive=None, data=TRAINING, family="binomial", missing=None, **spec):
    recipe = Recipe(derive=derive or {}, missing=missing or {})
    sample = clean(open_frame(data), recipe, Roles(formula.split()[0], family), Usage.of([formula]))
    return fit_model(sample, Spec(formula, family, **spec)).model, sample.places - 1


@pytest.fixture(scope="module")
def calculate(browser):
    """The steps' means for each row, as (classes, rows)."""
    page = browser.new_page()
    page.add_script_tag(path=SCRIPT)

    def calculate(description, rows):
        def entered(name, levels):
            values = rows[name].astype(str).str.removesuffix(".0")
            return values.map(levels.index) if levels else rows[name].astype(float)

        inputs = np.transpose(
            [entered(each["name"], each["levels"]) for each in description["inputs"]]
        )
        found = page.evaluate(
            """text => {
                const revive = (_, x) => (x?.number ? Number(x.number) : x);
                const [{ steps, means }, rows] = JSON.parse(text, revive);
                return rows.map((row) => run(steps, row)).map((all) => means.map((at) => all[at]));
            }""",
            json.dumps(_as_json([description, inputs.tolist()])),
        )
        return np.transpose(found)

    yield calculate
    page.close()


DERIVED = {
    "height": "height / 100",
    "bmi": "weight / height^2",
    "band": 'case_when(bmi < 22 ~ "thin", lab > 1 ~ "raised", '
    'bmi < 30 & sex == "f" ~ "usual", TRUE ~ "other")',
    "centred": "age - mean(age)",
    "points": "(age > 60) + smokes + (stage %in% c(3, 4))",
    "filled": "coalesce(lab, median(lab))",
    "dose": 'ifelse(sex == "m", weight * 1.2, pmin(weight, 80))',
}
CASES = {
    "ns": ("y ~ ns(age, 4) * sex + ns(z, knots = c(-1, 1), Boundary.knots = c(-2, 2))", {}),
    "bs": ("y ~ bs(age, 5) + bs(z, df = 4, degree = 2):ward + bs(weight, df = 3, degree = 1)", {}),
    "rcs and poly": (
        "y ~ rcs(age, 4) * poly(z, 2) + poly(height, 5) + poly(stage, 2, raw = TRUE)",
        {},
    ),
    "factors": (
        'y ~ factor(stage) * sex + relevel(factor(ward), "south") + interaction(smokes, sex)',
        {},
    ),
    "cut": (
        "y ~ cut(age, c(10, 50, 60, Inf)) * z + cut(weight, 3) + "
        "cut(height, c(150, 170, 195), right = FALSE)",
        {},
    ),
    "functions": (
        "y ~ log(age - 10, 3) + scale(weight) + round(z, 1) + I(height %% 7) + I(-height %/% 10) + "
        "between(age, 40, height / 3) + I(!smokes | z > weight / 100) + offset(abs(z) / 9)",
        {},
    ),
    "derived": (
        "y ~ ns(bmi, 2) + band + centred * dose + factor(points) + filled",
        {"derive": DERIVED},
    ),
    "gaps": (
        "y ~ none + other + w",
        {
            "derive": {
                "none": "is.na(lab)",
                "other": "pmax(lab, z, na.rm = TRUE)",
                "w": "na_if(height, 170)",
            },
            "missing": {"height": ["160"]},
        },
    ),
    "no intercept": ("y ~ 0 + ward + age:sex", {"link": "probit"}),
    "cloglog": ("y ~ age + z", {"link": "cloglog"}),
    "separated": ("y ~ age + I(age > 80) + I(age > 80):I(z > -9)", {}),
    "lasso": (
        "y ~ ns(age, 3) + I(z^2) + ward + height + weight",
        {"method": "lasso", "penalty": 0.04},
    ),
    "count": ("n ~ age + ward + offset(log(weight))", {"family": "poisson"}),
    "measurement": ("weight ~ age * sex", {"family": "gamma"}),
    "ordinal": ("k ~ ns(age, 2) + ward", {"family": "ordinal"}),
    "multinomial": ("k ~ ns(age, 2) + ward", {"family": "multinomial"}),
    "mixed": ("y ~ age + z + (1 + z | g)", {}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_steps_give_what_predict_does(calculate, case):
    formula, options = CASES[case]
    model, rows = trained(formula, **options)
    found = calculate(describe([model], open_frame(TRAINING), rows), NEW)
    expected = np.atleast_2d(model.predict(open_frame(NEW))["estimate"])
    assert np.isfinite(expected).mean() > 0.5
    close(found, expected, 1e-9, 1e-9, equal_nan=True)


def test_imputed_data_sets_give_their_mean_prediction(calculate):
    formula, new = "y ~ ns(age, 2) * lab + sex + height", NEW.dropna()
    model = lf.fit(formula, TRAINING, method="lasso", imputation={"datasets": 3})
    description = describe(model._model.datasets, open_frame(TRAINING), np.arange(len(TRAINING)))
    close(calculate(description, new)[0], model.predict(new), 1e-9)


def test_a_code_that_derive_drops_does_not_widen_the_range():
    random, formula = np.random.default_rng(1), "y ~ chol + square"
    data = pd.DataFrame({"y": random.integers(0, 2, 80), "chol": np.linspace(100, 300, 80)})
    data["age"] = pd.Series(random.uniform(20, 80, 80)).mask(data.index == 9)
    data.loc[3:6, "chol"] = 0
    recipe = Recipe(derive={"chol": "ifelse(chol == 0, NA, chol)", "square": "age^2"})
    sample = clean(open_frame(data), recipe, Roles("y"), Usage.of([formula]), auxiliary=[])
    imputed = Imputer(sample, [formula]).impute([0])
    model = fit_model(next(imputed.samples(sample)), Spec(formula)).model
    ranges = describe([model], open_frame(data), sample.places - 1)["ranges"]
    derived = [(each["name"], each["low"]) for each in ranges if each["input"] is None]
    assert derived == [("chol", 100)]


def test_it_asks_only_for_what_it_needs_and_names_what_it_cannot_compute():
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(TRAINING["height"], "D")
    data = TRAINING.assign(
        came=day, left=day + pd.to_timedelta(TRAINING["stage"] * 3 + TRAINING["g"], "D")
    )

    def described(formula, **options):
        model, rows = trained(formula, data=data, **options)
        return describe([model], open_frame(data), rows)

    def asked(formula, **options):
        return [each["name"] for each in described(formula, **options)["inputs"]]

    assert asked("y ~ age + height", method="lasso", penalty=0.1) == ["age"]
    assert asked("y ~ age + log(stay)", derive={"stay": "left - came"}) == ["age", "stay"]
    assert list(map(str.lower, asked("y ~ age + AGE:z"))) == ["age", "z"]
    assert described("y ~ age + month(came)")["problem"] == "term"


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    study = Study(folder := tmp_path_factory.mktemp("clinic"))
    NEW.to_csv(folder / "new.csv", index=False)
    study.write(
        f"""
        title: "{ODD}"
        data:
          path: data.csv
          derive: {{bmi: weight / (height / 100)^2}}
          labels: {{age: "{ODD} {{low}}", bmi: BMI}}
        models:
          full: y ~ age + log(bmi) + ward + z + smokes
          net:
            formula: y ~ ns(age, 3) + log(bmi) * ward + I(z^2)
            method: elastic_net
            mixture: 0.05
        report: {{aim: predict}}
        effects: [{{of: age, values: [50, 60]}}]
        inference: {{bootstrap: 10}}
        validation: {{folds: 3, repeats: 1}}
        predict: {{path: new.csv}}
        figures: {{dpi: 50, formats: [png]}}
    """,
        TRAINING,
    ).run()
    return study


def test_the_page_on_a_phone(clinic, browser):
    page, trouble = browser.new_page(viewport={"width": 375, "height": 700}), []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda each: trouble.append(each))
    page.on("request", lambda each: each.url.startswith("file:") or trouble.append(each))
    page.goto((clinic.results / "publication/calculator.html").as_uri())
    output, notes = page.locator("output"), page.locator("#notes")
    assert page.inner_text("h1") == ODD
    assert "Still needed" in notes.inner_text()

    def enter(row):
        page.get_by_label(ODD).first.fill(str(row["age"]))
        for name in ("weight", "height", "z"):
            page.get_by_label(name, exact=True).fill(str(row[name]))
        page.get_by_label("ward").select_option(label=row["ward"])

    scored = clinic.table("scored")
    flags = scored["out_of_range_net"].fillna("")
    bmi = [each["weight"] / (each["height"] / 100) ** 2 for each in (NEW, TRAINING)]
    assert list(flags.str.contains("bmi")) == list(~bmi[0].between(bmi[1].min(), bmi[1].max()))
    for flag in ("", "age", "bmi"):
        row = scored[flags == flag].iloc[0]
        enter(row)
        close(float(output.get_attribute("data-value")), row["predicted_net"], 1e-9)
        assert ("outside the training range" in notes.inner_text()) == bool(flag)
    assert "BMI is" in notes.inner_text()
    assert output.inner_text() == f"{100 * row['predicted_net']:.1f}%"

    for text, said in (
        ("1,500", "Correct: weight"),
        ("-70", "cannot take these values in log(BMI)"),
    ):
        page.get_by_label("weight").fill(text)
        assert said in notes.inner_text()
        assert output.inner_text() == "–"
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert not trouble
    assert not page.locator("img").count()
    page.close()


def test_a_penalised_model_is_reported_without_naive_errors(clinic):
    for name in ("coefficients", "contrasts", "variable_tests"):
        assert clinic.table(name, model="net")["p_value"].isna().all()
        assert clinic.table(name, model="full")["p_value"].notna().all()
    row = clinic.row("contrasts", model="net", measure="difference")
    assert 0 < row["conf_low"] < row["conf_high"]
    assert clinic.table("scored")["conf_low_net"].isna().all()
    for text in ("has the smallest prediction error", "Replicates that keep it", "Riley et al."):
        assert text in clinic.report
    assert "net: the parameters counted are all the candidates." in clinic.report
    assert {"penalty_net.png", "instability.png"} <= set(clinic.files("figures/*"))
    assert "penalty_full.png" not in clinic.files("figures/*")
