"""The command line, as a real process."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

PROGRAM = shutil.which("microarray-ensembles", path=Path(sys.executable).parent)
LABELLED = ["study.csv", "--labels", "sheet.tsv", "--target", "status"]
QUICK = ["--method", "select-boosting", "--repeats", "1"]


def run(folder, *words, status=0):
    done = subprocess.run(
        [PROGRAM, *map(str, words)], cwd=folder, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
    return done


def run_json(folder, *words):
    return json.loads(run(folder, *words, "--json").stdout)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("données brutes")
    rng = np.random.default_rng(0)
    ids, sick = [f"{i:03}" for i in range(49)] + ["=1+1"], np.arange(50) % 2
    values = rng.normal(8, 2, size=600) + rng.normal(size=(50, 600)) / 3
    values[:, :10] += sick[:, None]
    genes = pd.DataFrame(2**values.T, [f"g{i}" for i in range(600)], ids)
    genes.iloc[:, :40].to_csv(folder / "study.csv")
    (5 * genes.iloc[::-1, 39:]).to_csv(folder / "new.csv")
    sheet = pd.DataFrame({"id": ids, "status": np.where(sick, "tumour", "normal")})
    sheet["patient"] = [f"p{i // 2}" for i in range(50)]
    sheet["set"] = np.where(np.arange(50) < 28, "training", "validation")
    sheet[::-1].to_csv(folder / "sheet.tsv", sep="\t", index=False)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    run(folder, "train", *LABELLED, "--max-genes", 3)  # an earlier model may be replaced
    run(folder, "train", *LABELLED, "--group", "patient", "--out", "model.npz")
    return "model.npz"


def test_help_imports_nothing_heavy():
    code = "import sys, microarray_ensembles.cli; print({'numpy', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_predict_imports_neither_numba_nor_matplotlib(folder, model):
    command = [sys.executable, "-X", "importtime", PROGRAM, "predict", model, "new.csv"]
    imports = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stderr
    assert (
        "sklearn" in imports
        and "numba" not in imports.split()
        and "matplotlib" not in imports.split()
    )


def test_demo_prints_the_answer_and_writes_the_report(tmp_path):
    assert "AUC" in run(tmp_path, "demo", *QUICK).stdout
    written = {path.name for path in (tmp_path / "demo-report").iterdir()}
    assert written > {"report.html", "results.json", "predictions.csv", "genes.csv", "roc.svg"}


def test_survival_with_a_covariate_from_inspect_to_a_page(folder):
    sheet = pd.read_csv(folder / "sheet.tsv", sep="\t", dtype=str)[["id", "status"]]
    rng, sick = np.random.default_rng(0), sheet.pop("status") == "tumour"
    sheet["OS_MONTHS"] = rng.exponential(np.where(sick, 5, 60)).round(1)
    sheet["OS_STATUS"] = np.where(np.arange(50) % 5, "1:DECEASED", "0:LIVING")
    sheet["Age"] = rng.integers(40, 80, 50)
    sheet.to_csv(folder / "clinic.csv", sep=";", decimal=",", index=False)
    files = ["study.csv", "--labels", "clinic.csv"]
    found = run_json(folder, "inspect", *files)
    assert found["covariates"] == ["Age"] and found["next_command"].endswith(found["survival"][0])
    study = [*files, *shlex.split(found["survival"][0]), "--covariate", "age"]
    result = run_json(folder, "evaluate", *study, *QUICK)
    assert result["summary"][0]["c_index"] > 0.6  # the true classes reach 0.69
    assert result["added_value"]["difference"] > 0
    assert "'1:DECEASED'" in result["answer"]
    assert "score =" in run(folder, "train", *study, "--max-genes", 6, "--out", "os.npz").stdout
    assert "'Age'" in run(folder, "predict", "os.npz", "new.csv", status=2).stderr
    new = ["os.npz", "new.csv", "--labels", "clinic.csv", "--at", 12, "--out", "patients.html"]
    first = run_json(folder, "predict", *new)["predictions"][1]
    assert first["risk_group"] == "low" and 0 < first["risk_by_12"] < 0.5
    assert "What made the score" in (folder / "patients.html").read_text(encoding="utf-8")


def test_inspect_ends_with_a_command_that_works(folder):
    last_line = run(folder, "inspect", *LABELLED).stdout.strip().splitlines()[-1]
    result = run_json(folder, *shlex.split(last_line)[1:], "--method", "select-boosting,lasso")
    assert [row["method"] for row in result["summary"]] == ["select-boosting", "lasso"]
    assert result["summary"][0]["auc"] > 0.95 and result["positive"] == "tumour"
    assert result["settings"]["groups"] == 20


@pytest.mark.parametrize(
    "words, scored",
    [(["--test", "new.csv", "--test-labels", "sheet.tsv"], 10), (["--split", "set"], 12)],
)
def test_validation_set(folder, words, scored):
    result = run_json(folder, "evaluate", *LABELLED, *QUICK, *words)
    assert result["study"]["scored"] == scored and result["summary"][0]["mcc"] == 1


def test_predict_brighter_samples_with_genes_in_another_order(folder, model):
    result = run_json(folder, "predict", model, "new.csv", *LABELLED[1:], "--out", "calls.csv")
    assert result["score"]["n"] == 10 and result["score"]["mcc"] == 1
    table = pd.read_csv(folder / "calls.csv", dtype={"sample": str})
    assert list(table["sample"][[0, 10]]) == ["039", "'=1+1"]
    assert list(table.in_training) == [True] + [False] * 10
    np.testing.assert_allclose(table.probability_normal + table.probability_tumour, 1)


def test_a_panel_runs_on_its_own_genes_and_one_sample(folder):
    genes = run_json(folder, "train", *LABELLED, "--max-genes", 6, "--out", "panel.npz")["genes"]
    assert len(genes) == 6
    pd.read_csv(folder / "new.csv", index_col=0).loc[genes, ["041"]].to_csv(folder / "one.csv")
    (row,) = run_json(folder, "predict", "panel.npz", "one.csv")["predictions"]
    assert (row["sample"], row["predicted"]) == ("041", "tumour")


@pytest.mark.parametrize(
    "words, cause",
    [
        (["evaluate", "absent.csv"], "absent.csv"),
        (["evaluate", "study.csv"], "--labels"),
        (["evaluate", *LABELLED, "--method", "magic"], "'select-boosting'"),
        (["evaluate", *LABELLED, "--out", "sheet.tsv"], "must name a folder"),
        (["train", *LABELLED, "--method", "lasso"], "cannot be saved"),
        (["train", *LABELLED, "--out", "study.csv"], "overwrite"),
        (["train", *LABELLED, "--out", "new.csv"], "overwrite"),
        (["predict", "study.csv", "new.csv"], "not a model file"),
        (["reproduce", "golub"], "bosio or dittman"),
    ],
)
def test_a_mistake_gives_one_message(folder, words, cause):
    done = run(folder, *words, status=2)
    assert cause in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


def test_reproduce_dittman_keys(folder):
    result = run_json(folder, "reproduce", "dittman", *LABELLED, "--out", "dittman")
    assert {"table", "wins", "anova", "tukey"} <= set(result)


def test_another_platform_with_the_same_ids_is_refused(real_data, tmp_path):
    series, other = (
        real_data / "formats" / n for n in ("GSE51280_family.soft.gz", "GDS100.soft.txt.gz")
    )
    run(tmp_path, "train", series, "--target", "pam50_call")
    assert "do not resemble" in run(tmp_path, "predict", "model.npz", other, status=2).stderr


def test_a_bug_is_not_presented_as_the_users_mistake(folder):
    code = (
        "import microarray_ensembles as me, microarray_ensembles.cli as cli;"
        "me.load_example = int; cli.main()"
    )
    done = subprocess.run([sys.executable, "-c", code, "demo"], cwd=folder, capture_output=True)
    assert done.returncode == 1 and b"Traceback" in done.stderr


def test_training_needs_no_writable_cache(folder, monkeypatch):
    # numba then tries only a folder that cannot be made, as on a read-only system.
    monkeypatch.setenv("NUMBA_CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder / "study.csv" / "cache"))
    assert "Trained" in run(folder, "train", *LABELLED, "--out", "uncached.npz").stdout
