"""Every method on identical folds of every public study, with paired intervals across studies.

python benchmarks/accuracy.py [--repeats 4] [--out scores.csv]
python benchmarks/accuracy.py --transfer
"""

import argparse
import sys

import pandas as pd
from scipy import stats
from studies import data_folder, public_study
from tables import publish
from transfer import publish_transfer

from microarray_ensembles import evaluate
from microarray_ensembles.models.methods import DEFAULT_METHOD, METHODS

# The default model's settings were developed on these, and then confirmed on the others.
DEVELOPMENT = """alon_colon chiaretti_bcrabl chiaretti_relapse golub_leukemia gravier_breast_acgh
khan_srbct pomeroy_cns singh_prostate su_tissues""".split()


def score_studies(repeats: int) -> pd.DataFrame:
    """A row per study and method."""
    tables = []
    for path in sorted(data_folder().glob("*.npz")):
        print(path.stem, file=sys.stderr)
        X, y = public_study(path.stem)
        result = evaluate(X, y, methods=list(METHODS), repeats=repeats, random_state=2)
        tables.append(result.summary.assign(study=path.stem, classes=len(set(y))))
    return pd.concat(tables)[["study", "classes", "method", "auc", "mcc", "brier"]]


def lead(differences: pd.Series) -> str:
    """The mean difference over studies, with its 95% t interval."""
    if not differences.any():
        return ""
    low, high = stats.ttest_1samp(differences, 0).confidence_interval()
    return f"{differences.mean():+.3f} ({low:+.3f} to {high:+.3f})"


def comparison(scores: pd.DataFrame) -> pd.DataFrame:
    """Each method's means, and how far the default model is ahead of it."""
    wide, table = scores.pivot(index="study", columns="method"), pd.DataFrame()
    for metric in ("auc", "mcc"):
        leads = wide[metric].rsub(wide[metric][DEFAULT_METHOD], axis=0)
        table[metric.upper()], table[f"Lead in {metric.upper()}"] = (
            wide[metric].mean(),
            leads.apply(lead),
        )
    table = table.assign(Brier=wide["brier"].mean()).sort_values("AUC", ascending=False)
    return table.rename_axis("Method").reset_index()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=4, help="of 5-fold cross-validation")
    parser.add_argument("--out", help="a CSV file for each study's scores")
    parser.add_argument("--transfer", action="store_true", help="between cohorts instead")
    arguments = parser.parse_args()
    if arguments.transfer:
        return publish_transfer()
    scores = score_studies(arguments.repeats)
    if arguments.out:
        scores.to_csv(arguments.out, index=False)
    developed, rows = scores.study.isin(DEVELOPMENT), []
    for title, part in [
        ("development", scores[developed]),
        ("confirmation", scores[~developed]),
        ("with two classes", scores[scores.classes == 2]),
    ]:
        table = comparison(part).set_index("Method")
        leads = {f"Lead over {m}": table["Lead in AUC"][m] for m in ("elastic-net", "lasso")}
        rows.append(
            {"Studies": f"{part.study.nunique()} {title}", "AUC": table.AUC[DEFAULT_METHOD]} | leads
        )
    publish("accuracy", comparison(scores), arguments.repeats == 4)
    publish("accuracy-parts", pd.DataFrame(rows), arguments.repeats == 4)


if __name__ == "__main__":
    main()
