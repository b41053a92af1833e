"""How often the intervals cover the truth, and how often the permutation test cries wolf.

    python benchmarks/simulations.py intervals      # a cheap classifier, many designs
    python benchmarks/simulations.py permutations   # null studies
    python benchmarks/simulations.py default-model  # the default model against the lasso

Each prints a Markdown table. Results depend only on the seed.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import LeaveOneOut

from microarray_ensembles.evaluation import planning
from microarray_ensembles.evaluation.cohorts import as_cohorts
from microarray_ensembles.evaluation.contenders import make_contenders
from microarray_ensembles.evaluation.findings import join_predictions
from microarray_ensembles.evaluation.folds import Fold
from microarray_ensembles.evaluation.permutation import permutation_test
from microarray_ensembles.evaluation.runner import Runner
from microarray_ensembles.evaluation.scoring import plan_scoring
from microarray_ensembles.evaluation.splits import Split, guarded_splits, stratified_splits
from microarray_ensembles.evaluation.statistics import summarise
from microarray_ensembles.models.methods import DEFAULT_METHOD, make_model
from microarray_ensembles.outcomes.class_metrics import measure
from microarray_ensembles.outcomes.classes import Classes
from microarray_ensembles.outcomes.outcome import Predictions

GENES = 200
MARKERS = 10  # for each class but the first
FRESH = 600  # new patients, on whom the truth is measured

Outcome = tuple[pd.DataFrame, np.ndarray]  # a summary, and each method's true AUC and MCC
Row = dict[str, Any]


@dataclass(frozen=True)
class Design:
    name: str
    patients: tuple[int, ...]  # of each class
    shift: float  # of a marker, in standard deviations
    replicates: int = 1  # arrays per patient, correlated at 0.7
    scheme: str = "folds"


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


def draw(
    design: Design, rng: np.random.Generator, patients: Sequence[int] = ()
) -> tuple[np.ndarray, ...]:
    """Expression values, class numbers and patient numbers."""
    codes = np.repeat(np.arange(len(design.patients)), patients or design.patients)
    X = rng.standard_normal((len(codes), GENES), dtype=np.float32)
    units = np.repeat(np.arange(len(codes)), design.replicates)
    if design.replicates > 1:
        noise = rng.standard_normal((len(units), GENES), dtype=np.float32)
        X, codes = 0.7**0.5 * X[units] + 0.3**0.5 * noise, codes[units]
    X += design.shift * (np.arange(GENES) // MARKERS + 1 == codes[:, None])
    return X, codes, units


def new_patients(
    design: Design, rng: np.random.Generator, size: int = FRESH
) -> tuple[np.ndarray, ...]:
    patients = [size * n // sum(design.patients) for n in design.patients]
    return draw(Design("", design.patients, design.shift), rng, patients)[:2]


def calls_of(model: Any, X: np.ndarray, codes: np.ndarray) -> Predictions:
    risks = model.predict_proba(X)
    return Predictions(codes, risks.argmax(axis=1), risks, risks, risks)


def true_scores(model: Any, X: np.ndarray, codes: np.ndarray) -> np.ndarray:
    scores = measure(calls_of(model, X, codes), None)
    return np.nan_to_num([scores["auc"], scores["mcc"]])


def cheap_study(design: Design, seed: int) -> Outcome:
    """The summary for a sparse and a dense classifier, and their scores on new patients."""
    rng = np.random.default_rng(seed)
    X, codes, units = draw(design, rng)
    if design.scheme == "validation":
        n = len(X)
        X, codes = np.vstack([X, draw(design, rng)[0]]), np.tile(codes, 2)
        units = np.concatenate([units, units + units.max() + 1])
        splits = [Split(np.arange(n), np.arange(n, 2 * n))]
    elif design.scheme == "leave-one-out":
        splits, _ = guarded_splits(LeaveOneOut().split(X), units)
    else:
        repeats = 1 if design.scheme == "one repeat" else 4
        splits = stratified_splits(codes, units, 5, repeats, seed)
    # A validation set is compared with the truth about its own model, which must be precise.
    fresh = new_patients(design, rng, FRESH * (5 if design.scheme == "validation" else 1))
    calls, truths = {}, []
    for n_genes in (MARKERS, GENES):
        models = [TopGenes(n_genes).fit(X[s.train], codes[s.train]) for s in splits]
        parts = [calls_of(m, X[s.test], codes[s.test]) for m, s in zip(models, splits, strict=True)]
        calls[n_genes] = Predictions.join(parts)
        truths.append(true_scores(models[rng.integers(len(models))], *fresh))
    outcome = Classes(np.unique(codes), codes, None)
    plan = plan_scoring(splits, outcome, pd.DataFrame({"patient": units}))
    return summarise(calls, plan, outcome, seed)[0], np.array(truths)


def coverage(design: Design, studies: list[Outcome]) -> Row:
    """Per cent covered (mean width) for the first method, the second, and their difference."""
    summaries = [summary for summary, _ in studies]
    truths = np.array([truth for _, truth in studies])
    if design.scheme != "validation":
        truths = truths.mean(axis=0, keepdims=True)
    row = {"Study": design.name, "True AUC": f"{truths[:, 0, 0].mean():.3f}"}
    for k, metric in enumerate(("auc", "mcc")):
        targets = [
            (metric.upper(), 0, metric, truths[:, 0, k]),
            (f"{metric.upper()}, second", 1, metric, truths[:, 1, k]),
            (
                f"{metric.upper()} difference",
                1,
                f"{metric}_diff",
                truths[:, 1, k] - truths[:, 0, k],
            ),
        ]
        for title, method, name, truth in targets:
            low, high = (
                np.array([summary.at[method, f"{name}_{side}"] for summary in summaries])
                for side in ("low", "high")
            )
            covered = np.mean((low <= truth) & (truth <= high))
            row[title] = f"{covered:.1%} ({np.mean(high - low):.2f})"
    return row


def intervals(runner: Runner, seeds: range) -> list[Row]:
    return [coverage(d, runner.map(cheap_study, d, seeds, d.name)) for d in DESIGNS]


def real_study(design: Design, seed: int) -> Outcome:
    """As `cheap_study`, for the default model and the lasso on the folds of `evaluate`."""
    rng = np.random.default_rng(seed)
    X, codes, _ = draw(design, rng)
    study = planning.plan_study(as_cohorts(X, codes), planning.Design(seed=seed))
    entries = make_contenders([DEFAULT_METHOD, "lasso"], seed)
    folds = [Fold.prepare(study, split) for split in study.splits]
    calls = join_predictions([{e.name: f.fit(study, e)[1] for e in entries} for f in folds])
    plan = plan_scoring(study.splits, study.outcome, study.samples)
    summary, _ = summarise(calls, plan, study.outcome, seed)
    train, fresh = study.splits[0].train, new_patients(design, rng)
    models = [make_model(entry.name, seed).fit(X[train], codes[train]) for entry in entries]
    return summary, np.array([true_scores(model, *fresh) for model in models])


def default_model(runner: Runner, seeds: range) -> list[Row]:
    return [coverage(d, runner.map(real_study, d, seeds, d.name)) for d in DESIGNS[:3:2]]


NULL_DESIGNS = [
    Design("20 + 20", (20, 20), 0),
    Design("32 + 8", (32, 8), 0),
    Design("Grouped, 10 + 10 in triplicate", (10, 10), 0, 3),
    Design("Validation set, half of 30 + 30", (30, 30), 0, scheme="validation"),
]


def null_p_value(design: Design, seed: int) -> float:
    X, codes, units = draw(design, np.random.default_rng(seed))
    test = np.arange(len(X)) % 2 == 0 if design.scheme == "validation" else None
    study = planning.plan_study(as_cohorts(X, codes, units, test), planning.Design(seed=seed))
    (entry,) = make_contenders(TopGenes(), seed)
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


def print_table(rows: list[Row]) -> None:
    table = pd.DataFrame(rows).astype(str)
    for cells in (table.columns, ["---"] * table.shape[1], *table.to_numpy()):
        print("|", " | ".join(cells), "|")


def main() -> None:
    simulations = {
        "intervals": (intervals, 400),
        "permutations": (permutations, 300),
        "default-model": (default_model, 100),
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("simulation", choices=simulations)
    parser.add_argument("--studies", type=int, help="for each design")
    parser.add_argument("--seed", type=int, default=0, help="of the first study")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    simulate, studies = simulations[options.simulation]
    seeds = range(options.seed, options.seed + (options.studies or studies))
    print_table(simulate(Runner(options.jobs), seeds))


if __name__ == "__main__":
    main()
