"""`logitflow init` writes a config whenever it can read the file, and its ways out work."""

import numpy as np
import pandas as pd
import pytest

from logitflow.cli import main
from logitflow.config.loader import load_study
from logitflow.data.cleaning import clean_file
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles
from logitflow.errors import Refusal
from logitflow.syntax.terms import Usage

ROWS = pd.DataFrame(
    {
        "number": range(1, 81),
        "income": np.random.default_rng(1).choice(90_000, 80, replace=False),
        "age": range(18, 98),
        "died": ["no", "yes: late"] * 40,
        "answer": ["a", "b"] * 38 + ["c", "d", "e", "c"],
    }
)


@pytest.fixture
def init(tmp_path):
    def config(*flags):
        ROWS.to_csv(tmp_path / "d.csv", index=False)
        main(["init", str(tmp_path), "--data", str(tmp_path / "d.csv"), *flags])
        return tmp_path / "config/config.yaml"

    return config


@pytest.mark.parametrize(
    ("flags", "said"), [([], "not filled in"), (["--outcome", "dide"], "Did you mean 'died'?")]
)
def test_without_an_outcome_the_columns_are_listed(init, capsys, flags, said):
    config = init(*flags)
    assert all(f"#   {name}: " in config.read_text() for name in ROWS)
    assert said in capsys.readouterr().out
    with pytest.raises(Refusal, match=r"outcome\.column is required"):
        load_study([config])


@pytest.mark.parametrize(
    ("flags", "choice"),
    [
        (["died"], 'event: "yes: late"'),
        (["died", "--event", "yes"], "event: no"),
        (["answer"], "family: multinomial"),
    ],
)
def test_an_unclear_outcome_gets_choices_that_work(init, capsys, flags, choice):
    config = init("--outcome", *flags)
    assert "Settle that in the config" in capsys.readouterr().out

    def sample():
        outcome = load_study([config]).outcome
        roles = Roles(outcome.column, outcome.family, outcome.event)
        return clean_file(str(config.parents[1] / "d.csv"), Recipe(), roles, Usage([], None))

    with pytest.raises(Refusal):
        sample()
    config.write_text(config.read_text().replace(f"# {choice}", choice))
    assert len(sample()) == len(ROWS)


def test_distinct_integers_are_predictors_unless_they_number_the_rows(init):
    study = load_study([init("--outcome", "died", "--event", "no")])
    assert study.formulas["first"] == "died ~ income + age"


def test_a_file_that_cannot_be_read_names_a_flag(tmp_path):
    with pd.ExcelWriter(book := tmp_path / "d.xlsx") as sheets:
        for name in "ab":
            ROWS.to_excel(sheets, sheet_name=name, index=False)
    with pytest.raises(SystemExit, match="Name one in --sheet"):
        main(["init", str(tmp_path), "--data", str(book)])
    main(["init", str(tmp_path), "--data", str(book), "--sheet", "b"])
    assert "sheet: b" in (tmp_path / "config/config.yaml").read_text()
