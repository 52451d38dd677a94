"""One table gives one sample, whatever holds it: values keep their types and their labels."""

import gzip
import struct
import zipfile
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest
from support import DATA, close, read

import logitflow as lf
from logitflow import limits
from logitflow.columns.column import Categories
from logitflow.columns.labels import doubtful_codes
from logitflow.data.cleaning import clean, clean_like
from logitflow.data.readers.frames import open_frame
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles
from logitflow.inference.effects import marginal_effects
from logitflow.inference.fitting import fit_model
from logitflow.inference.variables import variables
from logitflow.models.protocol import Spec
from logitflow.syntax.terms import Usage

SITES = {1: "west", 2: "east", 3: "north", 9: "Refused"}
FORMULA = "y ~ site + age + bmi + dose + stay + wait + late + coast + heavy"
RECIPE = {
    "missing": {"site": ["Refused"], "age": ["999"], "bmi": ["99.9"]},
    "derive": {
        "wait": "left - seen",
        "late": "seen >= '2024-02-10'",
        "coast": "site %in% c('west', 'east')",
        "heavy": "bmi >= 27.3",
    },
    "filter": "dose %in% c(0.1, 0.35, 1.15) & stay > 1 & id != 9007199254740993",
    "levels": {"site": ["north", "east", "west"]},
}


def table(seed, rows=90):
    """Python's own values, with None for a gap."""
    random = np.random.default_rng(seed)

    def draw(values):
        return [
            values[at] if random.random() > 0.04 else None
            for at in random.integers(len(values), size=rows)
        ]

    days = [date(2024, 1, 20) + timedelta(day) for day in range(40)]
    return {
        "id": draw([2**53 + step for step in range(8)]),
        "y": draw(["yes", "no"]),
        "site": draw([1, 1, 2, 2, 3, 3, 9]),
        "age": draw([*range(20, 50), 999]),
        "bmi": draw([19.1, 22.7, 27.3, 27.3, 31.9, 35.3, 99.9]),
        "dose": draw([0.1, 0.35, 1.15, 1.15, 2.3]),
        "stay": draw([timedelta(hours=6 * step) for step in range(2, 30)]),
        "seen": draw(days),
        "left": draw([datetime(2024, 3, 1) + timedelta(hours=9 * step) for step in range(50)]),
    }


def each(values, change):
    return [None if value is None else change(value) for value in values]


def as_arrow(columns):
    changed = {
        "dose": each(columns["dose"], lambda v: Decimal(str(v))),
        "site": each(columns["site"], SITES.get),
    }
    arrow = pa.table(columns | changed)
    kinds = {"bmi": pa.float32(), "age": pa.int16(), "site": pa.dictionary(pa.int8(), pa.string())}
    arrow = arrow.cast(pa.schema([(f.name, kinds.get(f.name, f.type)) for f in arrow.schema]))
    zoned = pa.array(pd.DatetimeIndex(columns["left"]).tz_localize("Asia/Tokyo"))
    return arrow.set_column(arrow.column_names.index("left"), "left", zoned)


def as_objects(columns):
    return pd.DataFrame(columns | {"site": each(columns["site"], SITES.get)}, dtype=object)


def as_text(columns, form):
    frame = as_objects(columns | {"seen": each(columns["seen"], lambda day: day.strftime(form))})
    return frame.assign(stay=each(columns["stay"], lambda stay: stay / timedelta(1)))


def write_sheet(columns, path):
    frame = as_text(columns, "%d/%m/%Y").assign(id=each(columns["id"], str), seen=columns["seen"])
    first = frame["bmi"].first_valid_index()
    frame.loc[first, "bmi"] = str(frame["bmi"][first]).replace(".", ",")  # typed as text
    frame.to_excel(str(path), index=False)


