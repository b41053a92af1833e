"""Both reproductions from files, and MAQC-II from a local stand-in for GEO."""

import gzip
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

from microarray_ensembles import Dataset, evaluate, reproduce_bosio, reproduce_dittman
from microarray_ensembles.papers.maqc import load_maqc
from microarray_ensembles.workflows.sources import load_sources

QUIET = {"n_jobs": 1, "progress": False}


def expression(signals, genes=30, seed=0):
    """Samples x genes, in which each signal raises four genes of its own."""
    values = np.random.default_rng(seed).normal(8, 1, (len(signals[0]), genes))
    for number, signal in enumerate(signals):
        values[:, 4 * number : 4 * number + 4] += 2 * np.asarray(signal)[:, None]
    return values.round(3)


def shuffled_labels(names, training, validation, unused, rng):
    sides = [np.repeat(names, counts) for counts in (training, validation, (0, unused))]
    return np.concatenate([rng.permutation(side) for side in sides])


def publish(root, series, fields, signals):
    ids = [f"GSM{number}" for number in range(len(signals[0]))]
    rows = [("!Series_geo_accession", [series]), ("!Sample_geo_accession", ids), *fields]
    lines = ["\t".join([name, *(f'"{cell}"' for cell in cells)]) for name, cells in rows]
    table = pd.DataFrame(expression(signals), ids).add_suffix("_at").T
    text = "\n".join([*lines, "!series_matrix_table_begin\n"])
    text += table.to_csv(sep="\t", index_label="ID_REF") + "!series_matrix_table_end\n"
    folder = root / "series" / f"{series[:-3]}nnn" / series / "matrix"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{series}_series_matrix.txt.gz").write_bytes(gzip.compress(text.encode()))


def characteristic(key, values):
    return "!Sample_characteristics_ch1", [f"{key}: {value}" for value in values]


def publish_breast(root, responders=(33, 97), response_field="pcr_vs_rd"):
    rng = np.random.default_rng(1)
    response = shuffled_labels(["pCR", "RD"], responders, (15, 85), 8, rng)
    receptor = shuffled_labels(["P", "N"], (80, 50), (61, 39), 8, rng)
    uses = ["MAQC_T -- Training", "MAQC_V -- Validation", "MDA_R -- Not used"]
    status = [f"MAQC_Distribution_Status: {use}" for use in np.repeat(uses, [130, 100, 8])]
    fields = [
        characteristic(response_field, response),
        characteristic("ER_status", receptor),
        ("!Sample_description", status),
        ("!Sample_description", ["Gene expression for training and validation"] * 238),
    ]
    publish(root, "GSE20194", fields, [response == "pCR", receptor == "P"])


def publish_myeloma(root):
    rng = np.random.default_rng(2)
    died = shuffled_labels([1, 0], (51, 289), (27, 187), 5, rng)
    event = shuffled_labels([1, 0], (84, 256), (34, 180), 5, rng)
    sex = shuffled_labels(["male", "female"], (194, 146), (140, 74), 5, rng)
    status = np.repeat(["Training", "Validation", "MAQC_Remove"], [340, 214, 5])
    fields = [
        characteristic("Sex", sex),
        characteristic("maqc_distribution_status", status),
        characteristic("efs milestone outcome (24 months): 1=event, 0=no event", event),
        characteristic("os milestone outcome (24 months): 1=deceased, 0=alive", died),
    ]
    publish(root, "GSE24080", fields, [died, event, sex == "male"])


@pytest.fixture
def geo(tmp_path, monkeypatch):
    """A local server with both series. Gives its folder, and the paths that were asked for."""
    root, requested = tmp_path / "geo", []
    publish_breast(root)
    publish_myeloma(root)

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            requested.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setenv("MICROARRAY_GEO_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("MICROARRAY_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield root, requested
        server.shutdown()


def test_bosio_fetches_maqc_and_shows_the_published_values(geo):
    _, requested = geo
    result = reproduce_bosio(**QUIET)
    assert result.datasets.set_index("dataset").training.to_dict() == {
        "D": 130, "E": 130, "F": 340, "G": 340, "H": 340
    }  # fmt: skip
    assert result.datasets.validation.tolist() == [100, 100, 214, 214, 214]
    kun = result.table[result.table.method == "Kun"].set_index("dataset")
    assert (kun.mcc > 0.6).all()  # so each label landed on its own sample
    published = [0.459, 0.789, 0.221, 0.236, 0.828]
    assert np.allclose(kun.published_mcc, [*published, np.mean(published)])
    assert "H, published" in str(result)
    assert sum(path.endswith(".gz") for path in requested) == 2

    requested.clear()
    assert len(load_maqc()) == 5 and not requested


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"responders": (34, 96)}, r"endpoint D has classes of 33 \+ 15.*these have 34 \+ 15"),
        ({"response_field": "response"}, "endpoint D: There is no column 'pcr_vs_rd'.*'response'"),
    ],
)
def test_maqc_that_is_not_as_expected_is_refused(geo, tmp_path, change, message):
    publish_breast(geo[0], **change)
    with pytest.raises(ValueError, match=message):
        reproduce_bosio(out=tmp_path / "out", **QUIET)
    assert not (tmp_path / "out").exists()


