"""Both papers' experiments on the public studies in MICROARRAY_TEST_DATA.

    python benchmarks/papers.py bosio       # the studies with an official split
    python benchmarks/papers.py nonexperts  # Kun and Kun_all on hard studies with a rare class
    python benchmarks/papers.py sizes       # averaged sizes against one chosen in inner folds
    python benchmarks/papers.py variants    # Bosio's future work, on every two-class study
    python benchmarks/papers.py dittman     # the studies whose smaller class is at least 40%

Results depend only on the seed, and seed 0 rewrites the reproduction page's tables. `--out DIR`
keeps a paper's own page. `speed.py papers` times Dittman's Table II against scikit-learn.
"""

import argparse
import os
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from tables import publish

from microarray_ensembles import Dataset, reproduce_bosio, reproduce_dittman
from microarray_ensembles.evaluation.cohorts import as_cohorts
from microarray_ensembles.evaluation.contenders import make_contenders
from microarray_ensembles.evaluation.folds import Fold
from microarray_ensembles.evaluation.planning import Design, plan_study
from microarray_ensembles.evaluation.runner import Runner
from microarray_ensembles.evaluation.study import Study
from microarray_ensembles.papers import bosio, dittman
from microarray_ensembles.papers.paired import paired_test
from microarray_ensembles.papers.writeup import against_kun, paired_columns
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
SIZE_RULES = {"average": "averaged", "cv": "one size"}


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
    both = pd.concat([scores, scores.assign(dataset="all seven")])
    kun, kun_all = (
        both[both["method"] == name].groupby("dataset", sort=False) for name in variants
    )
    dropped = kun["nonexperts"].sum() / (kun["experts"].sum() + kun["nonexperts"].sum())
    columns = {"Nonexperts": dropped.map("{:.0%}".format)}
    for title, column, summary in [
        ("Best MCC", "optimistic_mcc", "mean"),
        ("Draws above 0", "optimistic_mcc", lambda mcc: f"{(mcc > 0).sum()} of {len(mcc)}"),
        ("Averaged", "mcc", "mean"),
    ]:
        for name, own in zip(variants, (kun, kun_all), strict=True):
            columns[f"{title}, {name}"] = own[column].agg(summary)
    return pd.DataFrame(columns).reset_index(names="Study")


def score_sizes(shared: tuple[list[str], range], study: Study) -> pd.DataFrame:
    """Some methods with both rules for the size, on every split with some seeds."""
    rows = []
    for split in study.splits:
        fold = Fold.prepare(study, split)
        for method, seed, size in product(*shared, SIZE_RULES):
            (contender,) = make_contenders([method], seed)
            contender.classifier.set_params(size=size)
            scores = study.outcome.measure(fold.fit(study, contender).predictions)
            rows.append(
                {"Method": method, "size": size, "AUC": scores["auc"], "MCC": scores["mcc"]}
            )
    return pd.DataFrame(rows).fillna(0)


def mean_and_range(values: pd.Series) -> str:
    limits = f" ({values.min():.3f} to {values.max():.3f})" if np.ptp(values) > 5e-4 else ""
    return f"{values.mean():.3f}{limits}"


def compare_sizes(seed: int, n_jobs: int) -> dict[str, pd.DataFrame]:
    """The spread over seeds on the official splits, and the means in 2 runs of 5 folds."""

    def scores(studies: dict[str, Study], methods: list[str], n_seeds: int) -> pd.DataFrame:
        shared = methods, range(seed, seed + n_seeds)
        tables = Runner(n_jobs).map(score_sizes, shared, list(studies.values()), "Studies")
        return pd.concat(dict(zip(studies, tables, strict=True)), names=["Study"])

    official = {s.name: plan_validation(s, seed) for s in official_splits()}
    by_seed = scores(official, ["kun", "thinning"], SEEDS)
    setting = by_seed["Method"] + ", " + by_seed["size"].map(SIZE_RULES)
    spread = by_seed.groupby(["Study", setting])["MCC"].agg(mean_and_range).unstack()
    design = Design(folds=5, repeats=2, seed=seed)
    training = {s.name: s.cohorts[0].subset(~s.cohorts[0].held_out) for s in two_class_studies()}
    crossed = {name: plan_study([cohort], design) for name, cohort in training.items()}
    means = (
        scores(crossed, ["kun", "thinning", "aid"], 1).groupby(["size", "Study", "Method"]).mean()
    )
    averaged, one = (means.loc[size].unstack().swaplevel(axis=1) for size in SIZE_RULES)
    paired = pd.DataFrame([paired_test(gain) for _, gain in (averaged - one).items()])
    gains = pd.DataFrame({"Averaged": averaged.mean(), "One size": one.mean()})
    gains = gains.assign(**paired_columns(paired)).sort_index()
    return {"seeds": spread.reset_index(), "sizes": gains.reset_index(names=["Method", "Score"])}


def compare_variants(seed: int, n_jobs: int) -> dict[str, pd.DataFrame]:
    """Each variant against Kun, on the official split or else on the first of three folds."""
    studies = {s.name: plan_validation(s, seed) for s in two_class_studies()}
    small = {
        name: study for name, study in studies.items() if study.expression.shape[1] < FEW_GENES
    }
    runs = {
        "variants": (studies, {"Kun": {}} | bosio.FUTURE_WORK | bosio.TABLE_I),
        "other-expert": (small, {"Kun": {}, "Kun, GaussianNB": {"expert": GaussianNB()}}),
    }
    tables = {}
    for name, (chosen, variants) in runs.items():
        scores = bosio.run_bosio(chosen, Runner(n_jobs), seed, variants, ())[0]
        tables[name] = against_kun(bosio.compare_with_kun(scores), list(variants))
    return tables


def bosio_tables(**settings: Any) -> dict[str, pd.DataFrame]:
    sections = reproduce_bosio(official_splits(), **settings).write_up.sections
    scores, rivals, _, studies = (section.table for section in sections)
    return {"bosio": scores, "bosio-studies": studies, "bosio-rivals": rivals}


def dittman_tables(**settings: Any) -> dict[str, pd.DataFrame]:
    sections = reproduce_dittman(balanced_studies(), **settings).write_up.sections
    names = ["dittman-studies", "dittman", "dittman-wins", "dittman-anova", "dittman-paired"]
    return {name: section.table for name, section in zip(names, sections, strict=True)}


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
    parser.add_argument("part", choices=["bosio", "nonexperts", "sizes", "variants", "dittman"])
    parser.add_argument("--out")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    given = parser.parse_args()
    if "MICROARRAY_TEST_DATA" not in os.environ:
        parser.error("Set MICROARRAY_TEST_DATA to the folder that holds data/.")
    settings = {"out": given.out, "n_jobs": given.jobs, "random_state": given.seed}
    match given.part:
        case "bosio":
            tables = bosio_tables(**settings)
        case "nonexperts":
            tables = {"nonexperts": compare_nonexperts(given.seed, given.jobs)}
        case "sizes":
            tables = compare_sizes(given.seed, given.jobs)
        case "variants":
            tables = compare_variants(given.seed, given.jobs)
        case _:
            tables = dittman_tables(**settings)
    for name, table in tables.items():
        publish(name, table, complete=given.seed == 0)


if __name__ == "__main__":
    main()