def write_labelled(columns, path):
    stata = path.suffix == ".dta"
    epoch, unit = (datetime(1960, 1, 1), 1e3) if stata else (datetime(1582, 10, 14), 1)
    day = 1 if stata else 86_400
    frame = pd.DataFrame(
        columns
        | {
            "id": [str(value or "") for value in columns["id"]],
            "y": each(columns["y"], {"yes": 1, "no": 2}.get),
            "stay": each(columns["stay"], lambda stay: stay / timedelta(1) * day),
            "seen": each(columns["seen"], lambda seen: (seen - epoch.date()).days * day),
            "left": each(columns["left"], lambda left: (left - epoch).total_seconds() * unit),
        }
    )
    labels = {"site": SITES, "y": {1: "yes", 2: "no"}, "age": {999: "Not asked"}}
    if stata:
        frame = frame.astype(dict.fromkeys(labels, "Int32")).astype(dict.fromkeys(labels, object))
        frame = frame.where(frame.notna(), np.nan).assign(bmi=frame["bmi"].astype("float32"))
        formats = {"seen": "%tdDD/NN/CCYY", "left": "%tc"}
        pyreadstat.write_dta(frame, path, variable_value_labels=labels, variable_format=formats)
    else:
        formats = {"seen": "EDATE10", "left": "DATETIME20", "stay": "DTIME11"}
        options = {"variable_format": formats, "compress": path.suffix == ".zsav"}
        pyreadstat.write_sav(frame, path, variable_value_labels=labels, **options)


def as_nullable(columns):
    kinds = {"id": "Int64", "age": "Int16", "bmi": "Float32", "dose": "Float64", "site": "category"}
    frame = as_objects(columns).astype(kinds | {"y": "string", "stay": "m8[ns]"})
    return frame.astype({"seen": "M8[s]", "left": "M8[ns]"})


FILES = {
    "csv": lambda c, path: (
        as_objects(c).assign(stay=pd.to_timedelta(c["stay"])).to_csv(path, index=False)
    ),
    "txt.gz": lambda c, path: (
        as_text(c, "%d/%m/%Y")
        .infer_objects()
        .assign(id=each(c["id"], str))
        .to_csv(path, sep=";", decimal=",", na_rep="?", index=False)
    ),
    "data": lambda c, path: as_text(c, "%b %d, %Y").to_csv(
        path, sep="\t", na_rep="#NULL!", index_label=False
    ),
    "xlsx": write_sheet,
    "ods": write_sheet,
    "dta": write_labelled,
    "sav": write_labelled,
    "zsav": write_labelled,
    "parquet": lambda c, path: pyarrow.parquet.write_table(as_arrow(c), path, row_group_size=25),
    "pandas.parquet": lambda c, path: as_nullable(c).set_index(np.arange(90) ** 2).to_parquet(path),
}
TABLES = {
    "objects": as_objects,
    "nullable": as_nullable,
    "arrow": as_arrow,
    "arrow in pandas": lambda columns: as_arrow(columns).to_pandas(types_mapper=pd.ArrowDtype),
}


def by_hand(columns):
    rows = {}
    for place, values in enumerate(zip(*columns.values(), strict=True), 1):
        id_, y, site, age, bmi, dose, stay, seen, left = values
        if None in values or site == 9 or age == 999 or bmi == 99.9:
            continue
        if dose != 2.3 and stay > timedelta(1) and id_ != 2**53 + 1:
            wait = (left - datetime(*seen.timetuple()[:3])) / timedelta(1)
            truths = [str(t).upper() for t in (seen >= date(2024, 2, 10), site < 3, bmi >= 27.3)]
            rows[place] = [y, SITES[site], age, bmi, dose, stay / timedelta(1), wait, *truths]
    return rows


def plain(column):
    if isinstance(column, Categories):
        return [column.levels[code] for code in column.codes]
    return column.tolist()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("holder", [*FILES, *TABLES])
