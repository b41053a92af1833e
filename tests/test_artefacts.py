"""No Yes for an artefact, a Yes for a true signal, and each kind of value treated rightly."""

import numpy as np
import pandas as pd
import pytest
from artefacts import SITUATIONS, verdict
from calls import BALANCED, thinned_auc

from microarray_ensembles import Dataset, InputError, evaluate, make_model, predict, train

QUICK = {"methods": "select-boosting", "n_jobs": 1, "repeats": 2, "progress": False}
INSEPARABLE = {
    "A batch for each class",
    "Dim values empty in cases only",
    "Counts, cases four times as deep",
}


def study(seed=1, n=60, genes=800, effect=0.0, markers=20, cases=None):
    case = np.arange(n) % 2 == 1 if cases is None else np.arange(n) < cases
    X = np.random.default_rng(0).normal(8, 2, genes) + np.random.default_rng(seed).normal(
        0, 0.5, (n, genes)
    )
    X[case, :markers] += effect
    ids, probes = [f"GSM{seed}{i:04}" for i in range(n)], [f"{i}_at" for i in range(genes)]
    return pd.DataFrame(X, ids, probes), np.where(case, "case", "control")


@pytest.mark.parametrize("name", SITUATIONS)
def test_only_a_true_signal_gets_a_yes(name):
    assert verdict(name, (0, 0)) != "yes"
    assert verdict(name, (0, 1.2)) == ("unclear" if name in INSEPARABLE else "yes")


def test_an_artefact_is_named_first_and_no_genes_are_shown():
    X, y = study(effect=1)
    data = Dataset(X, y, pd.DataFrame({"Sentrix_ID": np.where(y == "case", "A", "B")}, X.index))
    result = evaluate(data, **QUICK)
    assert (
        result.to_dict()["verdict"] == "unclear" and "'Sentrix_ID'" in result.answer.split(". ")[0]
    )
    assert "Leading genes" not in str(result) and result.signature.gene[0] not in result.to_html()
    assert list(result.batches.classes) == ["case (30)", "control (30)"]
    assert evaluate(data, batch="none", **QUICK).verdict == "yes"


def test_a_class_in_a_batch_of_its_own_limits_the_others():
    X, y = study(n=90, effect=1)
    X.iloc[60:, 100:140] += 1
    labels, batch = np.where(np.arange(90) < 60, y, "third"), np.arange(90) >= 60
    assert evaluate(X, labels, batch=batch, **QUICK).verdict == "unclear"


def test_two_factors_cannot_hide_behind_each_other():
    (X, y), rng = study(n=160), np.random.default_rng(0)
    factors = {name: (y == "case") ^ (rng.random(160) < 0.15) for name in ("plate", "lab")}
    for members in factors.values():
        X[members] += rng.normal(0, 0.3, 800)
    result = evaluate(Dataset(X, y, pd.DataFrame(factors, X.index)), **QUICK)
    assert result.summary.auc[0] > 0.85 and result.verdict == "unclear"


def test_a_validation_set_of_training_patients_is_refused():
    X, y = study(effect=1)
    with pytest.raises(InputError, match="No sample is left"):
        evaluate(X, y, test=(study(seed=2)[0].set_axis(X.index), y), **QUICK)


def test_a_column_of_ages_does_not_change_the_scale():
    X, y = study(effect=0.6)
    X -= X.mean()
    with_age = evaluate(X.assign(**{"Age (years)": np.arange(60) + 20}), y, **QUICK)
    assert with_age.summary.equals(evaluate(X, y, **QUICK).summary)
    assert "'Age (years)'" in with_age.notes[0]


def test_lower_ct_means_more():
    X, y = study(genes=48, effect=1, markers=5)
    with pytest.raises(InputError, match="--scale ct"):
        evaluate(36 - X, y, **QUICK)
    top = evaluate(36 - X, y, scale="ct", **QUICK).signature.iloc[0]
    assert (top.direction, top["class"]) == ("up", "case")


