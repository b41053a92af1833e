"""`evaluate` end to end: no leaks, shared work, awkward labels and real studies."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier

from microarray_ensembles import (
    Dataset,
    Metagenes,
    Preprocessor,
    evaluate,
    load_example,
    read_expression,
)
from microarray_ensembles.evaluation.gene_sets import read_gene_sets
from microarray_ensembles.models.methods import DEFAULT_METHODS, METHODS

QUICK = {"n_jobs": 1, "repeats": 1, "progress": False}


def study(n=40, genes=60, classes=2, shift=1.5, seed=0):
    codes = np.arange(n) % classes
    X = np.random.default_rng(seed).normal(size=(n, genes))
    return X + shift * (np.arange(genes) // 4 == codes[:, None]), codes


def count_calls(monkeypatch, owner, name):
    """Records the calls on all 60 genes. The small panels make their own."""
    calls, original = [], getattr(owner, name)

    def counting(self, X, *args, **kwargs):
        if X.shape[1] == 60:
            calls.append(name)
        return original(self, X, *args, **kwargs)

    monkeypatch.setattr(owner, name, counting)
    return calls


@pytest.mark.parametrize("methods", [["thinning", "kun", "lasso"], ["lasso", "kun", "thinning"]])
def test_one_preprocessing_and_one_tree_for_each_fold(monkeypatch, methods):
    trees = count_calls(monkeypatch, Metagenes, "fit")
    fits = count_calls(monkeypatch, Preprocessor, "fit_transform")
    evaluate(*study(), methods=methods, folds=3, **QUICK)
    assert len(trees) == 3
    assert len(fits) == 3 + 1  # One more describes the whole study.


def test_shuffles_reuse_each_folds_tree(monkeypatch):
    trees = count_calls(monkeypatch, Metagenes, "fit")
    result = evaluate(*study(), methods="thinning", folds=3, permutations=19, **QUICK)
    assert len(trees) == 3 + 3
    assert result.p_value == 0.05


def test_the_headline_comes_first_and_is_not_the_winner(monkeypatch):
    others = count_calls(monkeypatch, KNeighborsClassifier, "fit")
    heard = []
    result = evaluate(
        *study(),
        methods={"blind": Blind(), "neighbours": KNeighborsClassifier()},
        on_headline=lambda text: heard.append((" ".join(text.split()), len(others))),
        **QUICK,
    )
    ((text, fitted_before),) = heard
    assert fitted_before == 0 and text in result.answer and text.startswith("blind")
    assert "clearly behind neighbours" in result.answer
    assert any("MCC is undefined" in warning for warning in result.warnings)


class Blind(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, groups=None):
        self.classes_ = np.unique(y)
        Blind.groups = groups
        return self

    def predict(self, X):
        return np.repeat(self.classes_[0], len(X))


def test_groups_reach_the_classifier():
    X, y = study()
    patients = pd.DataFrame({"Patient": (np.arange(40) % 20).astype(str)})
    evaluate(Dataset(pd.DataFrame(X), y, patients), groups="patient", methods=Blind(), **QUICK)
    assert set(np.unique(Blind.groups, return_counts=True)[1]) == {2}


def test_a_scored_sample_teaches_nothing():
    X, y = study(genes=600)
    held_out = np.arange(40) >= 28
    changed, flipped = X.copy(), np.where(held_out, 1 - y, y)
    changed[-1] = changed[-1, ::-1] * 3 + 2
    one = evaluate(X, y, test=held_out, **QUICK)
    two = evaluate(changed, flipped, test=held_out, **QUICK)
    risks = (result.predictions.query("sample != 39").risk for result in (one, two))
    np.testing.assert_allclose(*risks, atol=1e-6)
    pd.testing.assert_frame_equal(one.signature, two.signature)


@pytest.mark.parametrize("cv", [None, ShuffleSplit(10, test_size=0.3, random_state=0)])
def test_copied_arrays_give_no_signal(cv):
    X, y = study(shift=0)
    twice = np.vstack([X, X.round(3)]), np.tile(y, 2)
    result = evaluate(*twice, cv=cv, methods=KNeighborsClassifier(1), **QUICK)
    assert result.summary.auc_low[0] < 0.5
    assert any("Duplicated" in warning for warning in result.warnings)


def test_every_method_is_at_chance_on_random_labels():
    summary = evaluate(*study(80, 200, shift=0), methods=list(METHODS), folds=3, **QUICK).summary
    assert (summary.auc_low < 0.5).all() and (summary.auc_high > 0.5).all()
    assert abs(summary.auc.mean() - 0.5) < 0.1


@pytest.mark.parametrize(
    "names, positive",
    [((False, True), True), ((10, 2), 10), ((0.5, 1.5), 1.5), (("tumour", "Normal"), "tumour")],
)
def test_labels_keep_their_type(names, positive):
    X, y = study()
    labels = pd.Series([names[code] for code in y], dtype=object).where(np.arange(40) > 0)
    result = evaluate(X, labels, methods="lasso", **QUICK)
    assert result.positive == positive and set(result.predictions.predicted) == set(names)
    risks = result.predictions.groupby("label").risk.mean()
    assert risks.idxmax() == positive and "1 unlabelled" in result.notes[0]
    up = result.signature.query("direction == 'up'").gene[:2]
    assert (up // 4 == names.index(positive)).all()
    assert json.loads(json.dumps(result.to_dict()))["positive"] == positive


def test_codes_are_spoken_with_their_heading():
    X, y = study()
    result = evaluate(X, pd.Series(y, name="ER"), methods="lasso", **QUICK)
    assert "tells ER = 1 from ER = 0" in result.answer and "up in ER = 1" in str(result)


def test_a_validation_set_keeps_its_name_and_size():
    X, y = study(60)
    first, second = (
        Dataset(pd.DataFrame(X)[rows], y[rows], name=name)
        for name, rows in [("oslo.csv", slice(36)), ("rome.csv", slice(36, None))]
    )
    page = evaluate(first, test=second, methods="lasso", **QUICK).to_html()
    assert "36 samples in oslo.csv" in page and "24 samples in rome.csv" in page


@pytest.mark.parametrize(
    "rate, positive", [("sensitivity", 1), ("sensitivity", 0), ("specificity", 1)]
)
def test_a_threshold_reaches_its_aim_on_new_samples(rate, positive):
    X, y = study(1200, 20, shift=0.4)
    settings = {"methods": ["select-boosting", "lasso"], "test": np.arange(1200) >= 400}
    result = evaluate(X, y, positive=positive, prevalence=0.1, **{rate: 0.9}, **settings, **QUICK)
    assert np.allclose(result.summary[rate], 0.9, atol=0.06)  # 200 scores set it, to about 0.025
    row = result.summary.iloc[0]
    found, alarms = 0.1 * row.sensitivity, 0.9 * (1 - row.specificity)
    assert result.predictive_values["ppv"] == pytest.approx(found / (found + alarms))


def test_gene_sets_find_biology_and_nothing_in_shuffled_labels(real_data):
    data, sets = load_example("lineage"), real_data / "annotation" / "hallmark.gmt.gz"
    quick = QUICK | {"methods": "select-boosting", "folds": 2, "gene_sets": sets}
    shuffled = np.random.default_rng(0).permutation(data.y)
    assert evaluate(data, shuffled, **quick).gene_sets.fdr.min() > 0.05
    planted = data.X.copy()
    inflamed = data.genes.symbol.isin(read_gene_sets(sets)["HALLMARK_INFLAMMATORY_RESPONSE"])
    planted.loc[shuffled == "T", inflamed] += 0.25
    best = evaluate(replace(data, X=planted), shuffled, **quick).gene_sets.iloc[0]
    assert "INFLAMMATORY" in best.gene_set and best.fdr < 0.01 and best.direction == "up"


def test_numerals_as_class_names():
    X, y = study()
    assert evaluate(X, (y + 1).astype(str), methods="forest", cv=2, **QUICK).positive == "2"


def test_three_classes_and_a_validation_set_that_lacks_one():
    X, y = study(90, classes=3)
    result = evaluate(
        X, y, test=(np.arange(90) > 50) & (y > 0), methods=DEFAULT_METHODS[:3], **QUICK
    )
    assert result.positive is None and result.per_class["class"].tolist() == [1, 2]
    assert np.allclose(result.predictions.filter(like="risk_").sum(axis=1), 1)
    assert result.summary.auc[0] > 0.9 and set(result.signature["class"]) == {0, 1, 2}
    assert "3 classes apart" in result.to_html()


@pytest.mark.parametrize("n, genes, folds", [(10, 30, 5), (6, 30, 3), (30, 1, 5)])
def test_tiny_studies_give_a_report(n, genes, folds):
    result = evaluate(*study(n, genes), folds=folds, methods=DEFAULT_METHODS[:3], **QUICK)
    assert (result.summary.auc_high - result.summary.auc_low > 0.1).all()
    assert "Methods" in result.to_html()


def test_a_failed_report_keeps_the_earlier_result(tmp_path, monkeypatch):
    evaluate(*study(), methods="lasso", **QUICK).save(tmp_path)
    earlier = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert set(earlier) > {"report.html", "results.json", "predictions.csv", "signature.csv"}
    later = evaluate(*study(seed=1), methods="lasso", **QUICK)
    write_bytes = type(tmp_path).write_bytes

    def disk_fills(path, content):
        if content.startswith(b"method,"):
            raise OSError("No space left on device")
        return write_bytes(path, content)

    monkeypatch.setattr(type(tmp_path), "write_bytes", disk_fills)
    with pytest.raises(OSError, match="No space"):
        later.save(tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == earlier


@pytest.mark.filterwarnings("ignore::microarray_ensembles.data.dataset.DataWarning")
def test_golubs_shared_array_is_not_scored(real_data):
    train, test = (
        read_expression(stem.with_suffix(".gct"), labels=stem.with_suffix(".cls"))
        for stem in (real_data / "formats" / f"all_aml_{side}" for side in ("train", "test"))
    )
    result = evaluate(train, test=test, methods="select-boosting", **QUICK)
    # The first is a copy of a training array, and the second is as alike to one as a patient's own.
    unscored = set(test.X.index) - set(result.predictions["sample"])
    assert unscored == {"ALL 19769 TA+ Norel", "ALL R28 (ML) Relap"}
    assert "Not scored" in result.warnings[0]
    assert result.summary.auc[0] > 0.9 and result.summary.auc_low[0] < 0.95


def test_brighter_validation_arrays_are_normalised(load_study):
    X, y, is_train = load_study("singh_prostate")
    test = X[~is_train], y[~is_train]
    result = evaluate(X[is_train], y[is_train], test=test, methods="select-boosting", **QUICK)
    assert result.positive == "Tumor" and result.summary.mcc[0] > 0.6