def test_every_format_gives_the_same_sample(tmp_path, holder, seed):
    columns, recipe = table(seed), Recipe(**RECIPE)
    if holder in FILES:
        FILES[holder](columns, path := tmp_path / f"table.{holder}")
        source = recipe.open(path, list(columns), training=True)
    else:
        source = open_frame(TABLES[holder](columns))
    recipe = Recipe(**RECIPE | {"derive": RECIPE["derive"] | {"stay": "stay + 0"}})
    sample = clean(source, recipe, Roles("y", event="yes", cluster="id"), Usage.of([FORMULA]))
    rows = zip(*(plain(sample.frame[name]) for name in FORMULA.split()[::2]), strict=True)
    expected = by_hand(columns)
    assert dict(zip(sample.places.tolist(), map(list, rows), strict=True)) == expected
    assert sample.frame["site"].levels == ("north", "east", "west")
    assert sample.survey.analysed_clusters == len({columns["id"][at - 1] for at in expected})
    assert [name for name in source.names if name] == list(columns)


def test_a_stata_float_is_the_decimal_typed(tmp_path):
    bmi = np.array([27.3, 99.9, 19.1, 27.3], np.float32)
    pd.DataFrame({"y": [0, 1, 0, 1], "bmi": bmi}).to_stata(path := tmp_path / "d.dta")
    sample = read(path, "y ~ bmi", missing={"bmi": ["99.9"]}, filter="bmi >= 27.3")
    assert plain(sample.frame["bmi"]) == [27.3, 27.3]


def test_categoricals_keep_their_order_and_stay_categories(tmp_path):
    ward = pa.DictionaryArray.from_arrays([0, 1, 1, 0, 1], ["z", "a"])
    arrow = pa.table({"y": [0, 1, 0, 1, 1], "ward": ward})
    for data in (arrow, arrow.to_pandas(types_mapper=pd.ArrowDtype), arrow.to_pandas()):
        assert list(lf.fit("y ~ ward", data).coefficients["term"]) == ["(Intercept)", "warda"]
    DATA[["y", "k"]].astype({"k": "category"}).to_parquet(path := tmp_path / "d.parquet")
    assert read(path, "y ~ .").frame["k"].levels == ("0", "1", "2", "3")


def test_long_identifiers_stay_apart(tmp_path):
    ids = [*range(200), 2**53, 2**53 + 1, 10**15 + 1, 10**15 + 2]
    pd.DataFrame({"y": np.resize([0, 1], 204), "id": ids}).to_csv(path := tmp_path / "d.csv")
    assert len(set(plain(read(path, "y ~ f", derive={"f": "factor(id)"}).frame["f"]))) == 204
    assert len(lf.fit("y ~ factor(id)", DATA.assign(id=DATA["k"] + 10**15)).coefficients) == 4


@pytest.fixture
def spss(tmp_path):
    def write(labels, formats=None, **columns):
        frame = pd.DataFrame(columns)
        frame = frame.assign(y=np.resize([0, 1, 1], len(frame)))
        path = tmp_path / "d.sav"
        pyreadstat.write_sav(frame, path, variable_value_labels=labels, variable_format=formats)
        return path

    return write


def test_text_codes_keep_their_labels(spss):
    labels = {"s": {"B": "other", "C": "other", "A": "west", "X": "no answer"}}
    path = spss(labels, s=list("ABCXABCD"))
    for missing in ("X", "No answer"):
        sample = read(path, "y ~ s + a", missing={"s": [missing]}, derive={"a": "s == 'A'"})
        assert sample.frame["s"].levels == ("west", "other (B)", "other (C)", "D")
        assert plain(sample.frame["a"]).count("TRUE") == 2


def test_times_run_past_a_day(spss):
    path = spss({}, {"t": "TIME8"}, t=[3600.0, 25 * 3600, 26 * 3600])
    sample = read(path, "y ~ t + h", derive={"h": "as.numeric(t) * 24"})
    assert plain(sample.frame["t"]) == ["01:00:00", "25:00:00", "26:00:00"]
    close(sample.frame["h"], [1, 25, 26])