def test_a_user_names_the_fields_of_endpoint_a(geo, tmp_path):
    tumour = shuffled_labels(["yes", "no"], (26, 44), (28, 60), 0, np.random.default_rng(3))
    sides = np.repeat(["first", "second"], [70, 88])
    fields = [characteristic("tumour", tumour), characteristic("cohort", sides)]
    publish(geo[0], "GSE24061", fields, [tumour == "yes"])
    listed = tmp_path / "maqc.toml"
    listed.write_text(
        '[[dataset]]\nfile = "GSE24061"\nendpoint = "A"\ntarget = "tumour"\nsplit = "cohort=second"'
    )
    table = reproduce_bosio([listed], **QUIET).table.query("dataset == 'GSE24061'")
    np.testing.assert_array_equal(table.published_mcc, [0.293, 0.407, 0.303, 0.346, np.nan])


def small_study(seed, classes=("ill", "well"), samples=36):
    codes = np.arange(samples) % len(classes)
    X = pd.DataFrame(expression([codes / 2], seed=seed)).add_prefix("gene")
    X.index = [f"S{seed}_{number}" for number in range(samples)]
    annotations = {
        "patient": [f"P{number // 2}" for number in range(samples)],
        "cohort": np.where(np.arange(samples) < 24, "training", "validation"),
    }
    return Dataset(X, np.array(classes)[codes], pd.DataFrame(annotations, X.index))


@pytest.fixture
def study_list(tmp_path):
    """One study with a split column and a name that is markup, and one with a test file."""
    folder = tmp_path / "my études"
    folder.mkdir()
    for seed, name in enumerate(["one", "two", "two_test"]):
        study = small_study(seed)
        study.X.T.to_csv(folder / f"{name}.csv")
        own = study.samples.patient.map(f"{name} {{}}".format)
        study.samples.assign(state=study.y, patient=own).to_csv(folder / f"{name}_samples.csv")
    (folder / "studies.toml").write_text(
        """
        [[dataset]]
        name = "=<script>$x_$"
        file = "one.csv"
        labels = "one_samples.csv"
        target = "state"
        split = "cohort"
        group = "patient"

        [[dataset]]
        file = "two.csv"
        labels = "two_samples.csv"
        target = "state"
        test = "two_test.csv"
        test_labels = "two_test_samples.csv"
        """,
        encoding="utf-8-sig",
    )
    return folder / "studies.toml"


def saved_json(folder):
    page = (folder / "report.html").read_text("utf-8")
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert "'=<script>" in (folder / "scores.csv").read_text("utf-8")
    assert (folder / "figure2.svg").read_text("utf-8").count("<svg") == 1
    return json.loads((folder / "results.json").read_text("utf-8"))


def test_bosio_from_a_toml_file(study_list, tmp_path):
    result = reproduce_bosio(study_list, out=tmp_path / "out", **QUIET)
    assert saved_json(tmp_path / "out") == result.to_dict()
    assert result.datasets[["training", "validation"]].to_numpy().tolist() == [[24, 12], [36, 36]]
    assert result.table.published_mcc.isna().all() and "published" not in str(result)

    second = load_sources(study_list)[1]
    alone = evaluate(second.cohorts, methods=["kun", "iffs", "lasso"], **QUIET)
    scores = result.scores.query("dataset == 'two.csv'").set_index("method").mcc
    assert np.allclose(scores[["Kun", "IFFS", "Lasso"]], alone.summary.mcc)


def test_dittman_from_a_toml_file(study_list, tmp_path):
    result = reproduce_dittman(study_list, out=tmp_path / "out", **QUIET)
    assert {"table", "wins", "anova", "tukey"} <= set(saved_json(tmp_path / "out"))
    assert result.datasets.samples.tolist() == [24, 36]  # the validation sets stay out
    assert result.wins.scenarios.max() == 16 and result.paired.p.notna().any()

    methods = ["fs-classifier", "select-bagging", "select-boosting"]
    alone = evaluate(load_sources(study_list)[1].cohorts[0].data, methods=methods, **QUIET)
    cells = result.scores.fillna({"ranker": "roc", "size": 25})
    cells = cells[(cells.dataset == "two.csv") & (cells.ranker == "roc") & (cells["size"] == 25)]
    assert np.allclose(cells.groupby("method").log_odds_auc.mean(), alone.summary.auc)


def test_three_classes():
    study = small_study(4, classes=("a", "b", "c"))
    thinned, bagged = reproduce_bosio(study, **QUIET), reproduce_dittman(study, **QUIET)
    assert thinned.comparison.set_index("method").optimistic_mcc["Kun"] > 0.4
    assert bagged.table.select_bagging.min() > 0.7
    assert "smallest class is 33%" in bagged.notes[-1]


def test_workers_give_the_same_result():
    study = small_study(5)
    parallel = reproduce_bosio(study, n_jobs=2, progress=False)
    assert parallel.to_dict() == reproduce_bosio(study, **QUIET).to_dict()


def test_an_unusable_folder_is_refused_before_any_fit(tmp_path, monkeypatch):
    monkeypatch.delattr("microarray_ensembles.papers.dittman.run_dittman")
    (tmp_path / "taken").touch()
    with pytest.raises(OSError, match="is a file"):
        reproduce_dittman(small_study(6), out=tmp_path / "taken")


def test_results_never_replace_an_input(tmp_path):
    study, table = small_study(7), tmp_path / "table.csv"
    study.X.assign(state=study.y).to_csv(table)
    before = table.read_bytes()
    with pytest.raises(ValueError, match="would overwrite"):
        reproduce_bosio(table, target="state", out=tmp_path)
    assert table.read_bytes() == before


def test_bosio_on_the_real_receptor_status(load_study):
    X, y, is_train = load_study("maqc2_breast_E_er")
    result = reproduce_bosio(Dataset(X, y), test=~is_train, endpoint="E", **QUIET)
    assert np.allclose(result.table.optimistic_mcc, result.table.published_mcc, atol=0.05)
