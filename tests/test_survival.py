"""Survival and covariates end to end: leaks, designs, awkward sheets and real cohorts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from microarray_ensembles import (
    Dataset,
    InputError,
    SelectBoostingSurvival,
    evaluate,
    inspect,
    load_model,
    make_model,
    predict,
    read_expression,
    survival_array,
    train,
)

FOLLOWED = {"time": "time", "event": "event"}
QUICK = {"n_jobs": 1, "repeats": 1, "progress": False, "methods": "select-boosting"}


def study(n=120, own=1.0, clinical=0.0, seed=1, genes=200, name="data"):
    """Ten genes follow a factor of their own, and ten more echo age."""
    rng = np.random.default_rng(seed)
    factor, age = rng.normal(size=(2, n))
    X = pd.DataFrame(rng.normal(size=(n, genes)), [f"{name}{seed}x{k}" for k in range(n)])
    X.iloc[:, :20] += np.repeat(np.c_[factor, age], 10, axis=1)
    until, followed = rng.exponential(np.exp(-own * factor - clinical * age)), rng.uniform(0, 3, n)
    samples = {"time": np.fmin(until, followed), "event": (until < followed) * 1}
    samples |= {"age": 60 + 10 * age, "grade": rng.choice(["low", "high"], n)}
    return Dataset(X.add_prefix("g"), samples=pd.DataFrame(samples, X.index), name=name)


def changed(data, **columns):
    return replace(data, samples=data.samples.assign(**columns))


def test_a_scored_patient_teaches_nothing():
    data, held_out = study(), np.arange(120) >= 80
    other = changed(data, time=data.samples.time.mask(held_out, data.samples.time[::-1].to_numpy()))
    other = changed(other, event=data.samples.event ^ held_out, age=[*data.samples.age[:-1], 99])
    other.X = data.X.mul([1] * 119 + [-1], axis=0)
    settings = (
        FOLLOWED | QUICK | {"test": held_out, "covariates": ["age", "grade"], "methods": None}
    )
    one, two = (evaluate(d, **settings) for d in (data, other))
    kept, columns = (
        one.predictions["sample"] != data.X.index[-1],
        ["risk_score", "risk", "risk_group"],
    )
    assert set(one.predictions.method) == {
        "select-boosting",
        "clinical",
        "combined",
        "cox-lasso",
        "cox-ridge",
    }
    pd.testing.assert_frame_equal(one.predictions[kept][columns], two.predictions[kept][columns])
    pd.testing.assert_frame_equal(one.signature, two.signature)


@pytest.mark.parametrize("own, verdict", [(1, "yes"), (0, "no")])
def test_the_verdict_and_the_permutation_test(own, verdict):
    result = evaluate(study(own=own), permutations=19, **FOLLOWED, **QUICK)
    assert result.verdict == verdict and np.isnan(result.hazard_ratio.p_value[0])
    assert (result.p_value == 0.05) == (result.permutation.groups.p_value == 0.05) == bool(own)
    assert "by permutation" in result.answer and list(result.panel.max_genes[:2]) == [1, 2]


def test_copies_of_a_patient_give_no_signal():
    scores, rows = {"none": [], "patients": []}, np.repeat(np.arange(40), 3)
    for seed in range(5):  # One study in 40 gets a Yes by luck.
        data = study(40, own=0, seed=seed)
        X = data.X.to_numpy()[rows] + np.random.default_rng(9).normal(0, 0.4, (120, 200))
        y = survival_array(data.samples.event.iloc[rows], data.samples.time.iloc[rows])
        for name, groups in [("none", "none"), ("patients", rows)]:
            result = evaluate(X, y, groups=groups, **QUICK)
            scores[name].append(result.summary.c_index[0])
    assert np.mean(scores["none"]) > 0.7 and abs(np.mean(scores["patients"]) - 0.5) < 0.1
    assert result.risk_groups.patients.sum() == 40


def test_far_longer_follow_up_is_queried_in_the_verdict():
    longer = changed(other := study(seed=2), time=other.samples.time * 6)
    assert "different units" in evaluate(study(), test=longer, **FOLLOWED, **QUICK).judgement.text


def test_a_validation_set_must_code_its_covariates_alike():
    other, asked = study(seed=2), {"covariates": ["age", "grade"]} | FOLLOWED | QUICK
    with pytest.raises(InputError, match="in one way"):
        evaluate(study(), test=changed(other, grade=other.samples.grade + " grade"), **asked)
    result = evaluate(study(), test=changed(other, age=other.samples.age * 12), **asked)
    assert "another unit" in result.judgement.text
    assert "unit" not in evaluate(study(), test=changed(other, grade="low"), **asked).answer


def test_a_batch_beside_a_covariate_is_not_added_value():
    data, late = study(400, own=0, clinical=1), np.arange(400) % 2
    data.X.iloc[:, 20:40] += 1.5 * late[:, None]
    data = changed(data, time=data.samples.time / 4**late, run=late)
    result = evaluate(data, covariates=["age"], **FOLLOWED, **QUICK)
    assert result.added_value["low"] > 0 and result.verdict == "unclear"
    assert "clinical risk" in result.judgement.text


def test_genes_can_add_to_a_covariate_that_marks_one_of_three_classes():
    data, subtype = study(150), np.arange(150) % 3
    data.X.iloc[:, 20:40] += 1.5 * subtype[:, None]
    known = pd.DataFrame({"er": np.where(subtype, "pos", "neg")}, data.X.index)
    assert evaluate(data.X, subtype, covariates=known, **QUICK).verdict == "yes"


def test_a_cohort_that_ends_before_the_stated_time_has_no_brier_score():
    time, event = (other := study(seed=2)).samples.time, other.samples.event
    young = changed(other, time=time.clip(upper=0.6), event=event * (time < 0.6))
    result = evaluate(study(), test=young, at=1, **FOLLOWED, **QUICK)
    assert result.summary.brier.isna().all() and result.calibration_line.empty
    assert result.verdict == "yes" and "Kaplan-Meier" in result.to_html()


@pytest.mark.parametrize("covariates", [None, ["age"]])
def test_a_model_of_several_cohorts_gives_the_first_ones_chances(covariates):
    mild, grave = study(300), study(300, seed=2)
    grave = changed(grave, time=grave.samples.time / 3)
    model = train([mild, grave], at=0.5, covariates=covariates, **FOLLOWED)
    truth = 1 - np.exp(-0.5 * np.exp(np.random.default_rng(0).normal(size=10_000))).mean()
    assert abs(predict(model, study(300, seed=3)).table["risk_by_0.5"].mean() - truth) < 0.06


def test_risks_by_a_horizon_count_those_who_were_left_out(tmp_path):
    data = study(600)
    training = train(data, horizon=2, out=tmp_path / "model.npz", **FOLLOWED)
    truth = 1 - np.exp(-2 * np.exp(np.random.default_rng(0).normal(size=10_000))).mean()
    assert (training.labels == "event by 2").mean() > truth + 0.08
    share = predict(tmp_path / "model.npz", data.X[:2]).prevalence["event by 2"]
    assert abs(share - truth) < 0.05
    values = evaluate(data, horizon=2, **FOLLOWED, **QUICK).predictive_values
    assert np.isclose(values["prevalence"], share)


def test_an_echo_of_a_covariate_that_the_validation_set_lacks_earns_no_yes():
    home, other = study(250, own=0, clinical=1), study(250, own=0, clinical=1, seed=2)
    asked = {"test": changed(other, age=np.nan), "covariates": ["age"]}
    result = evaluate(home, **asked, **FOLLOWED, **QUICK)
    assert result.added_value["low"] > 0 and result.verdict == "unclear"


def test_copies_of_a_patient_do_not_narrow_the_calibration():
    data, rows = study(), np.repeat(np.arange(120), 4)
    X = data.X.to_numpy()[rows] + np.random.default_rng(0).normal(0, 0.1, (480, 200))
    for y in (survival_array(data.samples.event, data.samples.time), data.samples.event.to_numpy()):
        once, copied = evaluate(X[::4], y, **QUICK), evaluate(X, y[rows], groups=rows, **QUICK)
        widths = [r.calibration_line.eval("high - low")["intercept"] for r in (once, copied)]
        assert widths[1] > 0.8 * widths[0] and round(copied.calibration.samples.sum()) <= 120


def test_a_batch_with_its_own_hazard_earns_no_yes():
    data, late = study(own=0), np.arange(120) % 2
    data.X += np.outer(late, np.random.default_rng(1).normal(size=200))
    # Both batches have the same share of events.
    result = evaluate(
        changed(data, time=data.samples.time * 8**late, run=late), **FOLLOWED, **QUICK
    )
    assert result.summary.c_index_low[0] > 0.5 and result.verdict == "unclear"


def test_several_cohorts_and_a_model_for_another(tmp_path):
    cohorts = [study(70, seed=seed, name="centre" + name) for seed, name in enumerate("abc")]
    cohorts[1].X = 2 ** (cohorts[1].X + 8)
    result = evaluate(cohorts, covariates=["age"], **FOLLOWED, **QUICK)
    assert result.verdict == "yes" and result.transfer.mean(axis=None) > 0.6
    assert all(f"70 samples in centre{name}" in result.to_html() for name in "abc")
    train(cohorts[::2], adapt_to=cohorts[1].X, max_genes=8, out=tmp_path / "m.npz", **FOLLOWED)
    assert predict(tmp_path / "m.npz", cohorts[1], **FOLLOWED).score["c_index_low"] > 0.5
    cohorts[0].samples["time"] *= 365
    with pytest.raises(InputError, match="different units"):
        evaluate(cohorts, **FOLLOWED, **QUICK)


def test_a_cohorts_prefix_is_no_patient():
    cohorts = [
        study(n, seed=n, name=name) for n, name in [(40, "oslo"), (41, "rome"), (150, "lund")]
    ]
    for data in cohorts:
        data.X.index = data.samples.index = [f"{data.name}_{k}" for k in range(len(data.X))]
    assert not evaluate(cohorts, **FOLLOWED, **QUICK).settings["groups"]


class Times(BaseEstimator):
    """Predicts a time, as some of scikit-survival's models do, and has no curves."""

    _predict_risk_score = False

    def fit(self, X, y):
        self.coef_ = np.linalg.lstsq(X[:, :10], np.log(y[y.dtype.names[1]]))[0]
        return self

    def predict(self, X):
        return X[:, :10] @ self.coef_


