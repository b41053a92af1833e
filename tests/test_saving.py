"""No writer replaces somebody's file, and none is hurt by a kill."""

import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from microarray_ensembles import (
    Dataset,
    InputError,
    evaluate,
    inspect,
    load_model,
    predict,
    reproduce_dittman,
    train,
)

FOUR = ["predictions.csv", "report.html", "results.json", "signature.csv"]
Y = np.array(["a\x1b[2J", "b"] * 15)
X = pd.DataFrame(
    np.random.default_rng(0).normal(size=(30, 40)) + np.outer(Y == "b", np.arange(40) < 9) * 2
)
DATA = Dataset(X.add_prefix("g\x9b").add_prefix("\x07", axis=0), Y, name="f\x1b[31m.csv")


@pytest.fixture(scope="module")
def result():
    return evaluate(DATA, methods="lasso", cv=3, n_jobs=1, progress=False)


@pytest.mark.parametrize("name", FOUR)
def test_no_writer_replaces_a_users_file(tmp_path, result, name):
    (path := tmp_path / name).write_text("gene,symbol,S1\nmy own notes")
    for write in (
        lambda: result.save(tmp_path),
        lambda: result.to_html(path),
        lambda: train(DATA, out=path),
        lambda: predict(train(DATA), DATA).save(path),
    ):
        with pytest.raises(InputError, match="would overwrite"):
            write()
    assert os.listdir(tmp_path) == [name] and path.read_text().endswith("my own notes")


def test_a_model_keeps_its_mode_and_links(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    train(DATA, out="~/model.npz")
    (tmp_path / "model.npz").chmod(0o600)
    (tmp_path / "soft.npz").symlink_to("model.npz")
    (tmp_path / "hard.npz").hardlink_to(tmp_path / "model.npz")
    train(DATA, out="~/soft.npz", max_genes=5)
    assert (tmp_path / "soft.npz").is_symlink() and (
        tmp_path / "model.npz"
    ).stat().st_mode & 0o777 == 0o600
    assert len(load_model("~/hard.npz").preprocessor.genes_) == 5


def test_another_commands_tables_do_not_stay(tmp_path, result):
    reproduce_dittman(DATA, out=tmp_path, n_jobs=1, progress=False)
    (tmp_path / "mine.csv").write_text("mine")
    result.save(tmp_path)
    result.save(fresh := tmp_path / "fresh")
    assert set(os.listdir(tmp_path)) == {"mine.csv", "fresh", *os.listdir(fresh)} > set(FOUR)


@pytest.mark.parametrize("renames", [0, 2])
def test_the_next_run_mends_what_a_kill_left(tmp_path, result, renames):
    result.save(tmp_path)
    whole = set(os.listdir(tmp_path))
    code = f"""
import os, pathlib, sys
from microarray_ensembles.base.files import write_report
folder, left, replace = pathlib.Path(sys.argv[1]), iter(range({renames})), pathlib.Path.replace
pathlib.Path.replace = lambda *paths: os._exit(9) if next(left, None) is None else replace(*paths)
texts = {{path.name: path.read_text("utf-8") + " " for path in folder.iterdir()}}
write_report(folder, texts.pop("report.html"), texts, {{}})
"""
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == 9
    assert set(os.listdir(tmp_path)) > whole
    result.save(tmp_path)
    assert set(os.listdir(tmp_path)) == whole


def test_no_control_character_reaches_a_terminal(result):
    with pytest.raises(InputError) as refusal:
        train(DATA, positive="c")
    training = train(DATA, max_genes=3)
    for shown in (DATA, inspect(DATA), result, training, predict(training, DATA), refusal.value):
        assert "\\x" in str(shown) and not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", str(shown))
