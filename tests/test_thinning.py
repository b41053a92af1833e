"""Thinning against Figure 1 of Bosio et al. (2013), transcribed in exact fractions."""

from fractions import Fraction

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import matthews_corrcoef

from microarray_ensembles import (
    Metagenes,
    Preprocessor,
    ThinnedEnsemble,
    load_model,
    make_model,
    save_model,
)
from microarray_ensembles.models.thinning_path import thinning_path
from microarray_ensembles.outcomes.class_metrics import matthews


def slow_path(right, experts, weights, rule):
    experts, leavers, n = list(experts), [], len(right)
    while experts:
        f = [Fraction(int(count), len(experts)) for count in right[:, experts].sum(axis=1)]
        low, high = Fraction(1, 10), Fraction(9, 10)
        if rule == "aid":
            mu, d = sum(f) / n, Fraction(sum(low <= share <= high for share in f), n)
            low, high = mu * d + (1 - d) / n, high * d + mu * (1 - d)
        relevant = [sample for sample in range(n) if low <= f[sample] <= high]
        accuracies = weights[relevant] @ right[relevant][:, experts]
        leavers.append(experts.pop(np.argmin(accuracies)))
    return leavers[::-1]


@pytest.mark.parametrize("rule", ["kun", "aid"])
@pytest.mark.parametrize("seed", range(12))
def test_path_follows_the_definition(rule, seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(1, 25), [1, 2, 10, 50, 200, 1700][seed % 6]
    right = rng.random((n, p)) < rng.beta(0.7, 0.5, size=(n, 1))
    right[:, rng.integers(p, size=p // 4)] = right[:, :1]
    order, weights = rng.permutation(p), rng.choice([3, 7], n) ** (seed // 6)
    path = thinning_path(right, order, weights, aid=rule == "aid")
    assert list(path) == slow_path(right, order, weights, rule)


@pytest.mark.parametrize("rule", ["kun", "aid"])
@pytest.mark.parametrize("balanced", [False, True])
def test_ensemble_follows_the_paper_from_the_values_on(rule, balanced):
    rng = np.random.default_rng(1)
    y = np.arange(30) < 9
    X = rng.normal(size=(30, 40)) + y[:, None] * rng.normal(size=40) * 0.7
    X[:, 7] = X[:, 3]
    features = Metagenes().fit_transform(X).T[:, :, None]
    lda = LinearDiscriminantAnalysis(priors=[0.5, 0.5] if balanced else None)
    votes = np.transpose([lda.fit(feature, y).predict(feature) for feature in features])
    experts = [i for i in range(79) if len(set(votes[:, i])) == 2]
    weights = np.array([Fraction(1, int((y == label).sum())) ** balanced for label in y])
    expected = slow_path(votes == y[:, None], experts, weights, rule)

    model = ThinnedEnsemble(rule, balanced=balanced, tie_break="first").fit(X, y)
    assert list(model.path_) == expected
    majorities = [votes[:, expected[:k]].mean(axis=1) > 0.5 for k in range(1, len(experts) + 1, 2)]
    assert (model.predict_path(X) == majorities).all()


def test_tied_metagenes_leave_first_and_later_merges_before_earlier():
    y = np.arange(10) < 5
    X = y[:, None] + np.random.default_rng(0).normal(size=(10, 6)) / 100
    path = ThinnedEnsemble(random_state=0).fit(X, y).path_
    assert sorted(path[:6]) == list(range(6)) and list(path[6:]) == [6, 7, 8, 9, 10]


def uneven_study():
    rng, y = np.random.default_rng(2), np.arange(40) % 3 == 0
    return rng.normal(size=(40, 150)) + y[:, None] * rng.normal(size=150) / 2, y


def test_the_default_is_the_mean_of_nine_majority_votes():
    X, y = uneven_study()

    def margin(**size):
        model = ThinnedEnsemble(random_state=0, **size).fit(X[:30], y[:30])
        return model.decision_function(X[30:]) / model.slope_

    sizes = [3, 5, 7, 11, 17, 27, 43, 69, 109]
    np.testing.assert_allclose(margin(), np.mean([margin(size=size) for size in sizes], axis=0))


@pytest.mark.parametrize("size", ["average", "cv", 7])
def test_gene_weights_are_the_weights_of_the_votes(size):
    X, y = uneven_study()
    model = ThinnedEnsemble(size=size, balanced=False, metagenes=False, random_state=0).fit(X, y)
    weights, sides = model.gene_weights()[0], np.sign(X - model.experts_[0].thresholds_)
    margins = sides @ weights / np.abs(weights).sum()
    np.testing.assert_allclose(model.decision_function(X), model.slope_ * margins)
    assert np.count_nonzero(weights) == model.size_


def test_a_saved_model_still_averages(tmp_path):
    X, y = uneven_study()
    model = make_model("thinning", random_state=0).fit(X, y)
    save_model(model, tmp_path / "model.npz")
    assert (load_model(tmp_path / "model.npz").predict_proba(X) == model.predict_proba(X)).all()


@pytest.mark.parametrize("balanced", [False, True])
def test_the_seed_hardly_moves_the_mcc_on_golub(load_study, balanced):
    X, y, training = load_study("golub_leukemia")
    preprocessor = Preprocessor().fit(X[training])
    known, new = preprocessor.transform(X[training]), preprocessor.transform(X[~training])
    tree, scores = Metagenes().fit(known), []
    for seed in range(8):
        model = ThinnedEnsemble(balanced=balanced, random_state=seed)
        called = model.fit(known, y[training], tree=tree).predict(new)
        scores.append(matthews_corrcoef(y[~training], called))
    assert np.mean(scores) > 0.8 and np.ptp(scores) < 0.13  # one sample is worth 0.06


@pytest.mark.parametrize("name, paper", [("E_er", 0.789), ("D_pcr", 0.459)])
def test_best_mcc_on_the_kun_path_is_near_the_papers(load_study, name, paper):
    X, y, training = load_study(f"maqc2_breast_{name}")
    preprocessor = Preprocessor().fit(X[training])
    model = ThinnedEnsemble(balanced=False, random_state=0)
    model.fit(preprocessor.transform(X[training]), y[training])
    called = model.predict_path(preprocessor.transform(X[~training]))
    truth = y[~training].to_numpy()
    counts = [
        [(called[:, truth == t] == c).sum(axis=1) for c in model.classes_] for t in model.classes_
    ]
    best = matthews(np.array(counts)).max()
    print(f"{name}: best MCC {best:.3f}, paper {paper}")
    assert best == pytest.approx(paper, abs=0.06)
