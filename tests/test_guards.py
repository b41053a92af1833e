"""Every way to a prediction or a score passes the same guards."""

import numpy as np
import pandas as pd
import pytest

from microarray_ensembles import InputError, evaluate, make_model, predict

QUICK = {"n_jobs": 1, "progress": False}


def study(seed, n=60):
    y = np.array(["control", "case"])[np.arange(n) % 2]
    X = np.random.default_rng(0).normal(8, 2, 900) + np.random.default_rng(seed).normal(
        0, 0.5, (n, 900)
    )
    X[y == "case", :20] += 1
    return pd.DataFrame(X, [f"GSM{seed}{i:04}" for i in range(n)]).add_prefix("g"), y


def test_nothing_scores_a_file_without_the_heaviest_genes():
    (X, y), (new, labels) = study(1), study(2)
    model, new = make_model().fit(X, y), new.iloc[:, 20:]
    for attempt in (
        lambda: model.predict(new),
        lambda: model.score(new, labels),
        lambda: predict(model, new, labels),
        lambda: evaluate(X, y, test=(new, labels), methods="select-boosting", **QUICK),
    ):
        with pytest.raises(InputError, match="weight are absent"):
            attempt()


def test_a_method_that_lost_its_genes_is_left_out_of_the_comparison():
    (X, y), (new, labels) = study(1), study(2)
    result = evaluate(X, y, test=(new.iloc[:, 20:], labels), methods=["forest", "lasso"], **QUICK)
    assert list(result.summary.method) == ["forest"] and result.panel.empty
    assert "Lasso was left out" in " ".join(result.warnings) and "Random forest" in result.to_html()


def test_a_held_out_part_of_one_table_is_guarded_too():
    X, y = study(1)
    X.iloc[40:] = 2 ** X.iloc[40:]
    with pytest.raises(InputError, match="look like raw"):
        evaluate(X, y, test=np.arange(60) >= 40, methods="lasso", **QUICK)
