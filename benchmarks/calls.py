"""The calls on public data: for a rare class, shallow counts, a panel elsewhere, and no class.

python benchmarks/calls.py [rare] [counts] [panel] [strangers]
"""

import sys
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold
from studies import data_folder, public_cohort, public_study
from tables import publish

from microarray_ensembles import Preprocessor, evaluate, predict, train
from microarray_ensembles.models import classifier
from microarray_ensembles.models.methods import METHODS, make_classifier
from microarray_ensembles.workflows.predict import NO_CLASS

QUIET = {"methods": "select-boosting", "n_jobs": 1, "progress": False}
BALANCED = [name for name in METHODS if make_classifier(name).equal_priors]


def rare_scores(name: str) -> list[dict]:
    """Three folds of one study, with the training classes as they are and cut to 1 in 10."""
    X, y = public_study(name)
    X = X.iloc[:, :: max(1, X.shape[1] // 2000)]  # keeps the trees quick
    rare, rows = y == pd.Series(y).value_counts().idxmin(), []
    for whole, test in StratifiedKFold(3, shuffle=True, random_state=0).split(X, y):
        common = whole[~rare[whole]]
        cut = np.append(common, whole[rare[whole]][: max(3, round(len(common) / 9))])
        natural = "as they are, " + ("even" if rare.mean() >= 0.3 else "smaller under 30%")
        for mix, training in [("cut to 1 in 10", cut), (natural, whole)]:
            preprocessor = Preprocessor(strict=False).fit(X.iloc[training])
            values, new = (preprocessor.transform(X.iloc[part]) for part in (training, test))
            for method in BALANCED if training is cut else BALANCED[:1]:
                for threshold, uneven in [
                    ("zero", lambda _: False),
                    ("midpoint", classifier.is_uneven),
                ]:
                    with patch.object(classifier, "is_uneven", uneven):
                        called = make_classifier(method, 0).fit(values, rare[training]).predict(new)
                    rows.append(
                        {"mix": mix, "method": method, "threshold": threshold}
                        | {"balanced accuracy": balanced_accuracy_score(rare[test], called)}
                    )
    return rows


def rare() -> pd.DataFrame:
    names = [p.stem for p in sorted(data_folder().glob("*.npz")) if len(set(np.load(p)["y"])) == 2]
    scores = pd.DataFrame([row for name in names for row in rare_scores(name)])
    means = scores.groupby(["mix", "method", "threshold"], sort=False)["balanced accuracy"].mean()
    table = means.unstack()[["zero", "midpoint"]].set_axis(["Unmoved", "Midpoint"], axis=1)
    return table.rename_axis(["Training classes", "Method"]).sort_index().reset_index()


def thinned_auc(X: pd.DataFrame, seed: int) -> float:
    """The AUC for random labels, of which one class keeps a fifth of its reads."""
    rng = np.random.default_rng(seed)
    shallow = rng.permutation(len(X)) % 2 == 1
    counts = rng.binomial(X.to_numpy(int), np.where(shallow, 0.2, 1)[:, None])
    return evaluate(
        pd.DataFrame(counts, X.index, X.columns), shallow, repeats=1, **QUIET
    ).summary.auc[0]


def counts() -> pd.DataFrame:
    rows = {}
    for name, target in [
        ("lcl__pickrell", "sex"),
        ("lcl__montgomery", "sex"),
        ("cervical__witten", "tumour"),
    ]:
        data = public_cohort(name, target)
        real = evaluate(data, **QUIET)
        thinned = np.mean([thinned_auc(data.X, seed) for seed in range(10)])
        rows[name] = {
            "AUC of random labels, one class thinned": thinned,
            "AUC of the real label": real.summary.auc[0],
        }
    return pd.DataFrame.from_dict(rows, orient="index").reset_index(names="Cohort")


def panel() -> pd.DataFrame:
    home, away = (public_cohort(name, "er") for name in ("breast__vdx", "breast__expo"))
    scores = {k or "all": predict(train(home, max_genes=k), away).score for k in (4, 10, 20, None)}
    table = pd.DataFrame.from_dict(scores, orient="index")[["auc", "sensitivity", "specificity"]]
    return table.set_axis(["AUC", "Sensitivity", "Specificity"], axis=1).reset_index(names="Genes")


def uncalled(X: pd.DataFrame, y: np.ndarray, known: np.ndarray) -> int:
    table = predict(train(X[known], y[known], groups="none", batch="none"), X[~known]).table
    return int((table.reason == NO_CLASS).sum())


def strangers() -> pd.DataFrame:
    """Samples with no call: in five folds, and of each class when it is left out of training."""
    counts: dict[str, np.ndarray] = {}
    for path in sorted(data_folder().glob("*.npz")):
        X, y = public_study(path.stem)
        folds = StratifiedKFold(5, shuffle=True, random_state=1).split(X, y)
        lost = sum(uncalled(X, y, np.isin(np.arange(len(y)), known)) for known, _ in folds)
        several = len(set(y)) > 2
        caught = sum(uncalled(X, y, y != name) for name in set(y)) if several else 0
        for row in (path.stem if several else "Those of two classes", "All"):
            counts[row] = counts.get(row, 0) + np.array([lost, len(y), caught, len(y) * several])
    rows = [
        (
            name,
            f"{lost} of {n} ({lost / n:.1%})",
            f"{caught} of {m} ({caught / m:.0%})" if m else "",
        )
        for name, (lost, n, caught, m) in sorted(counts.items(), reverse=True)
    ]
    return pd.DataFrame(rows, columns=["Study", "Ordinary samples lost", "Of no class, caught"])


if __name__ == "__main__":
    for measure in (rare, counts, panel, strangers):
        if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
            publish(measure.__name__, measure())
