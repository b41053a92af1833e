"""Other cohorts, on other platforms."""

import json

import numpy as np
import pandas as pd
import pytest
from test_cli import run, run_json

from microarray_ensembles import (
    Dataset,
    InputError,
    evaluate,
    load_example,
    load_model,
    predict,
    train,
)
from microarray_ensembles.data.gene_names import _symbols_by_name
from microarray_ensembles.models.methods import METHODS
from microarray_ensembles.workflows.sources import load_cohorts

QUICK = {"methods": "select-boosting", "n_jobs": 1, "progress": False}
SYMBOLS = load_example().genes.symbol.dropna().drop_duplicates()[:600]
ENTREZ = {symbol: name for name, symbol in _symbols_by_name().items() if name.isdigit()}
ENSEMBL = {
    symbol: f"{name}.4" for name, symbol in _symbols_by_name().items() if name.startswith("ENSG")
}


def cohort(seed, kind="symbols", n=40, share=0.5, effect=1.5):
    """The same biology on a platform of its own, which lacks a fifth of the genes."""
    rng = np.random.default_rng(seed)
    case = np.arange(n) < share * n
    values = rng.normal(size=(n, 600)) + effect * np.outer(
        case, (np.arange(600) < 30) * (-1) ** np.arange(600)
    )
    X = pd.DataFrame(
        values * rng.uniform(0.3, 0.8, 600), [f"GSM{seed}{i:04}" for i in range(n)], SYMBOLS.index
    )
    X, genes = X.sample(480, axis=1, random_state=seed), pd.DataFrame()
    X += 0 if kind == "ratios" else rng.normal(8, 1.5, 480)
    if kind == "probes":
        genes = pd.DataFrame({"symbol": SYMBOLS[X.columns]})
    else:
        names = {"ratios": ENTREZ, "counts": ENSEMBL}.get(kind, {})
        X.columns = [names.get(symbol, symbol) for symbol in SYMBOLS[X.columns]]
    if kind == "counts":
        X[:] = rng.poisson(2 ** (X - 2) * rng.uniform(0.3, 3, (n, 1)))
    return Dataset(X, np.where(case, "case", "control"), genes=genes, name=f"{kind} {seed}")


@pytest.mark.parametrize("kind", ["symbols", "ratios", "counts"])
def test_a_validation_set_on_any_platform(kind):
    result = evaluate(cohort(1, "probes"), test=cohort(2, kind), **QUICK)
    matched = result.study["cohorts"][1]["matched_genes"]
    assert result.verdict == "yes" and result.summary.balanced_accuracy[0] > 0.95 and matched > 340
    assert f"{matched} matched genes" in result.answer and "never the labels" in result.to_html()


def test_every_method_transfers_and_no_label_changes_a_prediction():
    home, away = cohort(1, "probes"), cohort(2, "counts")
    relabelled = Dataset(
        away.X, np.random.default_rng(0).permutation(away.y.where(np.arange(40) > 4))
    )
    one, two = (
        evaluate(home, test=test, **QUICK | {"methods": list(METHODS)})
        for test in (away, relabelled)
    )
    both = one.predictions.merge(two.predictions, on=["method", "sample"])
    assert len(both) == 35 * len(METHODS) and np.allclose(both.score_x, both.score_y, atol=1e-5)
    assert (one.summary.auc > 0.8).all()


def test_each_cohort_is_left_out_in_turn():
    cohorts = [cohort(1, "probes"), cohort(2, "ratios", share=0.25), cohort(3, "counts")]
    cohorts[1].y = cohorts[1].y.str.upper()
    result = evaluate(cohorts, permutations=19, **QUICK | {"methods": ["select-boosting", "lasso"]})
    assert list(result.cohorts.cohort[::2]) == [c.name for c in cohorts] == list(result.transfer)
    assert (
        (result.cohorts.auc_low > 0.7).all()
        and result.p_value == 0.05
        and abs(result.transfer_gap) < 0.05
    )
    leading = result.signature.head(10)
    for directions in leading.filter(like="direction_").to_numpy().T:
        assert ((directions == leading.direction) | (directions == "")).all()
    assert "From one cohort to another" in result.to_html()
    assert json.loads(json.dumps(result.to_dict()))["transfer"]["probes 1"]["counts 3"] > 0.9
    cohorts[2].y = cohorts[2].y.sample(frac=1, random_state=0).set_axis(cohorts[2].y.index)
    again = evaluate(cohorts, **QUICK).predictions.query("fold == 3").score
    assert list(again) == list(
        result.predictions.query("fold == 3 and method == 'select-boosting'").score
    )


def test_cohorts_with_different_mixes_are_no_signal():
    cohorts = [
        cohort(seed, share=share, effect=0) for seed, share in enumerate([0.15, 0.5, 0.85, 1])
    ]
    result = evaluate(cohorts, **QUICK)
    assert result.verdict == "no" and "Used only for training" in " ".join(result.warnings)


def test_the_clinics_prevalence_leaves_a_tested_cohorts_calls_alone():
    usual, rare = (
        evaluate(cohort(1), test=cohort(2, "counts"), prevalence=share, **QUICK)
        for share in (None, 0.02)
    )
    assert usual.settings["adapted"] and usual.predictions.equals(rare.predictions)
    assert rare.predictive_values["prevalence"] == 0.02


