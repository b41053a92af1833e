"""The calls on public data: for a rare class, for shallow counts, and by a panel elsewhere.

python benchmarks/calls.py [rare] [counts] [panel]
"""

import sys
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score, matthews_corrcoef, recall_score
from sklearn.model_selection import StratifiedKFold
from studies import data_folder, public_cohort, public_study

from microarray_ensembles import Preprocessor, evaluate, predict, train
from microarray_ensembles.models import classifier
from microarray_ensembles.models.methods import METHODS, make_classifier

QUIET = {"methods": "select-boosting", "n_jobs": 1, "progress": False}
BALANCED = [name for name in METHODS if make_classifier(name).equal_priors]


def rare_scores(name: str) -> list[dict]:
    """Three folds of one study, with the training classes as they are and cut to 1 in 10."""
    X, y = public_study(name)
    X = X.iloc[:, :: max(1, X.shape[1] // 2000)]  # keeps the trees and the elastic net quick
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
                        | {"found": recall_score(rare[test], called)}
                        | {"balanced accuracy": balanced_accuracy_score(rare[test], called)}
                        | {"mcc": matthews_corrcoef(rare[test], called)}
                    )
    return rows


def rare() -> pd.DataFrame:
    names = [p.stem for p in sorted(data_folder().glob("*.npz")) if len(set(np.load(p)["y"])) == 2]
    scores = pd.DataFrame([row for name in names for row in rare_scores(name)])
    return scores.groupby(["mix", "method", "threshold"], sort=False).mean().unstack()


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
            "thinned": thinned,
            "real label": real.summary.auc[0],
            "verdict": real.verdict,
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def panel() -> pd.DataFrame:
    home, away = (public_cohort(name, "er") for name in ("breast__vdx", "breast__expo"))
    scores = {k or "all": predict(train(home, max_genes=k), away).score for k in (4, 10, 20, None)}
    return pd.DataFrame.from_dict(scores, orient="index")[
        ["n", "auc", "sensitivity", "specificity"]
    ]


if __name__ == "__main__":
    for measure in (rare, counts, panel):
        if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(measure().round(3).to_string(), flush=True)
