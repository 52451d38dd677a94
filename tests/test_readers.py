"""A file as people save it gives the same sample as a clean one, or a message that says why not."""

import gzip

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import DATA, close, read

from logitflow import Refusal
from logitflow.columns.column import Categories
from logitflow.data.cleaning import clean_file, clean_like
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles
from logitflow.inference.fitting import fit_model
from logitflow.models.protocol import Spec
from logitflow.syntax.terms import Usage

TABLE = pd.DataFrame(
    {
        "y": DATA["y"],
        "x": DATA["gap"],
        "región": DATA["a"].replace({"low": "Ñuble", "Mid": "None"}),
        "note": "a, b",
    }
)[:40]
FORMULA = "y ~ x + región"
CLEAN = TABLE.to_csv(index=False)
LINES = CLEAN.splitlines()
TEXTS = {
    "semicolons, decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "tabs, decimal commas": TABLE.to_csv(index=False, sep="\t", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "bars": TABLE.to_csv(index=False, sep="|"),
    "aligned with spaces": TABLE.drop(columns="note").to_string(index=False),
    "row names": TABLE.to_csv(sep=" ", index_label=False, quoting=2, na_rep="NA"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": f"Survey of y, 2024\n\nBy region,,,\n{CLEAN}",
    "separator line": f"sep=,\n{CLEAN}",
    "blank rows": "\n".join([*LINES[:5], "", ",,,", "  ", *LINES[5:], ",,,", ""]),
    "note under the table": f"{CLEAN}\nSource: our own survey\n",
    "padded note": f"{CLEAN}Source: our own survey,,,\n",
    "stray spaces": "\n".join(line.replace(",", " , ", 3) for line in LINES),
    "trailing separators": "\n".join([LINES[0], *(f"{line}," for line in LINES[1:])]),
    "capitals in the header": "\n".join([LINES[0].upper(), *LINES[1:]]),
    "other missing marks": TABLE.to_csv(index=False, na_rep="#N/A")
    .replace("#N/A", ".", 1)
    .replace("#N/A", " NA", 1),
    "logical outcome": TABLE.assign(y=TABLE["y"] == 1).to_csv(index=False),
    "lines within a value": TABLE.assign(note="one\ntwo").to_csv(index=False),
    "a repeated unused name": TABLE.assign(more=1).to_csv(index=False).replace("more", "note"),
}


def assert_is_the_table(sample):
    complete = TABLE.dropna()
    assert sample.account.steps[0]["rows"] == len(TABLE)
    assert list(sample.places) == list(complete.index + 1)
    close(sample.y, complete["y"])
    close(sample.frame["x"], complete["x"])
    region = sample.frame["región"]
    assert region.levels == ("None", "Ñuble", "top")
    assert [region.levels[code] for code in region.codes] == list(complete["región"])


@pytest.fixture
def file(tmp_path):
    def write(content, name="data.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(
            content.encode(encoding) if isinstance(content, str) else content
        )
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", TEXTS)
def test_text_layouts(file, name):
    assert_is_the_table(read(file(TEXTS[name]), FORMULA))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(file, encoding):
    assert_is_the_table(read(file(CLEAN, encoding=encoding), FORMULA))
    assert_is_the_table(read(file(gzip.compress(CLEAN.encode(encoding)), "data.csv.gz"), FORMULA))


def test_a_declared_encoding_and_a_late_accent(file):
    cyrillic = file("y,город\n0,Омск\n1,Тула\n", encoding="cp1251")
    assert read(cyrillic, "y ~ город", encoding="cp1251").frame["город"].levels == ("Омск", "Тула")
    late = file("y,a\n" + "0,plain\n" * 150_000 + "1,café\n", encoding="cp1252")
    assert read(late, "y ~ a").frame["a"].levels == ("café", "plain")


@pytest.mark.parametrize(("suffix", "engine"), [("xlsx", "openpyxl"), ("ods", "odf")])
def test_spreadsheets(tmp_path, suffix, engine):
    with pd.ExcelWriter(path := tmp_path / f"data.{suffix}", engine) as book:
        pd.DataFrame({"Read me": ["Collected in 2024"]}).to_excel(
            book, sheet_name="About", index=False
        )
        pd.DataFrame({"A title": []}).to_excel(book, sheet_name="Wave 1", index=False)
        TABLE.to_excel(book, sheet_name="Wave 1", index=False, startrow=2, startcol=1)
    assert_is_the_table(read(path, FORMULA))
    with pd.ExcelWriter(path, engine) as book:
        DATA.to_excel(book, sheet_name="Wave 1", index=False)
        TABLE.to_excel(book, sheet_name="Wave 2", index=False)
    with pytest.raises(Refusal, match=r"'Wave 1', 'Wave 2'.*data.sheet"):
        read(path, FORMULA)
    assert_is_the_table(read(path, FORMULA, sheet="Wave 2"))


def test_parquet(tmp_path):
    table = TABLE.assign(nested=[{"a": 1, "b": [2]}] * len(TABLE))
    table[["nested", *TABLE.columns]].to_parquet(
        path := tmp_path / "data.parquet", row_group_size=7
    )
    assert_is_the_table(read(path, FORMULA))
    TABLE.assign(x=pd.Categorical(["b", "a"] * 20, ["b", "a"])).to_parquet(path)
    assert read(path, FORMULA).frame["x"].levels == ("b", "a")


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_labels_and_missing_codes(tmp_path, suffix):
    table = pd.DataFrame(
        {
            "y": [1, 2] * 4,
            "age": [30, 40, 99, 50, 60, 35, 45, 98],
            "level": [5, 5, 1, 1, 9, 9, 5, 1],
        }
    )
    about = {
        "column_labels": {"age": "Age in years"},
        "variable_value_labels": {
            "y": {1: "ill", 2: "well"},
            "level": {1: "z", 5: "a", 9: "m"},
            "age": {98: "98 or more"},
        },
    }
    path = tmp_path / f"data.{suffix}"
    if suffix == "sav":
        pyreadstat.write_sav(table, path, missing_ranges={"age": [99]}, **about)
    else:
        pyreadstat.write_dta(
            table.astype({"age": object}).replace({"age": {99: "a"}}),
            path,
            missing_user_values={"age": ["a"]},
            **about,
        )
    for event in ("ill", "1"):
        sample = read(
            path,
            "y ~ age + level + code",
            event,
            derive={"code": "as.numeric(level)"},
            filter="level != 'm' | level == 9",
        )
        assert list(sample.y) == [1, 0, 0, 1, 0, 1, 0]
    assert list(sample.frame["age"]) == [30, 40, 50, 60, 35, 45, 98]
    assert sample.frame["level"].levels == ("z", "a", "m")
    assert list(sample.frame["code"]) == [5, 5, 1, 9, 9, 5, 1]
    assert sample.account.labels == {"age": "Age in years"}
    assert sample.account.doubtful_codes == {}


def column_of(file, values, separator=",", **recipe):
    rows = "".join(f'{index % 2}{separator}"{value}"\n' for index, value in enumerate(values))
    sample = read(file(f"y{separator}x\n{rows}"), "y ~ x", **recipe)
    fit_model(sample, Spec("y ~ x"))
    column = sample.frame["x"]
    return (
        [column.levels[code] for code in column.codes]
        if isinstance(column, Categories)
        else list(column)
    )


@pytest.mark.parametrize(
    ("values", "recipe", "expected"),
    [
        (["1,234", "5,678", "12"], {"decimal": "point"}, [1234, 5678, 12]),
        (["1,234", "5,678", "12"], {"decimal": "comma"}, [1.234, 5.678, 12]),
        (["1,234.5", "5,678", "−2"], {}, [1234.5, 5678, -2]),
        (["1.234,5", "5.678", "1 200"], {}, [1234.5, 5678, 1200]),
        (["1", "2", "n/a", "-99.0", "3"], {"missing": {"x": ["N/A", "-99"]}}, [1, 2, 3]),
        (["1", "?", "2", "3"], {"filter": "x != '?'"}, [1, 2, 3]),
        (
            ["Male", "male", "female"],
            {"levels": {"x": ["female", "male"]}},
            ["male", "male", "female"],
        ),
        (["1", "2", "3+", "1"], {"levels": {"x": ["1", "2", "3+"]}}, ["1", "2", "3+", "1"]),
    ],
)
def test_values(file, values, recipe, expected):
    assert column_of(file, values, **recipe) == expected


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["1,234", "5,678", "12"], {}, "'1,234' could be 1234 or 1.234.*data.decimal"),
        (["1.234", "5.678", "12"], {"separator": ";"}, "data.decimal"),
        (["19", "2O", "21"], {}, "text among its numbers: '2O'"),
        (["Male", "male", "female"], {}, "both 'male' and 'Male'"),
        (["Male", "male", "female"], {"filter": "x == 'male'"}, "both 'male' and 'Male'"),
        (["west", "west.", "east"], {}, "both 'west' and 'west.'"),
        (["a", "b", "c"], {"levels": {"x": ["a", "b"]}}, "'c', which its levels do not list"),
        ([f"0{day}/02/2024" for day in range(1, 9)], {}, "holds dates"),
        ([f"${amount}.50" for amount in range(8)], {}, "with a unit"),
        (["1", "Inf", "2"], {}, "not finite"),
        (
            ["1", "-4", "2"],
            {"derive": {"x": "log(x)"}},
            "log or root of a negative number, first in row 2",
        ),
        (["1", "2", "3"], {"missing": {"xx": ["9"]}}, "data.missing: there is no column 'xx'"),
        (["1", "2", "3"], {"filter": "x + 1"}, "not a condition"),
        (["1", "2", "3"], {"filter": "x > 5"}, "data.filter keeps none"),
    ],
)
def test_doubtful_values(file, values, options, message):
    with pytest.raises(Refusal, match=message):
        column_of(file, values, **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y,x,x\n0,1,2\n1,2,3\n", "repeats 'x'"),
        ("y,x\n0,1\n1,2,5\n1,3\n", "line 3 has 3 values"),
        ("y,x\n0,1,5\n1,2,5\n0,3,5\n", "line 2 has 3 values"),
        ('y,x,z\n0,1,"a\n1,2,b\n0,3,c"\n1,4,d\n', "quote on line 2"),
        ("id,y,x\na,0,1\nb,1,2\nTotal,1,3\n", "totals"),
        ("id,y,x\nTotal,1,3\na,0,1\nb,1,2\n", "at the top starts with 'Total'"),
        ("y,x\n", "no rows"),
        ("", "empty"),
    ],
)
def test_doubtful_files(file, text, message):
    with pytest.raises(Refusal, match=message):
        read(file(text), "y ~ x")


