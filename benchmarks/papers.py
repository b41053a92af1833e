"""Both papers' experiments on the public studies in MICROARRAY_TEST_DATA.

    python benchmarks/papers.py bosio      # the studies with an official split
    python benchmarks/papers.py variants   # Bosio's future work, on every two-class study
    python benchmarks/papers.py dittman    # the studies whose smaller class is at least 40%
    python benchmarks/papers.py speed      # Dittman's Table II, against scikit-learn

Apart from the last, results depend only on the seed. `--out DIR` keeps a paper's page and tables.
"""

import argparse
import os
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from microarray_ensembles import Dataset, reproduce_bosio, reproduce_dittman
from microarray_ensembles.evaluation.cohorts import as_cohorts
from microarray_ensembles.evaluation.folds import Fold
from microarray_ensembles.evaluation.planning import Design, plan_study
from microarray_ensembles.evaluation.runner import Runner
from microarray_ensembles.papers import bosio, dittman
from microarray_ensembles.workflows.sources import Options, Source

ENDPOINTS = {"maqc2_breast_D_pcr": "D", "maqc2_breast_E_er": "E"}
FEW_GENES = 3000  # a scikit-learn expert is fitted feature by feature, so it gets small studies


def load(name: str) -> Source:
    folder = Path(os.environ["MICROARRAY_TEST_DATA"], "data")
    with np.load(folder / f"{name}.npz") as study:
        data = Dataset(pd.DataFrame(study["X"], study["samples"], study["genes"]), study["y"])
        validation = ~study["is_train"] if "is_train" in study else None
    return Source(
        name,
        as_cohorts(data, groups="none", test=validation),
        Options({}, endpoint=ENDPOINTS.get(name)),
    )


def two_class_studies() -> list[Source]:
    files = sorted(Path(os.environ["MICROARRAY_TEST_DATA"], "data").glob("*.npz"))
    return [
        source for file in files if (source := load(file.stem)).cohorts[0].data.y.nunique() == 2
    ]


def balanced_studies() -> list[Source]:
    """Whole studies, except that Singh's validation arrays are another laboratory's."""
    return [
        source
        if source.name == "singh_prostate"
        else Source(source.name, as_cohorts(source.cohorts[0].data, groups="none"))
        for source in two_class_studies()
        if source.cohorts[0].data.y.value_counts(normalize=True).min() >= 0.4
    ]


def compare_variants(seed: int, n_jobs: int) -> pd.DataFrame:
    """Each variant against Kun, on the official split or else on the first of three folds."""
    studies = {
        s.name: plan_study(s.cohorts, Design(folds=3, repeats=1, seed=seed))
        for s in two_class_studies()
    }
    small = {
        name: study for name, study in studies.items() if study.expression.shape[1] < FEW_GENES
    }
    runs = [
        (studies, bosio.TABLE_I | bosio.FUTURE_WORK),
        (small, {"Kun": {}, "Kun, GaussianNB": {"expert": GaussianNB()}}),
    ]
    return pd.concat(
        bosio.compare_with_kun(bosio.run_bosio(chosen, Runner(n_jobs), seed, variants, ())[0])
        for chosen, variants in runs
    )


def roc_ranker(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Vectorised, since one `roc_auc_score` per gene would be no fair peer."""
    positives, negatives = (y == 1).sum(), (y == 0).sum()
    auc = (rankdata(X, axis=0)[y == 1].sum(axis=0) / positives - (positives + 1) / 2) / negatives
    return np.maximum(auc, 1 - auc)


def s2n_ranker(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    one, other = X[y == 1], X[y == 0]
    noise = one.std(axis=0, ddof=1) + other.std(axis=0, ddof=1)
    return np.abs(one.mean(axis=0) - other.mean(axis=0)) / np.maximum(noise, 1e-12)


def scikit_learn_grid(train: np.ndarray, codes: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
    cells = []
    for ranker, size in product([roc_ranker, s2n_ranker], dittman.SIZES):
        once = make_pipeline(SelectKBest(ranker, k=size), GaussianNB())
        for model in (once, BaggingClassifier(once, dittman.BAGS, random_state=0)):
            cells.append(model.fit(train, codes).predict_proba(test))
    return cells


def run() -> list[dict]:
    """The seconds that Table II's grid takes on two folds of 104 x 22,283, here and in the peer."""
    study = plan_study(load("chowdary_breast_colon").cohorts, Design(repeats=1))
    folds = [
        (Fold.prepare(study, split), study.outcome.y()[split.train]) for split in study.splits[:2]
    ]

    def seconds(grid: Callable) -> float:
        first, codes = folds[0]
        grid(first.train[:, :200].copy(), codes, first.test[:, :200].copy())  # loads the kernels
        start = time.perf_counter()
        for fold, codes in folds:
            grid(fold.train, codes, fold.test)
        return time.perf_counter() - start

    return [
        {
            "work": "Dittman's Table II grid, 2 folds of 104 x 22,283",
            "seconds": seconds(dittman.grid_logits),
            "peer": "BaggingClassifier, SelectKBest and GaussianNB",
            "peer_seconds": seconds(scikit_learn_grid),
        }
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["bosio", "variants", "dittman", "speed"])
    parser.add_argument("--out")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    given = parser.parse_args()
    if "MICROARRAY_TEST_DATA" not in os.environ:
        parser.error("Set MICROARRAY_TEST_DATA to the folder that holds data/.")
    settings = {"out": given.out, "n_jobs": given.jobs, "random_state": given.seed}
    match given.part:
        case "bosio":
            sources = [s for s in two_class_studies() if s.cohorts[0].held_out.any()]
            print(reproduce_bosio(sources, **settings))
        case "variants":
            print(compare_variants(given.seed, given.jobs).round(3).to_string(index=False))
        case "dittman":
            print(reproduce_dittman(balanced_studies(), **settings))
        case "speed":
            print(pd.DataFrame(run()).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
