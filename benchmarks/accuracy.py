"""Every method on identical folds of every public study, with paired intervals across studies.

python benchmarks/accuracy.py [--repeats 4] [--out scores.csv]
python benchmarks/accuracy.py --transfer
"""

import argparse
import sys

import pandas as pd
from scipy import stats
from studies import data_folder, public_study
from transfer import transfer_tables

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
        table[metric] = wide[metric].mean()
        table[f"{metric} lead"] = (
            wide[metric].rsub(wide[metric][DEFAULT_METHOD], axis=0).apply(lead)
        )
    return table.assign(brier=wide["brier"].mean()).sort_values("auc", ascending=False).round(3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=4, help="of 5-fold cross-validation")
    parser.add_argument("--out", help="a CSV file for each study's scores")
    parser.add_argument("--transfer", action="store_true", help="between cohorts instead")
    arguments = parser.parse_args()
    if arguments.transfer:
        return print(transfer_tables().round(3).to_string())
    scores = score_studies(arguments.repeats)
    if arguments.out:
        scores.to_csv(arguments.out, index=False)
    developed = scores.study.isin(DEVELOPMENT)
    for title, part in [
        ("All", scores),
        ("Two-class", scores[scores.classes == 2]),
        ("Development", scores[developed]),
        ("Confirmation", scores[~developed]),
    ]:
        print(f"\n{title}: {part.study.nunique()} studies\n{comparison(part).to_string()}")
    print(
        f"\nAUC by study\n{scores.pivot(index='study', columns='method').auc.round(3).to_string()}"
    )


if __name__ == "__main__":
    main()
