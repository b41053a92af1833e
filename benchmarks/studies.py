"""The inputs of the benchmarks: public studies, and synthetic ones of any shape."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from microarray_ensembles import Dataset


def data_folder() -> Path:
    """Where the public studies are. Without them a benchmark stops and says so."""
    if not os.environ.get("MICROARRAY_TEST_DATA"):
        raise SystemExit("Skipped: set MICROARRAY_TEST_DATA to the folder that holds data/.")
    return Path(os.environ["MICROARRAY_TEST_DATA"], "data")


def public_study(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """A study's values and labels, for cross-validation."""
    study = np.load(data_folder() / f"{name}.npz")
    # Singh's validation arrays are from another laboratory, so folds must not mix them in.
    rows = study["is_train"] if name == "singh_prostate" else slice(None)
    return pd.DataFrame(study["X"][rows], columns=study["genes"]), study["y"][rows]


def public_cohort(name: str, target: str) -> Dataset:
    """The labelled samples of a cohort, with their annotations and any gene symbols."""
    path = data_folder().with_name("cohorts") / name
    cohort = np.load(path.with_suffix(".npz"))
    X = pd.DataFrame(cohort["X"], cohort["samples"], cohort["genes"])
    samples = pd.read_csv(path.with_suffix(".csv"), dtype=object).iloc[:, 1:].set_axis(X.index)
    genes = pd.DataFrame({"symbol": cohort["symbols"]} if "symbols" in cohort else {}, dtype=object)
    return Dataset(X, samples[target], samples, genes.mask(genes == ""), name, target).labelled()


def survival_cohort(name: str) -> Dataset:
    """A cohort whose annotations have `time` in years, and `event`."""
    return public_cohort(name, "event")


def survival_names() -> list[str]:
    """The cohorts with 30 events or more."""
    sheets = {p.stem: pd.read_csv(p) for p in data_folder().with_name("cohorts").glob("*.csv")}
    return sorted(n for n, sheet in sheets.items() if "event" in sheet and sheet.event.sum() >= 30)


def synthetic_study(
    n_samples: int, n_genes: int, kind: str = "modules"
) -> tuple[pd.DataFrame, np.ndarray]:
    """Logged values with 40 overlapping gene modules, and 50 genes that follow the label.

    `kind` "duplicates" makes a quarter of the genes copies of three, and "factor" adds one factor
    that dominates every gene.
    """
    rng = np.random.default_rng(0)

    def normal(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, dtype=np.float32)

    values, y = normal(n_samples, n_genes), np.arange(n_samples) % 2
    loadings = normal(40, n_genes) * (rng.random((40, n_genes)) < 0.05)
    for row, factors in zip(values, normal(n_samples, 40), strict=True):
        row += factors @ loadings
    values[:, :50] += y[:, None]
    if kind == "factor":
        values += normal(n_samples, 1) * rng.uniform(2, 5, n_genes).astype(np.float32)
    values /= 4
    values += 8 + 2 * normal(n_genes)
    if kind == "duplicates":
        copies = rng.choice(n_genes, n_genes // 4, replace=False)
        values[:, copies] = values[:, rng.integers(3, size=len(copies))]
    return pd.DataFrame(values, columns=[f"g{i}" for i in range(n_genes)], copy=False), y
