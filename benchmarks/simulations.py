"""How often the intervals cover the truth, and how often the permutation test cries wolf.

    python benchmarks/simulations.py intervals      # a cheap classifier, many designs
    python benchmarks/simulations.py permutations   # null studies
    python benchmarks/simulations.py survival       # the same for Harrell's C
    python benchmarks/simulations.py default-model  # the default model against the lasso
    python benchmarks/simulations.py added-value    # how often expression is said to add

Each writes its table to the page on uncertainty. Results depend only on the seed.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import LeaveOneOut
from tables import publish

from microarray_ensembles import survival_array
from microarray_ensembles.evaluation import planning
from microarray_ensembles.evaluation.cohorts import as_cohorts
from microarray_ensembles.evaluation.contenders import make_contenders
from microarray_ensembles.evaluation.findings import join_predictions
from microarray_ensembles.evaluation.folds import fit_headline
from microarray_ensembles.evaluation.patient_tables import added_value
from microarray_ensembles.evaluation.permutation import permutation_test
from microarray_ensembles.evaluation.runner import Runner
from microarray_ensembles.evaluation.scoring import plan_scoring
from microarray_ensembles.evaluation.splits import Split, guarded_splits, stratified_splits
from microarray_ensembles.evaluation.statistics import summarise
from microarray_ensembles.evaluation.verdict import judge
from microarray_ensembles.models.methods import DEFAULT_METHOD, make_classifier
from microarray_ensembles.outcomes.classes import Classes
from microarray_ensembles.outcomes.outcome import Outcome, Predictions
from microarray_ensembles.outcomes.survival import Survival
from microarray_ensembles.outcomes.survival_metrics import martingale_residuals
from microarray_ensembles.outcomes.survival_tables import hazard_ratio, patient_groups

GENES = 200
MARKERS = 10  # for each class but the first
FRESH = 600  # new patients, on whom the truth is measured

Result = tuple[pd.DataFrame, pd.DataFrame]  # a summary, and each method's true scores
Row = dict[str, Any]


@dataclass(frozen=True)
class Design:
    name: str
    patients: tuple[int, ...]  # of each class
    shift: float  # of a marker, in standard deviations
    replicates: int = 1  # arrays per patient, correlated at 0.7
    scheme: str = "folds"
    followed: float | None = None  # for survival, the longest follow-up in mean lifetimes


DESIGNS = [
    Design("30 + 30, no signal", (30, 30), 0),
    Design("30 + 30, weak", (30, 30), 0.55),
    Design("30 + 30, strong", (30, 30), 0.9),
    Design("30 + 30, near perfect", (30, 30), 1.2),
    Design("15 + 15", (15, 15), 0.9),
    Design("100 + 100", (100, 100), 0.45),
    Design("64 + 16, no signal", (64, 16), 0),
    Design("64 + 16", (64, 16), 0.8),
    Design("3 x 20, no signal", (20, 20, 20), 0),
    Design("3 x 20", (20, 20, 20), 0.9),
    Design("3 x 20, near perfect", (20, 20, 20), 1.4),
    Design("Grouped, 20 + 20 in triplicate, no signal", (20, 20), 0, 3),
    Design("Grouped, 20 + 20 in triplicate", (20, 20), 0.8, 3),
    Design("One repeat, 30 + 30, no signal", (30, 30), 0, scheme="one repeat"),
    Design("One repeat, 30 + 30", (30, 30), 0.7, scheme="one repeat"),
    Design("Leave-one-out, 20 + 20, no signal", (20, 20), 0, scheme="leave-one-out"),
    Design("Leave-one-out, 20 + 20", (20, 20), 0.8, scheme="leave-one-out"),
    Design("Validation set, 25 + 25, no signal", (25, 25), 0, scheme="validation"),
    Design("Validation set, 25 + 25", (25, 25), 0.8, scheme="validation"),
    Design("Validation set, 25 + 25, near perfect", (25, 25), 1.2, scheme="validation"),
    Design("Validation set, 20 + 20 in triplicate", (20, 20), 0.8, 3, "validation"),
]


SURVIVAL_DESIGNS = [
    Design("100 patients, 37 events, no signal", (100,), 0, followed=1),
    Design("100 patients, 40 events", (100,), 0.7, followed=1),
    Design("60 patients, 50 events, strong", (60,), 1.5, followed=8),
    Design("250 patients, 60 events", (250,), 0.5, followed=0.4),
    Design("200 patients, 150 events, weak", (200,), 0.3, followed=4),
    Design("Grouped, 60 patients in triplicate", (60,), 0.7, 3, followed=3),
    Design("One repeat, 100 patients, no signal", (100,), 0, 1, "one repeat", 1),
    Design("One repeat, 100 patients", (100,), 0.7, 1, "one repeat", 1),
    Design("Validation set, 100 patients, no signal", (100,), 0, 1, "validation", 1),
    Design("Validation set, 100 patients", (100,), 0.7, 1, "validation", 1),
]


class TopHazards(BaseEstimator):
    """The sum of the genes that go most with the martingale residuals, weighted by that."""

    def __init__(self, n_genes: int = 10) -> None:
        self.n_genes = n_genes

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.weights_ = martingale_residuals(y) @ X
        self.weights_[np.argsort(-np.abs(self.weights_))[self.n_genes :]] = 0
        self.median_ = np.median(X @ self.weights_)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X @ self.weights_ - self.median_

    def chance_by(self, X: np.ndarray, time: float) -> np.ndarray:
        return np.full(len(X), np.nan)


class TopGenes(ClassifierMixin, BaseEstimator):
    """Nearest centroid on the genes whose class means differ most. Fits in microseconds."""

    def __init__(self, n_genes: int = 10) -> None:
        self.n_genes = n_genes

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_ = np.unique(y)
        means = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        self.genes_ = np.argsort(-means.var(axis=0))[: self.n_genes * (len(means) - 1)]
        self.means_ = means[:, self.genes_]
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        closeness = X[:, self.genes_] @ self.means_.T - (self.means_**2).sum(axis=1) / 2
        return softmax(closeness / 4, axis=1)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def survival_times(log_ratios: np.ndarray, longest: float, rng: np.random.Generator) -> np.ndarray:
    until, followed = rng.exponential(np.exp(-log_ratios)), rng.uniform(0, longest, len(log_ratios))
    return survival_array(until < followed, np.fmin(until, followed))


def draw(
    design: Design, rng: np.random.Generator, patients: Sequence[int] = ()
) -> tuple[np.ndarray, ...]:
    """Expression values, class numbers or a survival outcome, and patient numbers."""
    y = np.repeat(np.arange(len(design.patients)), patients or design.patients)
    X = rng.standard_normal((len(y), GENES), dtype=np.float32)
    signal = np.arange(GENES) // MARKERS + 1 == y[:, None]
    if design.followed:  # The markers follow a factor that is the log hazard ratio.
        factor = rng.standard_normal(len(y))
        signal = np.outer(factor, np.arange(GENES) < MARKERS)
        y = survival_times(factor * (design.shift > 0), design.followed, rng)
    units = np.repeat(np.arange(len(y)), design.replicates)
    if design.replicates > 1:
        noise = rng.standard_normal((len(units), GENES), dtype=np.float32)
        X = 0.7**0.5 * X[units] + 0.3**0.5 * noise
    return (X + design.shift * signal[units]).astype(np.float32), y[units], units


def outcome_of(design: Design, y: np.ndarray) -> Outcome:
    if design.followed:
        return Survival.of(y, np.zeros(len(y)), min(design.followed / 2, 1))
    return Classes(np.unique(y), y, 1 if y.max() == 1 else None)


def splits_of(design: Design, outcome: Outcome, units: np.ndarray, seed: int) -> list[Split]:
    if design.scheme == "validation":
        return [Split(*np.split(np.arange(len(units)), 2))]
    if design.scheme == "leave-one-out":
        return guarded_splits(LeaveOneOut().split(units), units)[0]
    repeats = 1 if design.scheme == "one repeat" else 4
    return stratified_splits(outcome.strata(), units, 5, repeats, seed)


def two_methods(design: Design, real: bool, seed: int) -> list[Any]:
    """The default model and the lasso, or else a sparse and a dense method that take no time."""
    if real:
        kind, lasso = ("survival", "cox-lasso") if design.followed else ("classes", "lasso")
        return [make_classifier(name, seed, kind) for name in (DEFAULT_METHOD, lasso)]
    return [(TopHazards if design.followed else TopGenes)(size) for size in (MARKERS, GENES)]


def simulate(shared: tuple[Design, bool], seed: int) -> Result:
    """The summary for two methods, and the scores of one of their models on new patients."""
    (design, real), rng = shared, np.random.default_rng(seed)
    X, y, units = draw(design, rng)
    if design.scheme == "validation":
        X, y = map(np.concatenate, zip((X, y), draw(design, rng)[:2], strict=True))
        units = np.concatenate([units, units + units.max() + 1])
    outcome = outcome_of(design, y)
    splits = splits_of(design, outcome, units, seed)
    # A validation set is compared with the truth about its own model, which must be precise.
    size = FRESH * (5 if design.scheme == "validation" else 1)
    patients = [size * n // sum(design.patients) for n in design.patients]
    new, new_y, _ = draw(replace(design, replicates=1), rng, patients)
    fresh, calls, truths, chosen = outcome_of(design, new_y), {}, [], rng.integers(len(splits))
    for number, model in enumerate(two_methods(design, real, seed)):
        parts = []
        for split in splits:
            training = outcome.take(split.train)
            model.fit(X[split.train], training.y())
            parts.append(outcome.take(split.test).predict(model, X[split.test], training))
            if split is splits[chosen]:
                truths.append(fresh.measure(fresh.predict(model, new, training)))
        calls[number] = Predictions.join(parts)
    plan = plan_scoring(splits, outcome, pd.DataFrame({"patient": units}))
    summary = summarise(calls, plan, outcome, seed)[0]
    if design.followed and not design.shift:
        ratio = hazard_ratio(patient_groups(calls[0], plan, np.zeros(len(y))), plan.refitted)
        summary["ratio_holds_1"] = ~((ratio.low > 1) | (ratio.high < 1))
    return summary, pd.DataFrame(truths).fillna(0)


def coverage(design: Design, studies: list[Result]) -> Row:
    """Per cent covered (mean width) for the first method, the second, and their difference."""
    first, second = ("c_index", "time_auc") if design.followed else ("auc", "mcc")
    title, beside = ("C", "AUC at a time") if design.followed else ("AUC", "MCC")
    summaries, truths = (
        pd.concat(tables, keys=range(len(tables))) for tables in zip(*studies, strict=True)
    )
    if design.scheme != "validation":
        truths = truths.groupby(level=1).transform("mean")
    truths = truths.join(truths.groupby(level=0).diff(), rsuffix="_diff")
    cells = {
        title: (0, first),
        f"{title}, second": (1, first),
        f"{title} difference": (1, f"{first}_diff"),
    }
    cells |= {beside: (0, second), f"{beside} difference": (1, f"{second}_diff")}
    cells |= {} if design.followed else {"Sensitivity": (0, "sensitivity")}
    row = {"Study": design.name, f"True {title}": f"{truths.xs(0, level=1)[first].mean():.3f}"}
    for heading, (method, name) in cells.items():
        low, high = (summaries.xs(method, level=1)[f"{name}_{end}"] for end in ("low", "high"))
        covered = truths.xs(method, level=1)[name].between(low, high).mean()
        row[heading] = f"{covered:.1%} ({np.mean(high - low):.2f})"
    if "ratio_holds_1" in summaries:
        row["Hazard ratio"] = f"{summaries.xs(0, level=1).ratio_holds_1.mean():.1%}"
    return row


def coverages(designs: list[Design], real: bool, runner: Runner, seeds: range) -> list[Row]:
    return [coverage(d, runner.map(simulate, (d, real), seeds, d.name)) for d in designs]


REAL_DESIGNS = [DESIGNS[0], DESIGNS[2], DESIGNS[14]]
GAPS = "The same, where a third of the ages are missing"
SCRAMBLED = "The same, where age is given as ten groups, numbered out of order"
# The log-odds or log hazard ratio of a standard deviation of age and of the genes' own factor.
ADDED_DESIGNS = {
    "Genes are noise": (1, 0, 0),
    "Genes only echo age": (1, 0, 1),
    GAPS: (1, 0, 1),
    SCRAMBLED: (1, 0, 1),
    "Genes echo age, with a signal of their own that is 0.8 of age's": (1, 0.8, 1),
    "The same, with one that is 1.2 of age's": (1, 1.2, 1),
}


def verdict_on_adding(shared: tuple[str, str], seed: int) -> tuple[bool, float]:
    """For 200 patients with an age, a useless grade, which a tenth of them lack."""
    (kind, name), rng = shared, np.random.default_rng(seed)
    (age, factor), (clinical, own, echo) = rng.standard_normal((2, 200)), ADDED_DESIGNS[name]
    X = rng.standard_normal((200, GENES))
    X[:, :20] += echo * age[:, None]
    X[:, 20:40] += factor[:, None]
    known = pd.DataFrame({"age": 60 + 10 * age, "grade": rng.choice(list("ABC"), 200)})
    known["grade"] = known.grade.mask(rng.random(200) < 0.1)
    if name == GAPS:
        known["age"] = known.age.mask(rng.random(200) < 1 / 3)
    if name == SCRAMBLED:
        known["age"] = rng.permutation(10)[pd.qcut(age, 10, labels=False)]
    risk = clinical * age + own * factor
    y = survival_times(risk, 2, rng) if kind == "survival" else 1.5 * risk > rng.logistic(size=200)
    cohorts = as_cohorts(X, y, "none", batch="none", covariates=known)
    study = planning.plan_study(cohorts, planning.Design(seed=seed))
    contenders, outcome = make_contenders(DEFAULT_METHOD, seed, kind), study.outcome
    made = join_predictions(
        [fit_headline((study, contenders), s).predictions for s in study.splits]
    )
    plan, genes = plan_scoring(study.splits, outcome, study.samples), made.pop(DEFAULT_METHOD)
    added = added_value(summarise(made, plan, outcome, seed)[0], outcome.metrics[0].name)
    row = summarise({"": genes}, plan, outcome, seed)[0].iloc[0]
    return judge(study, genes, plan, row, None, added)[0].answer == "yes", added["difference"]


def added_values(runner: Runner, seeds: range) -> list[Row]:
    rows = [{"Study": name} for name in ADDED_DESIGNS]
    for row, kind in product(rows, ("classes", "survival")):
        yes, gain = np.mean(runner.map(verdict_on_adding, (kind, row["Study"]), seeds), axis=0)
        row[f"Yes, for {kind} (mean gain)"] = f"{yes:.0%} ({gain:+.3f})"
    return rows


NULL_DESIGNS = [
    Design("20 + 20", (20, 20), 0),
    Design("32 + 8", (32, 8), 0),
    Design("Grouped, 10 + 10 in triplicate", (10, 10), 0, 3),
    Design("Validation set, half of 30 + 30", (30, 30), 0, scheme="validation"),
    Design("Survival, 60 patients", (60,), 0, followed=2),
]


def null_p_value(design: Design, seed: int) -> float:
    X, codes, units = draw(design, np.random.default_rng(seed))
    test = np.arange(len(X)) % 2 == 0 if design.scheme == "validation" else None
    study = planning.plan_study(as_cohorts(X, codes, units, test), planning.Design(seed=seed))
    (entry,) = make_contenders(two_methods(design, False, seed)[0], seed, study.outcome.kind)
    return permutation_test(study, entry, 19, Runner(1, progress=False), seed=seed).p_value


def permutations(runner: Runner, seeds: range) -> list[Row]:
    """With 19 shuffles, p is at most 0.05 only when the real labels beat them all."""
    p_values = {d.name: np.array(runner.map(null_p_value, d, seeds, d.name)) for d in NULL_DESIGNS}
    p_values["All"] = np.concatenate(list(p_values.values()))
    return [
        {"Null study": name, "Studies": len(p)}
        | {f"p ≤ {level}": f"{np.mean(p <= level):.1%}" for level in (0.05, 0.2, 0.5)}
        for name, p in p_values.items()
    ]


def main() -> None:
    simulations = {
        "intervals": (partial(coverages, DESIGNS, False), 200),
        "survival": (partial(coverages, SURVIVAL_DESIGNS, False), 200),
        "default-model": (partial(coverages, REAL_DESIGNS, True), 150),
        "added-value": (added_values, 100),
        "permutations": (permutations, 200),
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("simulation", choices=simulations)
    parser.add_argument("--studies", type=int, help="for each design")
    parser.add_argument("--seed", type=int, default=0, help="of the first study")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    run, studies = simulations[options.simulation]
    seeds = range(options.seed, options.seed + (options.studies or studies))
    table = pd.DataFrame(run(Runner(options.jobs), seeds))
    publish(options.simulation, table, complete=options.studies is None and not options.seed)


if __name__ == "__main__":
    main()