SCALE = {1: "none", 2: "little", 3: "some", 4: "much", 5: "full"}


@pytest.mark.parametrize(
    ("values", "labels", "doubtful"),
    [
        ([*range(18, 81), 99], {99: "x"}, [99]),
        ([*range(18, 100)], {98: "Don't know", 99: "Refused"}, [98, 99]),
        ([1, 2, 3, 4, 5, 8, 9], SCALE | {8: "x", 9: "z"}, [8, 9]),
        ([-9, 1, 2, 3, 4, 5, 7], SCALE | {-9: "x", 7: "z"}, [-9, 7]),
        ([0, 1, 9], {0: "no", 1: "yes", 9: "x"}, [9]),
        ([1, 2, 5], SCALE, []),
        ([*range(11)], {0: "left", 10: "right"}, []),
        ([-2, -1, 0, 1, 2], {-2: "against", 2: "for"}, []),
        ([*range(13), 24], {24: "24 or more"}, []),
        ([0, 1, 2, 3, 7, 12], {0: "none", 7: "4-10 times", 12: "monthly"}, []),
    ],
)
def test_which_labelled_codes_are_no_quantity(values, labels, doubtful):
    assert sorted(doubtful_codes(np.array(values, float), labels)) == doubtful


def test_no_answer_is_not_a_quantity(spss, tmp_path):
    labels = {"trust": SCALE | {9: "Don't know"}, "age": {99: "Refused"}}
    path = spss(labels, trust=[1, 2, 3, 4, 5, 9] * 4, age=[*range(30, 53), 99])

    def fit(formula, **recipe):
        return fit_model(read(path, formula, **recipe), Spec(formula)).model

    for formula, recipe in (
        ("y ~ as.numeric(trust)", {}),
        ("y ~ age", {}),
        ("y ~ high", {"derive": {"high": "trust >= 4"}}),
        ("y ~ trust", {"filter": "age >= 35"}),
    ):
        with pytest.raises(lf.Refusal, match=r"labelled code 9.*data.missing"):
            fit(formula, **recipe)
    assert fit("y ~ trust + I(age == 'Refused')").training.n == 24
    assert fit("y ~ I(trust %in% c(4, 5))").training.n == 24
    assert fit("y ~ age", missing={"age": []}).training.n == 24
    assert fit("y ~ as.numeric(trust)", missing={"trust": ["9"]}).training.n == 20
    model = fit("y ~ age", filter="age < 99")
    with pytest.raises(lf.Refusal, match="labelled code 99"):
        model.predict(open_frame(pd.DataFrame({"age": [40, 99]})))


def test_a_later_file_takes_the_training_labels(spss, tmp_path):
    path = spss({"site": SITES}, site=[1, 2, 3, 9, 1, 2])
    recipe = {"missing": {"site": ["Refused"]}, "derive": {"e": "site == 'east' | site == 3"}}
    for values in ("2,1,9,3", "east,west,Refused,north"):
        (test := tmp_path / "test.csv").write_text("y,site\n1," + values.replace(",", "\n0,"))
        sample = clean_like(str(test), read(path, "y ~ e", **recipe), ["e"])
        assert plain(sample.frame["e"]) == ["TRUE", "FALSE", "TRUE"]


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    for row in [
        [],
        [None, "y", "site", "x"],
        *([None, at % 2, f"s{at // 3}", at + 0.125] for at in range(6)),
    ]:
        book.active.append(row)
    return book


def test_numeric_cells_keep_their_value_beside_text(book, tmp_path):
    book.active["D4"] = "1,02"
    book.save(path := tmp_path / "d.xlsx")
    assert plain(read(path, "y ~ x").frame["x"])[:3] == [0.125, 1.02, 2.125]


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_merged_cells_hold_for_all_their_rows(tmp_path, suffix):
    frame = pd.DataFrame({"site": list("aaabbb"), "id": range(6), "y": [0, 1] * 3})
    frame.set_index(["site", "id"]).to_excel(
        path := str(tmp_path / f"d.{suffix}"), startrow=2, startcol=1
    )
    assert plain(read(path, "y ~ site").frame["site"]) == list("aaabbb")


