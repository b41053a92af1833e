"""Between the cohorts of public families: `python benchmarks/accuracy.py --transfer`."""

from itertools import permutations

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from studies import data_folder, public_cohort
from tables import publish

from microarray_ensembles import Dataset, InputError, Metagenes, SelectBoosting, predict, train
from microarray_ensembles.data.gene_names import shared_names
from microarray_ensembles.evaluation.cohorts import as_cohorts
from microarray_ensembles.evaluation.contenders import make_contenders
from microarray_ensembles.evaluation.folds import Fold
from microarray_ensembles.evaluation.planning import plan_study
from microarray_ensembles.evaluation.runner import Runner

TARGETS = {
    "breast": "er",
    "lcl": "sex",
    "bladder": "invasion",
    "aml": "karyotype",
    "glioma": "histology",
}
SAME_PEOPLE = {"lcl__huang", "lcl__pickrell"}
METHODS = {name: name for name in ("select-boosting", "lasso", "elastic-net", "centroids")}
WITH_METAGENES = {"with metagenes": make_pipeline(Metagenes(), SelectBoosting())}


def family(name: str) -> list[Dataset]:
    paths = sorted(data_folder().with_name("cohorts").glob(f"{name}__*.csv"))
    return [public_cohort(p.stem, TARGETS[name]) for p in paths if TARGETS[name] in pd.read_csv(p)]


def scores(training: list[Dataset], test: Dataset, methods: dict) -> dict:
    """As `evaluate(training, test=test)`, without its panels and intervals."""
    study = plan_study(as_cohorts(training, test=test))
    fold, row = Fold.prepare(study, study.splits[0]), {}
    for contender in make_contenders(methods, seed=0):
        measured = study.outcome.measure(fold.fit(study, contender)[1])
        row |= {(contender.name, name): measured[name] for name in ("auc", "balanced_accuracy")}
    return row


def skewed(training: list[Dataset], test: Dataset) -> dict:
    """Adapt to the cohort as it is, with each class cut to 15%, and with each class alone."""
    rng, rows = np.random.default_rng(0), []

    def accuracy(new: Dataset, **options: object) -> float:
        try:
            called = predict(train(training, adapt_to=new, **options), new).table.predicted
        except InputError:
            return np.nan
        return (new.y == called.to_numpy()).groupby(new.y).mean().mean()

    for name, size in test.y.value_counts().items():
        others = (test.y != name).sum()
        order = pd.Series(rng.random(len(test.y)), test.y.index).groupby(test.y).rank()
        cut, alone = (
            test.subset((test.y != name) | (order <= max(2, round(others * 15 / 85)))),
            test.subset(test.y == name),
        )
        row = {}
        if len(cut.y) >= 10:
            row["15%, mix estimated"] = scores(training, cut, {"": "select-boosting"}).get(
                ("", "balanced_accuracy")
            )
            row["15%, true mix given"] = accuracy(
                cut, prevalence=cut.y.value_counts(normalize=True).to_dict()
            )
        if size >= 10:
            row["one class, refused"] = np.isnan(accuracy(alone))
            row["one class stated, right"] = accuracy(alone, prevalence={name: 1})
        rows.append(row)
    means = pd.DataFrame(rows).astype(float).mean().to_dict() | {
        "as it is, refused": np.isnan(accuracy(test))
    }
    return {("skewed", name): float(value) for name, value in means.items()}


def run(_: None, task: tuple[str, list[Dataset], Dataset]) -> dict:
    design, training, test = task
    if design == "pairs":
        return scores(training, test, METHODS)
    return scores(training, test, METHODS | WITH_METAGENES) | skewed(training, test)


def publish_transfer() -> None:
    """Means within each family, and then over the families."""
    tasks = []
    for cohorts in map(family, TARGETS):
        for a, b in permutations(cohorts, 2):
            ours, theirs = shared_names([a, b])
            if (
                {a.name, b.name} != SAME_PEOPLE
                and a.y.value_counts().min() >= 8
                and len(set(ours) & set(theirs)) >= 400
            ):
                tasks.append(("pairs", [a], b))
        for b in cohorts:
            tasks.append(
                (
                    "left out",
                    [a for a in cohorts if a is not b and {a.name, b.name} != SAME_PEOPLE],
                    b,
                )
            )
    table = pd.DataFrame(Runner().map(run, None, tasks))
    keys = [[task[0] for task in tasks], [task[2].name.split("__")[0] for task in tasks]]
    means = table.groupby([np.array(key) for key in keys]).mean().groupby(level=0).mean().T
    means.index = pd.MultiIndex.from_tuples(means.index, names=["Method", "Measure"])
    scores = pd.DataFrame(
        {
            f"{keys[0].count(design)} {design}: {title}": means[design].xs(name, level="Measure")
            for design in means
            for name, title in [("auc", "AUC"), ("balanced_accuracy", "balanced accuracy")]
        }
    )
    publish("transfer", scores.reset_index())
    publish("transfer-mix", means.loc["skewed", "left out"].reset_index(name="Mean"))
