"""Both papers' experiments on the public studies in MICROARRAY_TEST_DATA.

    python benchmarks/papers.py bosio       # the studies with an official split
    python benchmarks/papers.py nonexperts  # Kun and Kun_all on hard studies with a rare class
    python benchmarks/papers.py sizes       # averaged sizes against one chosen in inner folds
    python benchmarks/papers.py variants    # Bosio's future work, on every two-class study
    python benchmarks/papers.py dittman     # the studies whose smaller class is at least 40%
    python benchmarks/papers.py speed       # Dittman's Table II, against scikit-learn

Apart from the last, results depend only on the seed. `--out DIR` keeps a paper's page and tables.
"""

import argparse
import os
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from microarray_ensembles import Dataset, ThinnedEnsemble, reproduce_bosio, reproduce_dittman
from microarray_ensembles.evaluation.cohorts import as_cohorts
from microarray_ensembles.evaluation.contenders import Contender
from microarray_ensembles.evaluation.folds import Fold
from microarray_ensembles.evaluation.planning import Design, plan_study
from microarray_ensembles.evaluation.runner import Runner
from microarray_ensembles.evaluation.study import Study
from microarray_ensembles.papers import bosio, dittman
from microarray_ensembles.papers.paired import paired_test
from microarray_ensembles.workflows.sources import Options, Source

ENDPOINTS = {"maqc2_breast_D_pcr": "D", "maqc2_breast_E_er": "E"}
FEW_GENES = 3000  # a scikit-learn expert is fitted feature by feature, so it gets small studies
# The tasks that ask how a disease will run, as MAQC-II F does.
HARD_STUDIES = (
    "chiaretti_relapse",
    "gravier_breast_acgh",
    "maqc2_breast_D_pcr",
    "pomeroy_cns",
    "rosenwald_dlbcl",
    "vantveer_breast",
    "west_breast_nodal",
)
RARE_SHARE = 0.15  # 51 of the 340 training samples of MAQC-II F
DRAWS, SEEDS = 5, 20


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


def official_splits() -> list[Source]:
    return [source for source in two_class_studies() if source.cohorts[0].held_out.any()]


def plan_validation(source: Source, seed: int) -> Study:
    """A study whose first split is the official one, or else holds out a random third."""
    return plan_study(source.cohorts, Design(folds=3, repeats=1, seed=seed))


def with_rare_class(study: Study, seed: int) -> Study:
    """The first split, with its smaller training class cut to `RARE_SHARE`."""
    split = study.splits[0]
    codes = study.outcome.y()[split.train]
    rare = codes == np.bincount(codes).argmin()
    count = round((~rare).sum() * RARE_SHARE / (1 - RARE_SHARE))
    kept = np.random.default_rng(seed).choice(split.train[rare], count, replace=False)
    return replace(study, splits=[split._replace(train=np.union1d(split.train[~rare], kept))])


def compare_nonexperts(seed: int, n_jobs: int) -> pd.DataFrame:
    """Per hard study, the share of nonexperts, and the MCCs with and without them."""
    variants = {name: bosio.TABLE_I[name] for name in ("Kun", "Kun_all")}
    sources, draws = [load(name) for name in HARD_STUDIES], []
    for draw in range(seed, seed + DRAWS):
        studies = {s.name: with_rare_class(plan_validation(s, draw), draw) for s in sources}
        draws.append(bosio.run_bosio(studies, Runner(n_jobs), draw, variants, ())[0])
    scores = pd.concat(draws).fillna({"mcc": 0, "optimistic_mcc": 0})
    scores["share"] = scores["nonexperts"] / (scores["experts"] + scores["nonexperts"])
    return scores.groupby(["method", "dataset"]).agg(
        share_dropped=("share", "mean"),
        optimistic_mcc=("optimistic_mcc", "mean"),
        draws_above_0=("optimistic_mcc", lambda mcc: (mcc > 0).sum()),
        mcc=("mcc", "mean"),
    )


def score_sizes(seeds: range, study: Study) -> pd.DataFrame:
    """Both rules for the size, balanced and as published, on every split with every seed."""
    rows = []
    for split in study.splits:
        fold = Fold.prepare(study, split)
        for method, size, seed in product(["thinning", "kun"], ["cv", "average"], seeds):
            ensemble = ThinnedEnsemble(size=size, balanced=method == "thinning", random_state=seed)
            scores = study.outcome.measure(fold.fit(study, Contender(method, ensemble))[1])
            rows.append(
                {"method": method, "size": size, "auc": scores["auc"], "mcc": scores["mcc"]}
            )
    return pd.DataFrame(rows).fillna(0)


def compare_sizes(seed: int, n_jobs: int) -> list[pd.DataFrame]:
    """The spread over seeds on the official splits, and the means in 2 runs of 5 folds."""

    def scores(studies: dict[str, Study], n_seeds: int) -> pd.DataFrame:
        seeds = range(seed, seed + n_seeds)
        tables = Runner(n_jobs).map(score_sizes, seeds, list(studies.values()), "Studies")
        return pd.concat(dict(zip(studies, tables, strict=True)), names=["study"])

    official = scores({s.name: plan_validation(s, seed) for s in official_splits()}, SEEDS)
    design = Design(folds=5, repeats=2, seed=seed)
    training = {s.name: s.cohorts[0].subset(~s.cohorts[0].held_out) for s in two_class_studies()}
    crossed = scores({name: plan_study([cohort], design) for name, cohort in training.items()}, 1)
    means = crossed.groupby(["method", "size", "study"]).mean()
    gains = means.xs("average", level="size") - means.xs("cv", level="size")
    return [
        official.groupby(["method", "study", "size"])["mcc"].agg(["mean", "min", "max", "std"]),
        means.groupby(["method", "size"]).mean(),
        pd.DataFrame({key: paired_test(gain) for key, gain in gains.unstack("method").items()}).T,
    ]


def compare_variants(seed: int, n_jobs: int) -> pd.DataFrame:
    """Each variant against Kun, on the official split or else on the first of three folds."""
    studies = {s.name: plan_validation(s, seed) for s in two_class_studies()}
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
    parser.add_argument(
        "part", choices=["bosio", "nonexperts", "sizes", "variants", "dittman", "speed"]
    )
    parser.add_argument("--out")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    given = parser.parse_args()
    if "MICROARRAY_TEST_DATA" not in os.environ:
        parser.error("Set MICROARRAY_TEST_DATA to the folder that holds data/.")
    settings = {"out": given.out, "n_jobs": given.jobs, "random_state": given.seed}
    match given.part:
        case "bosio":
            print(reproduce_bosio(official_splits(), **settings))
        case "nonexperts":
            print(compare_nonexperts(given.seed, given.jobs).round(3).to_string())
        case "sizes":
            for table in compare_sizes(given.seed, given.jobs):
                print(table.round(3).to_string(), end="\n\n")
        case "variants":
            print(compare_variants(given.seed, given.jobs).round(3).to_string(index=False))
        case "dittman":
            print(reproduce_dittman(balanced_studies(), **settings))
        case "speed":
            print(pd.DataFrame(run()).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