def test_every_lost_row_is_accounted_for(file):
    data = DATA.assign(z=DATA["z"].mask(DATA.index % 7 == 0))
    sample = read(file(data.to_csv(index=False)), "y ~ gap + z", filter="k > 0")
    passed = data.query("k > 0")
    expected = [240, len(passed), passed["gap"].count(), *[len(passed.dropna())] * 2]
    assert [step["rows"] for step in sample.account.steps] == expected
    assert sample.account.missing == passed[["gap", "z"]].isna().sum().to_dict()
    assert np.array_equal(sample.places, passed.dropna().index + 1)


def test_clusters_are_read_as_typed(file):
    path = file("y,home\n0,1.1\n1,1.10\n0,1.2\n1,1.2\n")
    sample = clean_file(str(path), Recipe(), Roles("y", cluster="home"), Usage([], None))
    assert sample.survey.analysed_clusters == 3


def test_test_data_may_give_a_labelled_outcome_by_its_codes(file, tmp_path):
    labels = {"y": {0: "Normal", 1: "Low"}}
    pyreadstat.write_sav(DATA[["y"]], path := tmp_path / "d.sav", variable_value_labels=labels)
    assert list(clean_like(str(file("y\n1\n0\n1\n")), read(path, "y ~ 1"), []).y) == [1, 0, 1]
