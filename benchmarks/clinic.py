"""What expression adds to the clinic in public cohorts, and gene sets under shuffled labels.

python benchmarks/clinic.py
"""

import numpy as np
import pandas as pd
from studies import data_folder, survival_cohort, survival_names
from tables import publish

from microarray_ensembles import evaluate, load_example

CLINICAL = "age grade node positive_nodes size_cm t_stage".split()
QUIET = {"methods": "select-boosting", "n_jobs": 1, "progress": False}


def added_values() -> pd.DataFrame:
    rows = []
    for name in survival_names():
        data = survival_cohort(name)
        known = [c for c in CLINICAL if c in data.samples and data.samples[c].nunique() > 1]
        if known:
            result = evaluate(data, time="time", event="event", covariates=known, **QUIET)
            added = "{difference:+.3f} ({low:+.3f} to {high:+.3f})".format_map(result.added_value)
            rows.append((name, ", ".join(known), *result.summary.c_index, added, result.verdict))
    columns = ["Cohort", "Covariates", "Genes", "Clinical", "Combined", "Added", "Verdict"]
    return pd.DataFrame(rows, columns=columns)


def shuffled_gene_sets(shuffles: int = 40) -> pd.DataFrame:
    data, rng = load_example(), np.random.default_rng(0)
    settings = QUIET | {
        "cv": 2,
        "gene_sets": data_folder().with_name("annotation") / "hallmark.gmt.gz",
    }
    tables = [
        evaluate(data, rng.permutation(data.y), **settings).gene_sets for _ in range(shuffles)
    ]
    row = {
        "Shuffles": shuffles,
        "With any set at an FDR below 0.05": sum(table.fdr.min() < 0.05 for table in tables),
        "Sets with p below 0.05": f"{(pd.concat(tables).p_value < 0.05).mean():.1%}",
    }
    return pd.DataFrame([row])


if __name__ == "__main__":
    publish("clinic", added_values())
    publish("gene-sets", shuffled_gene_sets())
