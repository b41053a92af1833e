"""Classifiers inside pipelines and searches, under each of scikit-learn's global settings."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from microarray_ensembles import (
    Preprocessor,
    SelectBagging,
    SelectBoosting,
    evaluate,
    make_model,
    predict,
    train,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
QUICK = {"n_jobs": 1, "cv": 3, "progress": False}
PATIENTS = np.arange(72) // 2
X = pd.DataFrame(np.random.default_rng(0).normal(size=(72, 40))).add_prefix("g")
Y = (PATIENTS % 6 == 0) * 1
WRAPPERS = {
    "bare": lambda inner: inner,
    "pipeline": lambda inner: make_pipeline(StandardScaler(), inner),
    "own preprocessing": lambda inner: make_pipeline(Preprocessor(), SelectKBest(), inner),
    "search": lambda inner: GridSearchCV(inner, {}, cv=2),
    "grouped search": lambda inner: GridSearchCV(inner, {}, cv=GroupKFold(2)),
    "searched model": lambda inner: GridSearchCV(make_model().set_params(classify=inner), {}, cv=2),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_groups_and_priors_pass_through_a_wrapper(monkeypatch, wrap):
    received, subsamples = [], SelectBoosting._subsamples

    def recording(self, codes, groups):
        received.append(groups)
        return subsamples(self, codes, groups)

    monkeypatch.setattr(SelectBoosting, "_subsamples", recording)
    result = evaluate(X, Y, groups=PATIENTS, methods={"it": wrap(SelectBoosting())}, **QUICK)
    assert received and all(set(pd.Series(groups).value_counts()) == {2} for groups in received)
    assert abs(result.predictions.risk.median() - 1 / 6) < 0.08


def test_bagging_has_the_priors_of_its_members():
    methods = {
        weight: SelectBagging(estimator=LogisticRegression(C=1e-4, class_weight=weight))
        for weight in (None, "balanced")
    }
    methods["searching"] = SelectBagging(
        estimator=GridSearchCV(LogisticRegression(C=1e-4), {}, cv=2)
    )
    risks = evaluate(X, Y, groups=PATIENTS, methods=methods, **QUICK).predictions.risk
    np.testing.assert_allclose(risks, 1 / 6, atol=0.01)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("output", ["default", "pandas"])
def test_global_settings_change_nothing(tmp_path, routing, output):
    def results():
        methods = {name: name for name in ("thinning", "forest")}
        methods["wrapped"] = WRAPPERS["own preprocessing"](SelectBoosting())
        train(X, Y, groups=PATIENTS, max_genes=5, out=tmp_path / "model.npz")
        return (
            evaluate(X, Y, groups=PATIENTS, methods=methods, **QUICK).predictions.risk,
            make_model(random_state=0).fit(X, Y, groups=PATIENTS).predict_proba(X),
            predict(tmp_path / "model.npz", X).table.probability_1,
        )

    expected = results()
    with config_context(enable_metadata_routing=routing, transform_output=output):
        for got, wanted in zip(results(), expected, strict=True):
            np.testing.assert_allclose(got, wanted, atol=1e-5)


def test_scikit_learn_routes_groups_to_a_model_unasked():
    model, folds = make_model(random_state=0), GroupKFold(2, shuffle=True, random_state=0)
    with config_context(enable_metadata_routing=True):
        run = cross_validate(
            model, X, Y, cv=folds, params={"groups": PATIENTS}, return_estimator=True
        )
    rows, _ = next(folds.split(X, Y, PATIENTS))
    alone = clone(model).fit(X.iloc[rows], Y[rows], PATIENTS[rows])
    assert (run["estimator"][0].classifier.coef_ == alone.classifier.coef_).all()
