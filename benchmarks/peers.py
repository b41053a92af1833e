"""Our methods against R's glmnet, pamr and ranger, on the same folds in the same run.

micromamba create -n peers -c conda-forge r-glmnet r-pamr r-ranger r-survival
micromamba run -n peers python benchmarks/peers.py classes|survival [STUDY ...]

Every method gets the same preprocessed values and one thread. Times are CPU seconds for one fit,
with its tuning.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone
from studies import data_folder, public_study, survival_cohort, survival_names
from tables import publish

from microarray_ensembles.evaluation.cohorts import as_cohorts
from microarray_ensembles.evaluation.contenders import make_contenders
from microarray_ensembles.evaluation.folds import Fold
from microarray_ensembles.evaluation.joining import Design
from microarray_ensembles.evaluation.planning import plan_study
from microarray_ensembles.evaluation.runner import Runner
from microarray_ensembles.evaluation.splits import Split
from microarray_ensembles.evaluation.study import Study
from microarray_ensembles.outcomes.outcome import Predictions

OURS = {
    "classes": ["select-boosting", "elastic-net", "lasso"],
    "survival": ["select-boosting", "cox-lasso", "cox-ridge"],
}
THEIRS = {
    "classes": ["glmnet elastic net", "pamr", "ranger"],
    "survival": ["glmnet lasso", "glmnet ridge", "ranger"],
}


def in_r(study: Study, fold: Fold, names: list[str]) -> Iterator[tuple[str, Predictions, float]]:
    train, test = fold.steps.split[:2]
    y = study.outcome.y()[np.r_[train, test]]
    table = pd.DataFrame(y if y.dtype.names else {"class": y})
    table["training"] = np.arange(len(y)) < len(train)
    with tempfile.TemporaryDirectory() as folder:
        np.vstack([fold.train, fold.test]).astype(np.float32).tofile(Path(folder, "values"))
        table.astype(float).to_csv(Path(folder, "outcome.csv"), index=False)
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), folder, *names], check=True)
        for name in names:
            written = pd.read_csv(Path(folder, name)).to_numpy()
            scores, truth = written[:, 1:], study.outcome.take(test).guess()
            if scores.shape[1] < truth.n_classes:
                scores = np.column_stack([1 - scores, scores])
            made = Predictions(truth.truth, scores.argmax(axis=1), scores, scores, scores)
            yield name, made, written[0, 0]


def score_fold(shared: tuple[Study, str], split: Split) -> list[dict[str, Any]]:
    study, kind = shared
    fold = Fold.prepare(study, split)
    results = list(in_r(study, fold, THEIRS[kind]))
    for contender in make_contenders(OURS[kind], 0, kind):
        # The first fit also loads the compiled code, as R has loaded its libraries.
        made = fold.fit(study, contender).predictions
        model, y = clone(contender.classifier), contender.target(study.outcome.take(split.train))
        start = time.process_time()
        model.fit(fold.train, y)
        results.append((contender.name, made, time.process_time() - start))
    return [
        {"method": name, "score": study.outcome.concordance([made]), "seconds": seconds}
        for name, made, seconds in results
    ]


def score_study(name: str, kind: str, runner: Runner) -> pd.DataFrame:
    if kind == "survival":
        cohorts = as_cohorts(survival_cohort(name), time="time", event="event")
    else:
        cohorts = as_cohorts(*public_study(name))
    study = plan_study(cohorts, Design(repeats=1, seed=2))
    rows = [row for fold in runner.map(score_fold, (study, kind), study.splits) for row in fold]
    means = pd.DataFrame(rows).groupby("method").mean()
    print(name, means.T.round(3).to_string(), sep="\n", file=sys.stderr, flush=True)
    return means.assign(study=name).reset_index()


def comparison(results: pd.DataFrame, kind: str) -> pd.DataFrame:
    """Means over the studies. Ratios of times are geometric means."""
    scores, seconds = (
        results.pivot(index="study", columns="method", values=name)[OURS[kind] + THEIRS[kind]]
        for name in ("score", "seconds")
    )
    seconds["the quickest R peer of each study"] = seconds[THEIRS[kind]].min(axis=1)
    leads = scores.rsub(scores.iloc[:, 0], axis=0).iloc[:, 1:]
    return pd.DataFrame(
        {
            "C" if kind == "survival" else "AUC": scores.mean().map("{:.3f}".format),
            "Our lead (standard error)": leads.apply(lambda d: f"{d.mean():+.3f} ({d.sem():.3f})"),
            "Seconds": seconds.apply(stats.gmean).map("{:.3g}".format),
            "Times ours": seconds.div(seconds.iloc[:, 0], axis=0)
            .apply(stats.gmean)
            .map("{:.1f}".format),
        },
        seconds.columns.rename("Method"),
    ).reset_index()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=OURS)
    parser.add_argument("studies", nargs="*")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    every = sorted(path.stem for path in data_folder().glob("*.npz"))
    names = options.studies or (survival_names() if options.kind == "survival" else every)
    runner = Runner(options.jobs, progress=False)
    results = pd.concat([score_study(name, options.kind, runner) for name in names])
    table = comparison(results, options.kind)
    publish(f"peers-{options.kind}", table, complete=not options.studies)


if __name__ == "__main__":
    main()