@pytest.mark.parametrize("max_genes", [None, 3, 10])
@pytest.mark.parametrize("unlog", [np.positive, np.exp2])
def test_ct_values_and_intensities_do_not_mix(unlog, max_genes):
    (X, y), (new, _) = study(effect=1), study(seed=2, effect=1)
    with pytest.raises(InputError, match="look like qPCR Ct"):
        predict(train(unlog(X), y, max_genes=max_genes), 36 - new)
    with pytest.raises(InputError, match="not look like Ct"):
        predict(train(36 - X, y, scale="ct", max_genes=max_genes), unlog(new))


def test_a_missing_code_is_an_empty_cell():
    (X, y), gaps = study(effect=0.6), np.random.default_rng(3).random((60, 800)) < 0.02
    coded, empty = (
        make_model(random_state=0).fit(X.mask(gaps, code), y) for code in (-999, np.nan)
    )
    assert (coded.predict_proba(X.mask(gaps, -9999)) == empty.predict_proba(X.mask(gaps))).all()


@pytest.mark.parametrize("max_genes", [None, 6])
def test_the_order_of_a_repeated_id_does_not_matter(max_genes):
    (X, y), (new, _) = (study(seed, effect=4, markers=1) for seed in (1, 2))
    X, new = (table.rename(columns={"1_at": "0_at"}) for table in (X, new))
    model = train(X, y, max_genes=max_genes).model
    assert (model.predict_proba(new.iloc[:, ::-1]) == model.predict_proba(new)).all()
    with pytest.raises(InputError, match="absent"):
        model.predict(new.iloc[:, 1:])


@pytest.mark.parametrize("method", BALANCED)
def test_a_rare_class_is_found(method):
    model = train(*study(n=100, genes=300, effect=0.9, cases=10), method=method)
    score = predict(model, *study(2, n=200, genes=300, effect=0.9, cases=60)).score
    assert score["sensitivity"] > 0.6 and score["specificity"] > 0.7


@pytest.mark.parametrize(
    "options", [{"max_genes": 4}, {"max_genes": 10}, {"housekeeping": ["50_at", "51_AT"]}]
)
def test_a_shifted_array_is_corrected(options):
    training, (new, _) = (
        train(*study(genes=200, effect=1), **options),
        study(2, genes=200, effect=1),
    )
    np.testing.assert_allclose(
        *(training.model.predict_proba(new + shift) for shift in (0, 0.8)), atol=1e-4
    )
    assert (
        training.normalising_genes
        and training.normalising_genes[0] in str(training).split("normalises")[1]
    )


def test_a_shifted_array_is_refused_where_it_cannot_be_corrected():
    model = train(*study(genes=200, effect=1))
    with pytest.raises(InputError, match="brighter"):
        predict(model, study(2, genes=200, effect=1)[0] + 0.5)


def test_one_odd_array_is_not_scored_and_the_others_are():
    (X, y), (new, labels) = study(effect=1), study(2, effect=1)
    new.iloc[3] = 2 ** new.iloc[3]
    assert predict(train(X, y), new, labels).score["n"] == 59
    result = evaluate(X, y, test=(new, labels), **QUICK)
    assert result.study["scored"] == 59 and new.index[3] in result.warnings[0]
    assert evaluate(new, labels, **QUICK).study["samples"] == 59


def test_a_cohort_centred_on_itself_is_pointed_out():
    (X, y), (new, labels) = study(effect=1), study(2, effect=1)
    cases = new[labels == "case"]
    assert (
        "centred on these samples"
        in predict(train(X - X.mean(), y), cases - cases.mean()).warnings[0]
    )


@pytest.mark.parametrize("name", ["lcl__pickrell", "lcl__montgomery"])
def test_real_counts_show_sex_and_not_depth(load_cohort, name):
    data = load_cohort(name, "sex")
    result = evaluate(data, **QUICK)
    assert (result.settings["scale"], result.verdict) == ("counts", "yes") and result.summary.auc[
        0
    ] > 0.95
    assert np.mean([thinned_auc(data.X, seed) for seed in range(4)]) < 0.62


def test_a_panel_survives_another_laboratory(load_cohort):
    home, away = (load_cohort(name, "er") for name in ("breast__vdx", "breast__expo"))
    score = predict(train(home, max_genes=10), away).score
    assert score["n"] > 240 and score["sensitivity"] >= 0.75 and score["specificity"] >= 0.75
