"""Model files of every released format must open, whole, and predict as they did.

Never rewrite a file in `model_files/`. For a new method or format version, add its files with
`python tests/test_model_files.py`.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from microarray_ensembles import Dataset, load_model, predict, save_model, train
from microarray_ensembles.models.methods import METHODS
from microarray_ensembles.models.store import FORMAT_VERSION

FOLDER = Path(__file__).parent / "model_files"
# The name of each file, with its number of classes and how it was trained.
CASES = {name: (2, {"method": name}) for name, method in METHODS.items() if not method.baseline}
CASES |= {"three-classes": (3, {"method": "thinning"}), "panel": (2, {"max_genes": 6})}


CASES |= {
    "uneven": (2, {"method": "thinning"}),
    "counts": (2, {"scale": "counts"}),
    "adapted": (2, {}),
    "averaged": (2, {"method": "thinning"}),
    "threshold": (2, {"sensitivity": 0.9}),
    "combined": (2, {"covariates": ["age", "grade"]}),
    "combined-three-classes": (3, {"covariates": ["age", "grade"]}),
    "survival": (2, {"time": "time", "event": "event"}),
    "survival-combined": (2, {"time": "time", "event": "event", "covariates": ["age", "grade"]}),
}
CLINIC = pd.DataFrame(
    {
        "time": np.arange(30) % 7 + 9.0 * (1 - np.arange(30) % 2),
        "event": np.arange(30) % 5 > 0,
        "age": 50 + np.arange(30) % 11 + 3 * (np.arange(30) % 2),
        "grade": np.resize(["low", "high", "high", None, "low"], 30),
    }
)


def study(n_classes):
    """Raw intensities. `RandomState` gives the same numbers in every numpy release."""
    rng, codes = np.random.RandomState(0), np.arange(30) % n_classes
    values = rng.normal(8, 2, 520) + rng.normal(size=(30, 520)) / 2 + rng.normal(size=(30, 1))
    values[:, :12] += codes[:, None] == np.arange(12) % n_classes
    X = pd.DataFrame(2**values).add_prefix("g")
    return X, np.array(["normal", "tumour", "métastase"])[codes]


@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("*/*.npz")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_released_file_predicts_as_recorded(path, tmp_path):
    model = load_model(path)
    X = study(len(getattr(model, "classes_", "ab")))[0].iloc[22:, ::-1]
    expected = pd.read_csv(path.with_suffix(".csv"))
    table = predict(model, Dataset(X, samples=CLINIC[22:])).table
    expected = expected.drop(columns="reason", errors="ignore")
    pd.testing.assert_frame_equal(
        table.iloc[:, : expected.shape[1]], expected, check_dtype=False, atol=1e-5
    )
    assert model[-1].gene_weights().any()
    save_model(model, tmp_path / "again.npz")
    assert predict(tmp_path / "again.npz", Dataset(X, samples=CLINIC[22:])).table.equals(table)


@pytest.mark.parametrize("chosen, positive", [(None, "B"), ("A", "A")])
def test_the_positive_class_comes_from_training(tmp_path, chosen, positive):
    X, y = study(2)[0], np.array(list("AAB" * 6 + "ABB" * 4))
    train(X[:18], y[:18], positive=chosen, out=tmp_path / "model.npz")
    assert predict(tmp_path / "model.npz", X[18:], y[18:]).score["positive"] == positive


def test_every_method_has_a_file_in_the_current_format():
    assert {path.stem for path in (FOLDER / f"format{FORMAT_VERSION}").glob("*.npz")} >= set(CASES)


def rewritten(path, change):
    arrays = dict(np.load(FOLDER / "format1" / "thinning.npz"))
    document = json.loads(arrays["model"].tobytes())
    change(document, arrays)
    np.savez(path, **arrays | {"model": np.frombuffer(json.dumps(document).encode(), np.uint8)})
    return path


def break_tree(document, arrays):
    learned = document["model"]["parameters"]["steps"][1][1]["learned"]
    arrays[learned["tree_"]["learned"]["children_"]["array"]][0, 0] = 10**6


def step(document, number):
    return document["model"]["parameters"]["steps"][number][1]


@pytest.mark.parametrize(
    "path", [*sorted(FOLDER.glob("*/[pt]*.npz")), FOLDER / "format2" / "survival.npz"], ids=str
)
def test_a_missing_field_or_a_nan_is_damage(path, tmp_path):
    arrays = dict(np.load(path))
    document = json.loads(arrays["model"].tobytes())

    def refused(**changed):
        model = np.frombuffer(json.dumps(document).encode(), np.uint8)
        np.savez(tmp_path / "model.npz", **arrays | changed | {"model": model})
        with pytest.raises(ValueError, match="damaged"):
            load_model(tmp_path / "model.npz")

    for fields in (step(document, n)[part] for n in (0, 1) for part in ("parameters", "learned")):
        for name in set(fields) - {"shift_spread_"}:
            value = fields.pop(name)
            refused()
            fields[name] = value
            if (
                isinstance(value, dict)
                and arrays.get(value.get("array"), np.arange(0)).dtype.kind == "f"
            ):
                refused(**{value["array"]: arrays[value["array"]] * np.nan})


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda document, _: document.update(version=99), "Upgrade"),
        (lambda document, _: document["model"].update(estimator="Popen"), "damaged"),
        (lambda _, arrays: arrays.update(array0=np.array([{}])), "damaged"),
        (break_tree, "do not form a tree"),
    ],
)
def test_foreign_content_is_refused(tmp_path, change, cause):
    with pytest.raises(ValueError, match=cause):
        load_model(rewritten(tmp_path / "model.npz", change))


def test_damage_gives_a_clear_error_or_changes_nothing(tmp_path):
    original, X = FOLDER / "format1" / "panel.npz", study(2)[0]
    expected, rng = load_model(original).predict_proba(X), np.random.default_rng(0)
    for trial in range(200):
        content = bytearray(original.read_bytes())
        place = rng.integers(len(content))
        content[place] ^= int(rng.integers(1, 256))
        (tmp_path / "model.npz").write_bytes(content if trial % 4 else content[:place])
        try:
            model = load_model(tmp_path / "model.npz")
        except ValueError as error:
            assert "damaged" in str(error)
        else:
            assert (model.predict_proba(X) == expected).all()


if __name__ == "__main__":
    for name, (n_classes, settings) in CASES.items():
        path = FOLDER / f"format{FORMAT_VERSION}" / f"{name}.npz"
        if not path.exists():
            X, y = study(n_classes)
            rows = np.flatnonzero((np.arange(24) < 12) | (y[:24] == "normal") | (name != "uneven"))
            if name == "adapted":
                settings = {"adapt_to": X[10:], "prevalence": 0.5}
            training = Dataset(X.iloc[rows], y[rows], CLINIC.iloc[rows])
            model = train(training, out=path, **settings).model
            predict(model, Dataset(X[22:], samples=CLINIC[22:])).save(path.with_suffix(".csv"))
