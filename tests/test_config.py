import json
import re
from typing import get_args

import jsonschema
import pytest
import yaml
from support import ROOT

from logitflow import Refusal, catalogue
from logitflow.config import reference, schema
from logitflow.config.loader import load_study
from logitflow.formula.functions.basic import FUNCTIONS
from logitflow.numerics.families import FAMILIES
from logitflow.numerics.links import LINKS
from logitflow.syntax.signatures import SIGNATURES

BASE = {"data": "{path: d.csv}", "outcome": "{column: y}", "models": "{one: y ~ x}"}
CONFIGS = [ROOT / "config/config.yaml", *ROOT.glob("examples/*/config/config.yaml")]


@pytest.fixture
def load(tmp_path):
    def loaded(text, **overrides):
        rest = "".join(f"{key}: {value}\n" for key, value in BASE.items() if f"{key}:" not in text)
        (tmp_path / "c.yaml").write_text(rest + text)
        return load_study([tmp_path / "c.yaml"], overrides)

    return loaded


def test_words_stay_as_typed(load):
    study = load(
        "outcome: {column: y, event: yes}\nmodels: {null: y ~ 1, 010: y ~ x}\ndata: {path: "
        "d.csv, levels: {on: [No, Y, null, 1.50]}}"
    )
    assert study.outcome.event == "yes"
    assert list(study.models) == ["null", "010"]
    assert study.data.levels == {"on": ["No", "Y", "null", "1.50"]}


def test_an_override_changes_one_key(load):
    study = load("inference: {level: 0.9}", language="es", inference={"bootstrap": 5})
    assert (study.language, study.inference.level, study.inference.bootstrap) == ("es", 0.9, 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "classification: {treshold: 0.3}",
            "classification.treshold is not a known key. Did you mean 'thresholds'?",
        ),
        ("models: {one: {formla: y ~ x}}", "Did you mean 'formula'?"),
        ("predict: {pth: new.csv}", "Did you mean 'path'?"),
        ("models:\n  a: y ~ x\n  a: y ~ z", "models.a is repeated"),
        ("data:\n  path: d.csv\n  filter: ! dead", "data.filter: YAML takes a leading !"),
        ("data:\n  path: d.csv\n  filter: !is.na(x)", "data.filter: YAML takes a leading !"),
        ("models: {a: y ~ poly(x, 2)}", "models.a: inside {}, YAML ends 'y ~ poly(x' at its comma"),
        ("models:\n  a: `my y` ~ x", "a: `my y` ~ x"),
        ("models: {a: z ~ x}", "models.a: the left side is 'z'"),
        ("models: {a: y ~ x +}", "ends too early"),
        ("models: {a: y ~ x, A: y ~ z}", "Rename one"),
        ("models: {a: {formula: y ~ x, link: inverse}}", "takes the links"),
        ("models: {a: {method: saturated}}", "at least one model with a formula"),
        ("data: {path: d.csv, filter: x = 1}", "write =="),
        ("outcome: y", "outcome takes keys"),
        ("outcome: {event: yes}", "outcome.column is required"),
        ("inference: {bootstrap: 1000000}", "inference.bootstrap"),
        ("likelihood_grid: {model: one, points: 50000}", "likelihood_grid.points"),
        ("likelihood_grid: {model: two}", "'two' is not among"),
        ("validation: {folds: 1}", "folds must be 2 or more"),
        ("results: 'out{1}'", "results: Snakemake takes the braces in 'out{1}'"),
    ],
)
def test_mistakes_are_named(load, text, message):
    with pytest.raises(Refusal, match=re.escape(message)):
        load(text)


def aliased(first, template):
    lines = [f"a{n}: &a{n} " + template.replace("@", f"*a{n - 1}") for n in range(1, 30)]
    return "\n".join([f"a0: &a0 {first}", *lines])


@pytest.mark.parametrize(
    "text",
    [
        aliased("[]", "[@, @, @]"),
        aliased("x", "{a: @, b: @}"),
        f"title: &long {'x' * 100_000}\nmore: [{'*long, ' * 20}]",
        "title: &itself [*itself]",
        "#" * 1_000_001,
    ],
    ids=["lists", "mappings", "text", "endless", "bytes"],
)
def test_a_huge_config_is_refused(load, text):
    with pytest.raises(Refusal, match="too large"):
        load(text)


def test_ordinary_aliases_work(load):
    study = load("data: {path: d.csv, missing: {a: &codes [8, 9], b: *codes}}")
    assert study.data.missing["b"] == study.data.missing["a"] != []


def test_generated_files_are_current():
    assert (ROOT / "config/schema.json").read_text() == reference.json_schema(), (
        "run `make reference`"
    )
    assert (ROOT / "docs/config.md").read_text() == reference.reference_page(), (
        "run `make reference`"
    )


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.parts[-3])
def test_an_editor_accepts_our_configs(path):
    config, rules = (
        json.loads(json.dumps(yaml.safe_load(path.read_text()))),
        json.loads(reference.json_schema()),
    )
    jsonschema.validate(config, rules)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config | {"titel": "x"}, rules)


def test_the_config_offers_what_is_implemented():
    assert set(SIGNATURES) == set(FUNCTIONS)
    assert set(get_args(get_args(schema.ModelSection.model_fields["link"].annotation)[0])) == set(
        LINKS
    )
    defaults = {name: family.canonical_link for name, family in FAMILIES.items()}
    assert {name: catalogue.FAMILIES[name].links[0] for name in defaults} == defaults


@pytest.mark.parametrize(
    ("terms", "said"),
    [
        ("sort(x)", "The choices are 'abs', .*'strata', 'year'"),
        ("sin(x)", "The choices are"),
        ("facotr(x)", "Did you mean 'factor'"),
        ("lgo(x)", "Did you mean 'log'"),
        ("s(x)", "use ns"),
        ("(1 | g):x", "random term on its own"),
        (".^0.5", "name those that you mean"),
        ("x * 2", r"I\(x \* 2\)"),
        ("x:1", "a variable on each side"),
        ("x > 2", r"write I\(x > 2\)"),
    ],
)
def test_a_hint_is_given_only_where_it_is_right(study, terms, said):
    with pytest.raises(Refusal, match=said):
        load_study([study.write(f"models:\n  a: y ~ {terms}").config])


def test_too_many_models_are_counted_and_not_listed(study):
    models = {f"m{index}": "y ~ x" for index in range(51)}
    with pytest.raises(Refusal, match=r"models takes at most 50 entries, and has 51\.$"):
        load_study([study.write(f"models: {models}").config])


@pytest.mark.parametrize("path", [r"C:\Users\ana\d.csv", r"D:\clinic\d.csv"])
def test_a_windows_path_in_double_quotes_is_explained(tmp_path, path):
    (config := tmp_path / "config.yaml").write_text(f'data: {{path: "{path}"}}')
    with pytest.raises(Refusal, match="Use single quotes"):
        load_study([config])


def test_a_bare_imputation_key_asks_for_it(load):
    assert load("imputation:\n  # datasets: 50").imputation == schema.Imputation()
    assert load("").imputation is None