def test_a_shared_patient_is_not_scored():
    first, second = cohort(1), cohort(2)
    first.samples["patient"], second.samples["patient"] = np.arange(40), np.arange(35, 75)
    assert list(evaluate([first, second], **QUICK).cohorts.n) == [35, 35]


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda c: Dataset(c.X, c.y.replace("case", "tumour")), "classes differ.*tumour"),
        (lambda c: c.subset(np.arange(40) % 5 == 0), "8 arrays, too few"),
        (lambda c: Dataset(c.X.add_prefix("probe "), c.y), "shares only 0 genes"),
    ],
)
def test_refusals(change, cause):
    with pytest.raises(InputError, match=cause):
        evaluate([cohort(1), change(cohort(2))], **QUICK)


@pytest.mark.parametrize("method", ["select-boosting", "kun", "select-bagging"])
def test_an_adapted_model_is_an_ordinary_one(tmp_path, method):
    home, away = [cohort(1, "probes"), cohort(2, "ratios")], cohort(3, "counts", n=80, share=0.2)
    train(home, adapt_to=away.X[::2], method=method, out=tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz")
    together = predict(model, away)
    assert together.score["n"] == 80 and together.score["balanced_accuracy"] > 0.8
    assert np.allclose(predict(model, away.X[5:6]).table.risk_case, together.table.risk_case[5])
    with pytest.raises(InputError, match="look logged"):
        model.predict(np.log2(away.X + 1))
    with pytest.raises(InputError, match="--adapt-to"):
        model.predict(home[0].X)


def test_one_class_is_refused_or_right():
    home, cases = cohort(1), cohort(2, "counts", share=1)
    with pytest.raises(InputError, match="--prevalence"):
        train(home, adapt_to=cases)
    assert predict(train(home, adapt_to=cases, prevalence=1), cases).score["accuracy"] == 1


def test_the_command_line(tmp_path):
    cohorts = {"a": cohort(1), "b": cohort(2, "ratios"), "c": cohort(3, "counts")}
    for name, data in cohorts.items():
        data.X.T.to_csv(tmp_path / f"{name}.csv")
        data.y.rename(f"state {name}").to_frame().assign(age=50).to_csv(
            tmp_path / f"{name}_samples.csv"
        )
    two = "a.csv b.csv --labels a_samples.csv --labels b_samples.csv".split()
    two += "--target state_a --target state_b".split()
    result = run_json(tmp_path, "evaluate", *two, "--method", "select-boosting")
    assert [row["cohort"] for row in result["cohorts"]] == ["a.csv", "b.csv"] and result[
        "verdict"
    ] == "yes"
    run(tmp_path, "train", *two, "--adapt-to", "c.csv", "--prevalence", "50%")
    labels = ["--labels", "c_samples.csv", "--target", "state c", "--prevalence", "case=0.1"]
    prediction = run_json(tmp_path, "predict", "model.npz", "c.csv", *labels)
    assert prediction["score"]["accuracy"] > 0.95 and np.isclose(
        prediction["threshold"]["risk"], 0.1
    )


def test_a_class_is_renamed_in_the_files_that_have_it(tmp_path):
    files = [str(tmp_path / name) for name in ("a.csv", "b.csv")]
    for seed, (file, case) in enumerate(zip(files, ["case", "tumour"], strict=True)):
        data = cohort(seed)
        data.X.assign(state=data.y.replace("case", case)).to_csv(file)
    given = {"target": ["state"], "rename": {"Tumour": "case"}}
    assert [set(c.data.y) for c in load_cohorts(files, given)] == [{"case", "control"}] * 2
    with pytest.raises(InputError, match="None of the files has the class 'tumor'"):
        load_cohorts(files, given | {"rename": {"tumor": "case"}})


def test_cohorts_in_one_table():
    X = pd.concat([cohort(1).X, cohort(2).X])
    data = Dataset(
        X, np.arange(80) % 40 < 20, pd.DataFrame({"study": ["u"] * 40 + ["v"] * 40}, X.index)
    )
    result = evaluate(data, cohort="study", **QUICK)
    assert list(result.cohorts.cohort) == ["u", "v"] and result.verdict == "yes"


def test_real_counts_predict_real_arrays(load_cohort):
    reads, arrays = (load_cohort(name, "sex") for name in ("lcl__montgomery", "lcl__huang"))
    assert evaluate(reads, test=arrays, **QUICK).summary.balanced_accuracy[0] > 0.9


def test_the_examples_symbols_agree_with_an_independent_table(real_data):
    probes = pd.read_table(real_data / "annotation" / "probes.tsv.gz", dtype=str).query(
        "platform == 'hgu95av2'"
    )
    theirs = probes.drop_duplicates("probe").set_index("probe").entrez.map(_symbols_by_name())
    both = pd.concat([load_example().genes.symbol, theirs], axis=1).dropna()
    assert len(both) > 10_000 and (both.symbol == both.entrez).mean() > 0.97
