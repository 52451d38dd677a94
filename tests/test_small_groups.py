"""A group of a few people shows in no table, sentence or figure, directly or by subtraction."""

import numpy as np
import pytest
from support import DATA, analysed

from benchmarks.in_process import analyse
from logitflow.presentation.figures.drawing import draw
from logitflow.presentation.manuscript.effects_table import effects_table
from logitflow.presentation.report import effect_tables, prediction_tables, sample_tables
from logitflow.presentation.report.meaning import meaning
from logitflow.results.registry import Drawing


def in_wards(tiny="annex"):
    wards = np.array([tiny] * 2 + ["east"] * 30 + ["west"] * (len(DATA) - 32), object)
    return DATA.assign(ward=wards)


def validated(data, test=None, **validation):
    config = {"outcome": {"column": "y"}, "models": {"m": "y ~ x"}}
    return analyse(config | {"validation": {"folds": 0, **validation}}, data, test)


@pytest.mark.parametrize("tiny", ["annex", None])
def test_a_tiny_subgroup_cannot_be_found_by_subtraction(tiny):
    grid = prediction_tables.by_subgroup(validated(in_wards(tiny), by=["ward"]), "m")
    assert [row[0] for row in grid.rows[1:]] == ["west"] and "by subtraction" in grid.notes[-1]


def test_a_few_test_rows_are_not_described():
    assert not sample_tables.training_and_test(validated(DATA, DATA[:2])).rows
    assert sample_tables.training_and_test(validated(DATA, DATA[:5])).rows


@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ x + x:ward + z"])
@pytest.mark.parametrize("smallest", [1, 5, 10_000])
def test_effects_in_a_tiny_group_stay_in_the_csv(formula, smallest):
    results = analysed(
        in_wards(),
        models={"m": formula},
        effects=[{"of": "x", "by": "ward", "change": 1}],
        report={"smallest_group": smallest},
    )
    grids = (
        effect_tables.contrasts(results, effect_tables.quoted(results, "m")),
        effects_table(results),
    )
    figures = [Drawing("contrasts"), Drawing("dose_response")]
    drawn = [
        text.get_text()
        for each in figures
        for text in draw(results, each, 30).findobj(lambda artist: hasattr(artist, "get_text"))
    ]
    assert draw(results, Drawing("effects", "m"), 30).axes
    lines = {row["group"] for row in results.rows("effect_curves")}
    assert ("ward=annex" in lines) == (smallest == 1 and "ward" in formula)
    for shown in (meaning(results, "m"), *(grid.rows for grid in grids), drawn):
        assert ("annex" in str(shown)) == (smallest == 1)
    assert ("CSV tables alone" in str(meaning(results, "m"))) == (smallest > 1)