def test_hidden_sheets_and_odd_archives(book, tmp_path):
    book.copy_worksheet(book.active).sheet_state = "hidden"
    book.save(path := tmp_path / "d.xlsx")
    content = bytearray(path.read_bytes())
    struct.pack_into("<H", content, 10, 1)  # the first entry's time, in one of its two records
    path.write_bytes(content)
    assert len(read(path, "y ~ x")) == 6


def test_a_stray_cell_is_passed_over_or_refused(book, tmp_path):
    book.active["D200000"] = " "
    book.active["XFD1048576"].number_format = "0.0"  # formatted, but empty
    book.save(path := tmp_path / "d.xlsx")
    assert len(read(path, "y ~ x")) == 6
    book.active["BZ1048576"] = " "
    book.save(path)
    with pytest.raises(lf.Refusal, match="row 1,048,576 and column 78, past the limit"):
        read(path, "y ~ x")


def test_a_file_may_expand_only_so_far(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ANY_EXPANSION", 10**6)
    (path := tmp_path / "d.csv.gz").write_bytes(gzip.compress(b"y,x\n" + b"0,1\n1,2\n" * 10**6))
    with zipfile.ZipFile(book := tmp_path / "d.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 10**7)
    for each in (path, book):
        with pytest.raises(lf.Refusal, match="expands to over 100 times"):
            read(each, "y ~ x")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_rows_under_the_header(tmp_path, suffix):
    data = DATA[["y", "x", "a"]][:30]
    captions = pd.DataFrame(
        {"y": ["Did it\nhappen?", "0/1"], "x": ["How much?", "kg"], "a": ["Where?", ""]}
    )
    paths = [tmp_path / f"{name}.{suffix}" for name in ("survey", "plain")]
    for path, frame in zip(paths, (pd.concat([captions, data]), data), strict=True):
        (frame.to_csv if suffix == "csv" else frame.to_excel)(path, index=False)
    with pytest.raises(lf.Refusal, match=r"questions or units.*data.skip_rows: 2"):
        read(paths[0], "y ~ x + a")
    sample = read(paths[0], "y ~ x + a", skip_rows=2)
    close(sample.frame["x"], data["x"])
    for path in paths:  # a later file loses only such rows
        close(clean_like(str(path), sample, ["x"]).frame["x"], data["x"])


def test_another_kind_of_file_is_named(tmp_path):
    (path := tmp_path / "d.rds").write_bytes(b"X\n\0\0\0\3")
    with pytest.raises(lf.Refusal, match=r"does not read this kind of '\.rds' file"):
        read(path, "y ~ x")


def test_a_stray_code_does_not_make_a_slope(spss):
    path = spss({"site": SITES}, site=[*[1, 2, 3] * 8, 0])

    def fit(formula, **recipe):
        return fit_model(sample := read(path, formula, **recipe), Spec(formula)) and sample

    with pytest.raises(lf.Refusal, match="a label for every value but '0'"):
        fit("y ~ site")
    for recipe in ({"filter": "site > 0"}, {"missing": {"site": ["0"]}}):
        assert fit("y ~ site", **recipe).frame["site"].levels == ("west", "east", "north")
    assert len(fit("y ~ factor(site)").places) == len(fit("y ~ as.numeric(site)").places) == 25
    scale = spss({"x": {1: "low", 3: "middle", 5: "high"}}, x=[1, 2, 3, 4, 5] * 4)
    close(read(scale, "y ~ x").frame["x"], [1, 2, 3, 4, 5] * 4)


def test_a_new_name_keeps_the_labels(spss):
    path = spss({"v1": SITES, "v2": {99: "Refused"}}, v1=[1, 2, 3, 9] * 3, v2=[*range(30, 41), 99])
    derive = {"site": "v1", "age": "v2", "known": "na_if(v1, 9)"}
    assert read(path, "y ~ site", derive=derive).frame["site"].levels == tuple(SITES.values())
    with pytest.raises(lf.Refusal, match="age is used as a quantity"):
        fit_model(read(path, "y ~ age", derive=derive), Spec("y ~ age"))
    for name, label, left in (("site", "Refused", 9), ("age", "Refused", 11), ("known", "east", 6)):
        assert len(read(path, f"y ~ {name}", derive=derive, missing={name: [label]}).y) == left


def test_missing_codes_that_would_match_nothing(spss):
    path = spss({"x": {8: "Don’t know", 9: "Refused"}}, x=[1, 2, 3, 8, 9, 4])
    for word in ("8:9", "8-9", "8 thru 9", ">= 8", "<0", "-9:-1"):
        with pytest.raises(lf.Refusal, match="ranges are not read"):
            read(path, "y ~ x", missing={"x": [word]})
    with pytest.raises(lf.Refusal, match="Did you mean 'Don’t know'"):
        read(path, "y ~ x", missing={"x": ["Don't know"]})
    harmless = ["8", "refused", "-9", "Not asked", "<0.5", "n/a"]  # as in a list that columns share
    close(read(path, "y ~ x", missing={"x": harmless}).frame["x"], [1, 2, 3, 4])


def write_rows(path, rows):
    if path.suffix == ".csv":
        width = max(map(len, rows))
        lines = (",".join(map(str, [*row, *[""] * (width - len(row))])) for row in rows)
        path.write_text("\n".join(lines) + "\n")
        return path
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


HEADER, UNITS = ["id", "y", "x"], ["", "yes/no", "kg"]
ROWS = [[at, at % 2, at + 0.5] for at in range(1, 13)]


@pytest.mark.parametrize("name", ["data.csv", "data.xlsx"])
def test_skip_rows_costs_no_data(tmp_path, name):
    def rows_left(top, skip_rows):
        return len(read(write_rows(tmp_path / name, [*top, *ROWS]), "y ~ x", skip_rows=skip_rows).y)

    for top, skip_rows, advice in (
        ([["Our study"], HEADER], 1, "Leave it out"),
        ([HEADER, []], 1, "Leave it out"),
        ([HEADER, UNITS, []], 2, "Set it to 1"),
        ([["Our study"], HEADER, UNITS], 3, "Set it to 1"),
    ):
        with pytest.raises(lf.Refusal, match=f"would skip a row of data.*{advice}"):
            rows_left(top, skip_rows)
    assert rows_left([["Our study"], HEADER, UNITS, []], 1) == 12
    assert rows_left([["Our study"], HEADER, ["", "yes/no", 100]], 1) == 12
    assert rows_left([HEADER, [1, 2, 3]], 1) == 12


@pytest.mark.parametrize("name", ["data.csv", "data.xlsx"])
def test_summaries_under_the_table(tmp_path, name):
    for bottom in (
        [["Total (n = 12)", 1, 84]],
        [["Total", 1, 84], ["Mean", 1, 7], ["SD", 1, 3]],
        [[], ["Mean", 1, 7], ["SD", 1, 3]],
        [["Total", 1, 84], ["Notes"], ["Weighed at entry"]],
    ):
        with pytest.raises(lf.Refusal, match="totals or other summaries"):
            read(write_rows(tmp_path / name, [HEADER, *ROWS, *bottom]), "y ~ x")
    noted = write_rows(tmp_path / name, [HEADER, *ROWS, ["Notes:"], ["Weighed at entry"]])
    close(read(noted, "y ~ id").frame["id"], range(1, 13))
    for last in ("Average", "Total hip"):
        rows = [HEADER, ["Poor", 0, 1], ["Good", 1, 2], [last, 1, 3]]
        assert len(read(write_rows(tmp_path / name, rows), "y ~ x").y) == 3


def test_a_header_merged_over_two_rows(tmp_path):
    path = write_rows(tmp_path / "data.xlsx", [["id", "y", "Laboratory"], ["", "", "x"], *ROWS])
    book = openpyxl.load_workbook(path)
    for cells in ("A1:A2", "B1:B2"):
        book.active.merge_cells(cells)
    book.save(path)
    close(read(path, "y ~ x").frame["x"], [row[2] for row in ROWS])


@pytest.mark.parametrize("name", ["data.csv", "data.xlsx"])
@pytest.mark.parametrize("levels", [["EU", "NA"], ["1", "?"]])
def test_a_listed_level_is_not_missing(tmp_path, name, levels):
    path = write_rows(tmp_path / name, [["y", "x"], *enumerate(levels), *enumerate(levels), [1]])
    assert plain(read(path, "y ~ x", levels={"x": levels}).frame["x"]) == levels * 2


@pytest.mark.parametrize("name", ["data.csv", "data.xlsx"])
@pytest.mark.parametrize(
    ("term", "recipe"),
    [
        ("factor(icd)", {}),
        ("f", {"derive": {"f": "factor(icd)"}}),
        ("icd", {"levels": {"icd": ["250.1", "250.10", "401"]}}),
    ],
)
def test_codes_that_differ_only_as_text_stay_apart(tmp_path, name, term, recipe):
    events = {"250.1": 1, "250.10": 3, "401": 2}
    rows = [[int(at < count), code] for code, count in events.items() for at in range(4)]
    path, formula = write_rows(tmp_path / name, [["y", "icd"], *rows]), f"y ~ {term}"
    model = fit_model(read(path, formula, **recipe), Spec(formula)).model
    for code, count in events.items():  # also in a file that has one of them alone
        new = write_rows(tmp_path / f"new-{name}", [["id", "icd"], [1, code]])
        close(model.predict(model.recipe.open(new, ["icd"]))["estimate"], count / 4)


def test_numbers_spelt_in_two_ways_stay_one(tmp_path):
    rows = [["y", "k", "x"], [0, "1", "0.5"], [1, "1.0", "0.50"], [0, "2", "1"]]
    frame = read(write_rows(tmp_path / "data.csv", rows), "y ~ factor(k) + x").frame
    close([frame["k"], frame["x"]], [[1, 1, 2], [0.5, 0.5, 1]])


def test_totals_at_the_top_of_a_sheet_are_refused(tmp_path):
    rows = [["id", "y", "x"], ["Total", 1, 3], ["a", 0, 1], ["b", 1, 2]]
    with pytest.raises(lf.Refusal, match="at the top"):
        read(write_rows(tmp_path / "data.xlsx", rows), "y ~ x")


def test_letter_case_hides_no_relation(tmp_path):
    path = write_rows(tmp_path / "data.csv", [["id", "y", "AGE"], *ROWS])

    def effects(formula, **derive):
        fitted = fit_model(read(path, formula, derive=derive), Spec(formula))
        return pd.DataFrame(marginal_effects(fitted, variables(fitted.data), 0.95))

    expected = effects("y ~ age + I(age^2)")
    for formula, square in (("age + sq", "AGE^2"), ("AGE + sq", "age * Age")):
        found = effects(f"y ~ {formula}", sq=square)
        assert list(found["variable"]) == formula.split()[:1]
        close(found[["estimate", "std_error"]], expected[["estimate", "std_error"]], 1e-5)
    with pytest.raises(lf.Refusal, match="'age' could be the file's column, or 'AGE' from"):
        effects("y ~ age", AGE="AGE / 10")
    close(read(path, "y ~ age", derive={"age": "age * 2"}).frame["age"], range(3, 27, 2))
