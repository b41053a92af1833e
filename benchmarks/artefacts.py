"""How often an artefact gets a Yes, and how often a true signal beside it still does.

    python benchmarks/artefacts.py [--studies 40]

Every study is evaluated with the default model and no option, except where a situation is about an
option. It prints a Markdown table. Results depend only on the seed.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from tables import publish

from microarray_ensembles import Dataset
from microarray_ensembles.evaluation.cohorts import as_cohorts
from microarray_ensembles.evaluation.contenders import make_contenders
from microarray_ensembles.evaluation.folds import Fold
from microarray_ensembles.evaluation.planning import plan_study
from microarray_ensembles.evaluation.runner import Runner
from microarray_ensembles.evaluation.scoring import plan_scoring
from microarray_ensembles.evaluation.statistics import summarise
from microarray_ensembles.evaluation.verdict import judge
from microarray_ensembles.models.methods import DEFAULT_METHOD
from microarray_ensembles.outcomes.outcome import Predictions

MARKERS = 20


@dataclass
class Simulated:
    """Logged arrays, in which the first `MARKERS` genes are higher in cases by `effect`."""

    rng: np.random.Generator
    effect: float
    columns: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)

    def draw(
        self, patients: int = 60, arrays: int = 1, noise: float = 0.25, genes: int = 800
    ) -> None:
        self.patient = np.repeat(np.arange(patients), arrays)
        self.case = self.patient % 2 == 1
        own = self.rng.normal(0, 0.5, (patients, genes))[self.patient]
        X = self.rng.normal(8, 2, genes) + own + self.rng.normal(0, noise * (arrays > 1), own.shape)
        X[self.case, :MARKERS] += self.effect
        ids = [f"GSM{1000 + row}" for row in range(len(X))]
        self.X = pd.DataFrame(X, ids, [f"{1000 + gene}_at" for gene in range(genes)])

    def run_in_batches(self, column: str, crossed: float) -> None:
        """Cases go to batch A and controls to B, but for a share of each that is `crossed`."""
        self.draw(80)
        first = self.case ^ (self.patient < crossed * 80)
        self.X[first] += self.rng.normal(0, 0.3, self.X.shape[1])
        self.columns[column] = np.where(first, "A", "B")

    def count(self, depths: np.ndarray) -> None:
        self.X[:] = self.rng.poisson(2 ** (1.6 * (self.X - 8) + 3) * depths[:, None])


SITUATIONS: dict[str, Callable[[Simulated], None]] = {}


def situation(name: str) -> Callable:
    return lambda build: SITUATIONS.setdefault(name, build)


situation("A clean study")(Simulated.draw)


@situation("Three arrays a patient, named in a column")
def patient_column(study: Simulated) -> None:
    study.draw(40, 3, noise=1)
    study.columns["bcr_patient_barcode"] = [f"TCGA-A1-{n:04}" for n in study.patient]


@situation("The same, named in the ids")
def patient_ids(study: Simulated) -> None:
    study.draw(40, 3, noise=1)
    study.X.index = [f"{'Pp'[row % 2]}{n}_{row % 3}" for row, n in enumerate(study.patient)]


@situation("The same, named nowhere, with empty cells")
def patient_values(study: Simulated) -> None:
    study.draw(40, 3, noise=0.5)
    study.X = study.X.mask(study.rng.random(study.X.shape) < 0.03)


@situation("The same, with most of `--group` blank")
def blank_groups(study: Simulated) -> None:
    study.draw(40, 3)
    named = (np.arange(120) % 3 == 0) | (study.patient < 2)
    study.options["groups"] = np.where(named, study.patient, np.nan)


@situation("Half of a validation set from training patients")
def shared_patients(study: Simulated) -> None:
    study.draw(60, 2)
    study.options["test"] = (study.patient >= 40) | (
        (study.patient < 20) & (np.arange(120) % 2 == 0)
    )


@situation("Balanced batches")
def balanced_batches(study: Simulated) -> None:
    study.run_in_batches("batch", 0.5)


@situation("Batches that hold 75% of a class")
def leaning_batches(study: Simulated) -> None:
    study.run_in_batches("Sentrix_ID", 0.25)


@situation("Batches that hold 90% of a class")
def skewed_batches(study: Simulated) -> None:
    study.run_in_batches("scanDate", 0.1)


@situation("A batch for each class")
def separate_batches(study: Simulated) -> None:
    study.run_in_batches("series", 0)


@situation("Cases brighter, with overlap; 300 genes")
def brightness(study: Simulated) -> None:
    study.draw(80, genes=300)
    study.X = study.X.add(0.4 * study.case + study.rng.normal(0, 0.3, 80), axis=0)


@situation("Dim values empty in cases only")
def empty_cells(study: Simulated) -> None:
    study.draw()
    study.X = study.X.mask((study.X < 7) & study.case[:, None])


@situation("Counts, cases twice as deep with overlap; 400 genes")
def overlapping_depths(study: Simulated) -> None:
    study.draw(80, genes=400)
    study.count(2 ** (study.case + study.rng.normal(0, 0.7, 80)))


@situation("Counts, cases four times as deep")
def separate_depths(study: Simulated) -> None:
    study.draw(genes=3000)
    study.count(1 + 3 * study.case)


@situation("Survival months among the probes")
def clinical_column(study: Simulated) -> None:
    study.draw()
    study.X["OS_months"] = study.rng.uniform(2, 30, 60) + 50 * ~study.case


@situation("An unnamed clinical score among the probes")
def unnamed_column(study: Simulated) -> None:
    study.draw()
    study.X["V801"] = study.rng.integers(0, 5, 60) + 4 * study.case


@situation("-999 for missing, in the same genes of cases")
def missing_code(study: Simulated) -> None:
    study.draw()
    gaps = study.rng.random(study.X.shape) < 0.02
    gaps[:, -3:] |= study.case[:, None] & (study.rng.random((60, 3)) < 0.6)
    study.X = study.X.mask(gaps, -999)


def verdict(name: str, task: tuple[int, float]) -> str:
    """The verdict on one study, given its seed and effect."""
    study = Simulated(np.random.default_rng(task[0]), task[1])
    SITUATIONS[name](study)
    labels = np.where(study.case, "case", "control")
    data = Dataset(study.X, labels, pd.DataFrame(study.columns, study.X.index))
    # As `evaluate`, without the gene panels and tables, which take most of its time.
    planned = plan_study(as_cohorts(data, **study.options))
    plan = plan_scoring(planned.splits, planned.outcome, planned.samples)
    (default,) = make_contenders(DEFAULT_METHOD, seed=0)
    made = Predictions.join(
        [Fold.prepare(planned, s).fit(planned, default)[1] for s in planned.splits]
    )
    row = summarise({"": made}, plan, planned.outcome)[0].iloc[0]
    return judge(planned, made, plan, row)[0].answer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=40, help="for each cell")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    runner, rows = Runner(options.jobs), []
    for number, name in enumerate(SITUATIONS):
        rows.append({"Situation": name})
        for title, effect in [("Yes with no signal", 0), ("Yes with a true signal", 0.5)]:
            tasks = [(1000 * number + seed, effect) for seed in range(options.studies)]
            rows[-1][title] = (
                f"{runner.map(verdict, name, tasks, name).count('yes')} of {len(tasks)}"
            )
    publish("artefacts", pd.DataFrame(rows), complete=options.studies == 40)


if __name__ == "__main__":
    main()