def test_other_estimators_can_be_passed():
    methods = {
        "times": make_pipeline(StandardScaler(), Times()),
        "search": GridSearchCV(SelectBoostingSurvival(7), {"n_steps": [5, 20]}, cv=2),
        "whole": make_model("cox-ridge"),
    }
    settings = QUICK | {"methods": methods, "groups": np.arange(120) // 2, "covariates": ["age"]}
    result = evaluate(study(), **FOLLOWED, **settings)
    scores = result.summary.set_index("method")
    assert (scores.c_index.drop("clinical") > 0.62).all()
    assert list(scores.brier.isna()) == [True, False, False, False, False]
    assert "Kaplan-Meier" in result.to_html()


@pytest.mark.parametrize("design", ["all events", "two censored", "tied", "one by one"])
def test_awkward_follow_up_gives_a_report(design):
    data, settings = study(40, own=2), {"cv": LeaveOneOut()} if design == "one by one" else {}
    if design == "tied":
        data = changed(data, time=(2 * data.samples.time).round())
    elif design != "one by one":
        data = changed(data, event=np.arange(40) >= 2 * (design == "two censored"))
    result = evaluate(data, **FOLLOWED, **QUICK, **settings)
    assert result.summary.c_index[0] > 0.55 and "Methods" in result.to_html()


def test_a_horizon_makes_classes_and_counts_the_lost():
    data = study()
    lost = ((data.samples.time < 1) & (data.samples.event == 0)).sum()
    result = evaluate(data, horizon=1, **FOLLOWED, **QUICK | {"methods": "kun"})
    assert result.positive == "event by 1" and result.study["samples"] == 120 - lost
    assert f"Left out {lost} samples censored before" in " ".join(result.notes)


def test_an_event_taken_for_a_class_is_named_in_the_verdict():
    data = study()
    result = evaluate(data, data.samples.event, **QUICK)
    assert "--time time --event event" in result.judgement.text
    assert "--time" not in evaluate(data, data.samples.grade, **QUICK).answer


def test_follow_up_among_the_genes_is_no_gene(tmp_path):
    data = study(own=0)
    columns = {"t_dx": data.samples.time, "code": data.samples.event + 1}
    data.X.assign(**columns).rename_axis("sample").to_csv(tmp_path / "all.csv")
    data = read_expression(tmp_path / "all.csv")
    with pytest.raises(InputError, match="--event code=VALUE"):
        inspect(data, time="t_dx", event="code")
    result = evaluate(data, time="t_dx", event="code=2", **QUICK)
    assert result.study["genes"] == 200 and result.verdict == "no" and "'2'" in result.answer


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("own, verdict", [(0, "no"), (1, "yes")])
def test_expression_adds_only_what_age_does_not_say(classes, own, verdict):
    data = study(300, own, clinical=1)
    gappy = changed(
        data, age=data.samples.age.mask(np.arange(300) < 3), grade=["rare", *data.samples.grade[1:]]
    )
    result = evaluate(
        gappy, covariates=["age", "grade"], horizon=0.7 if classes else None, **FOLLOWED, **QUICK
    )
    added, scores = result.added_value, result.summary.set_index("method")
    assert result.verdict == verdict and result.shows_signal and (added["low"] > 0) == bool(own)
    own_scores = scores[added["metric"]]
    assert added["difference"] == pytest.approx(own_scores["combined"] - own_scores["clinical"])
    assert "age: missing" in list(result.patients.characteristic)


@pytest.mark.parametrize("name", ["time", "event", "weeks", "code", "os_status"])
def test_the_outcome_is_no_covariate(name):
    data = study()
    samples = data.samples
    data = changed(
        data, weeks=(52 * samples.time).round(), code=samples.event.map({0: "a", 1: "b"})
    )
    data = changed(data, os_status=np.arange(120) % 2)
    with pytest.raises(InputError, match=f"'{name}' cannot be a covariate"):
        evaluate(data, covariates=["age", name], **FOLLOWED, **QUICK)


def test_a_combined_model_saves_and_names_what_it_lacks(tmp_path):
    data, new = study(300, clinical=1), study(600, clinical=1, seed=2)
    train(data, covariates=["age", "grade"], at=1, out=tmp_path / "m.npz", **FOLLOWED)
    model = load_model(tmp_path / "m.npz")
    result = predict(model, new, **FOLLOWED)
    assert result.score["c_index"] > 0.75 and 0.4 < (result.table.risk_group == "high").mean() < 0.6
    assert np.allclose(result.table.risk_score, model.predict(new.X, covariates=new.samples[::-1]))
    assert predict(model, new.X, covariates=new.samples).table.risk_score.equals(
        result.table.risk_score
    )
    assert (predict(model, new, at=2).table.risk_by_2 >= result.table.risk_by_1).all()
    odd = predict(model, changed(new, grade=["medium", None, *new.samples.grade[2:]]))
    assert list(odd.table.risk_group.isna()[:2]) == [True, False] and "'medium'" in odd.warnings[0]
    for call in (lambda: predict(model, new.X), lambda: model.predict(new.X)):
        with pytest.raises(InputError, match="covariate 'age'"):
            call()
    with pytest.raises(InputError, match="within the follow-up"):
        predict(model, new, at=60)


def test_expression_adds_to_the_clinic_in_the_dutch_cohort(load_cohort):
    data, known = (
        load_cohort("breast__nki295", "event"),
        ["age", "grade", "positive_nodes", "size_cm"],
    )
    result = evaluate(data, covariates=known, **FOLLOWED, **QUICK)
    assert result.summary.c_index[0] > 0.72 and 0.02 < result.added_value["difference"] < 0.07


def test_a_tumour_of_no_known_class_gets_no_call(load_study):
    X, y, _ = load_study("khan_srbct")
    known = (y != "NB") & (np.arange(len(y)) % 4 > 0)
    table = predict(train(X[known], y[known]), X[~known]).table.set_index("sample")
    uncalled = table.predicted.isna().groupby(y == "NB").mean()
    assert uncalled[True] >= 0.75 and uncalled[False] < 0.1
    assert table.reason[table.predicted.isna()].str.contains("none of the model's classes").all()
