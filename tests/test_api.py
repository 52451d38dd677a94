"""What the Python interface must keep track of: rows, indexes and a saved model's settings."""

import numpy as np
import pandas as pd
import pytest
from support import DATA, R, close

import logitflow as lf


@pytest.mark.parametrize(
    ("formula", "options", "changed"),
    [
        ("s ~ x", {"trials": "m"}, {"m": DATA["m"] + 5}),
        ("s ~ x", {"trials": "m"}, {"m": DATA["m"] + np.append([-1, 1], np.zeros(238))}),
        ("y ~ x", {}, {"y": 1 - DATA["y"]}),
    ],
)
def test_compare_refuses_other_trials_or_outcomes(formula, options, changed):
    model = lf.fit(formula, DATA, **options)
    assert len(lf.compare({"a": model, "b": lf.fit(formula, DATA[::-1], **options)})) == 2
    with pytest.raises(lf.Refusal, match="different rows, outcomes, trials"):
        lf.compare({"a": model, "b": lf.fit(formula, DATA.assign(**changed), **options)})


def test_a_saved_model_keeps_its_level_and_profile(tmp_path):
    model = lf.fit("y ~ z + b", DATA, intervals="profile", level=0.9)
    model.save(tmp_path / "model.npz")
    loaded = lf.load(tmp_path / "model.npz")
    close(loaded.coefficients["conf_low"], R["study"]["profile"]["low"])
    assert loaded.predict_interval(DATA).equals(model.predict_interval(DATA))
    assert repr(loaded) == repr(model)


def test_a_study_s_model_keeps_its_level_and_profile(study):
    study.write("""
        models: {m: y ~ z + b}
        inference: {level: 0.9, intervals: profile}
    """).run("results/models/m.npz")
    table = lf.load(study.results / "models/m.npz").coefficients
    close(table["conf_high"], R["study"]["profile"]["high"])


@pytest.mark.parametrize("kind", ["Int64", "UInt16", "Float64", "string", "int64[pyarrow]"])
@pytest.mark.parametrize("first", [0, 999, None])
def test_a_nullable_index_is_only_labels(kind, first):
    data = DATA.set_axis(pd.Index(pd.array([first, *range(1, len(DATA))], kind)))
    model = lf.fit("y ~ gap", data)
    close(model.deviance, lf.fit("y ~ gap", DATA).deviance)
    assert model.predict(data).index.equals(data.index)
    assert len(lf.compare({"a": model, "b": lf.fit("y ~ x", data.dropna())})) == 2


def test_roc_pairs_series_by_their_index():
    expected = lf.roc(*DATA[["y", "x"]].to_numpy().T, weights=DATA["f"].to_numpy()).auc
    close(lf.roc(DATA["y"], DATA["x"].sort_values(), weights=DATA["f"][::-1]).auc, expected)
    kept = DATA.dropna()
    with pytest.raises(lf.Refusal, match="indexes differ"):
        lf.roc(kept["y"], kept["x"].reset_index(drop=True))


def test_an_impossible_null_model_leaves_r2_empty():
    table = lf.compare({"m": lf.fit("y ~ 0 + a", DATA, link="log")})
    assert table[["r2_mcfadden", "r2_nagelkerke"]].isna().all(axis=None)
    assert table["r2_tjur"][0] > 0
