"""How often the interval over left-out cohorts holds the truth, with the default model.

python benchmarks/left_out_cohorts.py
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd
from simulations import GENES, MARKERS
from tables import publish

from microarray_ensembles import Dataset
from microarray_ensembles.evaluation.between_cohorts import summarise_study
from microarray_ensembles.evaluation.cohorts import as_cohorts
from microarray_ensembles.evaluation.contenders import make_contenders
from microarray_ensembles.evaluation.findings import join_predictions
from microarray_ensembles.evaluation.folds import fit_headline
from microarray_ensembles.evaluation.planning import Design, plan_study
from microarray_ensembles.evaluation.runner import Runner
from microarray_ensembles.evaluation.scoring import plan_scoring

PATIENTS, COUNTS = 60, (2, 3, 6)
# The markers' shift in standard deviations: its mean, and its spread between cohorts.
SIGNALS = {"No signal": (0, 0), "The same in all": (0.5, 0), "Unequal": (0.6, 0.2)}


def simulate(design: tuple[str, int], seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The summary of one study, and that of each of its cohorts."""
    (signal, count), rng, y = design, np.random.default_rng(seed), np.arange(PATIENTS) % 2
    markers, genes = np.outer(y, np.arange(GENES) < MARKERS), [f"g{n}" for n in range(GENES)]
    cohorts = [
        Dataset(pd.DataFrame(rng.normal(8 + shift * markers), columns=genes), y)
        for shift in rng.normal(*SIGNALS[signal], count)
    ]
    study = plan_study(as_cohorts(cohorts, groups="none", batch="none"), Design(seed=seed))
    shared = study, make_contenders("select-boosting", seed)
    made = join_predictions([fit_headline(shared, split).predictions for split in study.splits])
    plan = plan_scoring(study.splits, study.outcome, study.samples)
    return summarise_study(study, plan, made, seed)[::2]


def coverage(summaries: pd.DataFrame, name: str) -> str:
    low, high = summaries[f"{name}_low"], summaries[f"{name}_high"]
    truth = summaries[name].mean()
    return f"{((low <= truth) & (truth <= high)).mean():.1%} ({(high - low).mean():.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0, help="of the first study")
    parser.add_argument("--jobs", type=int, default=-1)
    options, rows = parser.parse_args(), []
    seeds = range(options.seed, options.seed + 200)
    for design in product(SIGNALS, COUNTS):
        own = pd.concat(tables[0] for tables in Runner(options.jobs).map(simulate, design, seeds))
        rows.append(
            dict(zip(["Signal", "Cohorts"], design, strict=True))
            | {"True AUC": own["auc"].mean()}
            | {name.upper(): coverage(own, name) for name in ("auc", "mcc")}
            | {"Above chance": f"{(own['auc_low'] > 0.5).mean():.1%}"}
        )
    publish("left-out-cohorts", pd.DataFrame(rows), complete=not options.seed)


if __name__ == "__main__":
    main()
