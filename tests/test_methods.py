"""What every named method promises."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import matthews_corrcoef
from threadpoolctl import threadpool_limits

from microarray_ensembles import evaluate, load_example, load_model, make_model, save_model
from microarray_ensembles.models.methods import METHODS
from microarray_ensembles.models.panel import panel_model

OURS = [name for name, method in METHODS.items() if not method.baseline]


def planted(n_classes, n_samples=90, n_genes=40, seed=0):
    rng = np.random.default_rng(seed)
    codes = np.arange(n_samples) % n_classes
    values = rng.normal(size=(n_samples, n_genes))
    values[:, :12] += 2 * (codes[:, None] == np.arange(12) % n_classes)
    return pd.DataFrame(values).add_prefix("gene"), codes


@pytest.mark.parametrize("name", METHODS)
def test_more_than_two_classes(name):
    X, codes = planted(4, n_samples=160)
    y = np.array(list("wxyz"))[codes]
    model = make_model(name, random_state=0).fit(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) > 0.75
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == model.predict(X)).all()


@pytest.mark.parametrize("name", OURS)
def test_label_type_and_container_do_not_matter(name, tmp_path):
    X, codes = planted(2)
    expected = make_model(name, random_state=0).fit(X.to_numpy(), codes).predict(X.to_numpy())
    for labels in ([False, True], ["007", "1e5"], [-1.0, 1.0], [0.5, 1.5]):
        for dtype in (None, object, "category"):
            y = pd.Series(np.array(labels)[codes], dtype=dtype)
            model = make_model(name, random_state=0)
            if labels[0] == 0.5:  # scikit-learn takes fractions for a regression target
                pytest.raises(ValueError, model.fit, X, y)
                continue
            save_model(model.fit(X, y), tmp_path / "model.npz")
            assert list(load_model(tmp_path / "model.npz").predict(X)) == [
                labels[c] for c in expected
            ]


@pytest.mark.parametrize("name", METHODS)
def test_no_label_reaches_its_own_prediction(name):
    """A sample is scored in a fold, so changing that fold's labels must leave its scores alone."""
    X, y = planted(2, n_samples=48)
    scored = np.arange(48) >= 32
    splits = [(np.flatnonzero(~scored), np.flatnonzero(scored))]
    one, two = (
        evaluate(X, labels, methods=name, cv=splits, n_jobs=1, progress=False).predictions
        for labels in (y, y ^ scored)
    )
    assert one.score.equals(two.score) and (one.correct != two.correct).all()
    assert one.correct.mean() > 0.8


@pytest.mark.parametrize("name", OURS)
def test_threads_and_batches_do_not_change_a_prediction(name):
    study, results = load_example(), []
    X = study.X.iloc[:, :3000]
    for threads in (1, 2):
        with threadpool_limits(threads):
            model = make_model(name, random_state=0).fit(X[:60], study.y[:60])
            results.append(model.predict_proba(X[60:]))
    assert (results[0] == results[1]).all()
    np.testing.assert_allclose(model.predict_proba(X[70:71])[0], results[0][10], rtol=1e-6)


@pytest.mark.parametrize("name", ["select-boosting", "thinning"])
def test_groups_keep_replicates_from_inflating_confidence(name):
    rng = np.random.default_rng(0)
    patients = np.arange(90) // 3
    X = rng.normal(size=(30, 400))[patients] + rng.normal(size=(90, 400)) / 10
    slopes = [
        make_model(name, 0).fit(X, patients % 2, groups)[-1].slope_ for groups in (None, patients)
    ]
    assert slopes[1] < slopes[0] / 3


def test_default_model_crosses_laboratories(load_study):
    X, y, training = load_study("singh_prostate")
    model = make_model(random_state=0).fit(X[training], y[training])
    assert matthews_corrcoef(y[~training], model.predict(X[~training])) >= 0.8
    panel = panel_model(model, 20).fit(X[training], y[training])
    assert matthews_corrcoef(y[~training], panel.predict(X[~training][panel[0].genes_])) >= 0.5


def test_new_arrays_of_a_study_are_accepted_and_not_mistaken_for_old_ones(real_data, load_study):
    for path in sorted((real_data / "data").glob("*.npz")):
        X = load_study(path.stem)[0]
        for fold in range(3):
            new = np.arange(len(X)) % 3 == fold
            preprocessor = make_model()[0].fit(X[~new])
            assert np.isfinite(preprocessor.transform(X[new])).all()
            seen = preprocessor.seen_in_training(
                preprocessor.examine(X.iloc[:, X.shape[1] // 50 :])
            )
            assert seen[~new].mean() > 0.9, path.stem
            # These two studies really do hold the same array twice.
            assert seen[new].sum() <= (path.stem in ("su_tissues", "khan_srbct")), path.stem
