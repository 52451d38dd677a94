"""The default study gives the numbers printed in the lectures."""

from pytest import approx


def test_rate_model(default_study):
    table = default_study.table("coefficients", model="rate")
    assert list(table["estimate"]) == approx([0.82539, -0.50822], abs=5e-6)
    assert list(table["std_error"]) == approx([0.32548, 0.08469], abs=5e-6)
    row = default_study.row("comparison", model="rate")
    assert [row["null_deviance"], row["deviance"], row["aic"]] == approx(
        [675.38, 638.28, 642.28], abs=5e-3
    )
    assert row["iterations"] == 4


def test_likelihood_grid(default_study):
    best, *probes = default_study.table("likelihood_grid").to_dict("records")
    assert [best["beta_0"], best["beta_1"], best["log_lik"]] == approx(
        [0.8196393, -0.5070140, -319.1405929], abs=1e-7
    )
    assert [probe["log_lik"] for probe in probes] == approx([-416.5815, -3250.049], abs=5e-4)


def test_quadratic_model(default_study):
    row = default_study.row("comparison", model="quadratic")
    assert [row["log_lik"], row["aic"], row["bic"]] == approx([-316.105, 642.21, 664.202], abs=1e-3)
    assert [row["log_loss"], row["r2_mcfadden"]] == approx([0.5259646, 0.06391612], abs=1e-7)
    assert row["likelihood"] == approx(5.217357e-138, rel=1e-6, abs=0)
    saturated = default_study.row("comparison", model="saturated")
    assert (saturated["parameters"], saturated["deviance"], saturated["aic"]) == (601, 0, 1202)
    assert not default_study.row("goodness_of_fit", model="quadratic", test="deviance")["applies"]


def test_classification(default_study):
    table = default_study.table("classification", model="quadratic", sample="apparent")
    low, fixed, high, youden, corner = table.to_dict("records")
    assert [fixed[key] for key in ("tn", "fn", "fp", "tp")] == [438, 137, 13, 13]
    assert [[row[key] for key in ("tn", "fn", "fp", "tp")] for row in (low, high)] == [
        [200, 31, 251, 119],
        [451, 150, 0, 0],
    ]
    assert [fixed["f1"], fixed["balanced_accuracy"]] == approx([0.148, 0.529], abs=5e-4)
    for best in (youden, corner):
        assert [best["threshold"], best["specificity"], best["sensitivity"]] == approx(
            [0.222457, 0.5698448, 0.6933333], abs=1e-6
        )


def test_roc(default_study):
    auc = default_study.row("performance", model="quadratic", sample="apparent", metric="auc")
    assert auc["estimate"] == approx(0.674, abs=5e-4)
    points = default_study.table("roc", model="quadratic", sample="apparent")
    assert list(points["threshold"][:4]) == approx(
        [-float("inf"), 0.1069478, 0.1080786, 0.1100684], abs=1e-7
    )


def test_validation_is_on(default_study):
    assert set(default_study.table("resampling")["total"]) == {10 * 23, 2000}  # 23 repeats
    null = default_study.table("performance", model="null", metric="auc")
    assert list(null["estimate"]) == [0.5, 0.5, 0.5]
    corrected = default_study.row(
        "performance", model="quadratic", sample="optimism_corrected", metric="auc"
    )
    assert 0.655 < corrected["estimate"] < 0.672


def test_findings(default_study):
    assert "cannot tell “quadratic” and “rate” apart" in default_study.report
    assert "642.21 and 642.28" in default_study.report
