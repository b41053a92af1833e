"""Public files, byte for byte as published, against the values recorded for them."""

import json
import warnings
from functools import partial

import numpy as np
import pytest

from microarray_ensembles import InputError, read_expression
from microarray_ensembles.data.dataset import DataWarning

PATTERNS = {"GSE42872_series_matrix.txt.gz": r"^(?:\S+ ){3}(\S+)", "colon.xlsx": r"^(\S+)"}
FORMATS = """series_matrix soft_gds soft_annot soft_family gct_1.2 gct_1.3 res arff arff_sparse
    delimited delimited_calls xlsx h5ad orange_tab""".split()


@pytest.fixture(scope="module")
def folder(real_data):
    return real_data / "formats"


@pytest.fixture(scope="module")
def entries(folder):
    return json.loads((folder / "expected.json").read_text())


def read(folder, entry):
    return read_expression(
        folder / entry["file"],
        labels=entry["label_file"] and folder / entry["label_file"],
        target=None if entry["label_field"] == "cls" else entry["label_field"],
        pattern=PATTERNS.get(entry["file"]),
    )


def check(data, entry):
    X, y = data.X, data.y
    found = {
        "n_samples": len(X),
        "n_genes": X.shape[1],
        "n_unique_gene_ids": X.columns.nunique(),
        "n_missing": np.isnan(X.to_numpy()).sum(),
        "first_gene": X.columns[0],
        "last_gene": X.columns[-1],
        "class_counts": y.value_counts().to_dict(),
        "n_unlabelled": y.isna().sum(),
        "first_label": y.iloc[0],
        "last_label": y.iloc[-1],
    }
    if entry["first_sample"]:
        found |= {"first_sample": X.index[0], "last_sample": X.index[-1]}
    assert found == {key: entry[key] for key in found}, entry["file"]
    for sample, gene, value in entry["spots"]:
        column = X[gene]
        cell = column[sample] if entry["first_sample"] else column.iloc[sample]
        assert cell == pytest.approx(value, rel=1e-6), entry["file"]


def test_every_format_is_covered(entries):
    assert {entry["format"] for entry in entries} == set(FORMATS)


@pytest.mark.parametrize("kind", FORMATS)
def test_recorded_values(folder, entries, kind):
    if kind == "h5ad":
        pytest.importorskip("anndata")
    for entry in (entry for entry in entries if entry["format"] == kind):
        if entry["refuse"]:
            with pytest.raises(InputError, match="no expression values"):
                read(folder, entry)
            continue
        with warnings.catch_warnings(record=True, action="always") as caught:
            check(read(folder, entry), entry)
        warned = any(warning.category is DataWarning for warning in caught)
        assert warned == (entry["file"] == "GDS84.soft.gz"), entry["file"]


def test_made_up_cases_in_the_layouts_of_real_tools(real_data):
    folder = real_data / "cases"
    for entry in json.loads((folder / "expected.json").read_text()):
        labels = entry["label_file"] and folder / entry["label_file"]
        read_case = partial(
            read_expression, folder / entry["file"], labels=labels, target=entry["target"]
        )
        if entry["refuse"]:
            with pytest.raises(InputError, match=entry["refuse"]):
                read_case()
            continue
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            data = read_case()
        found = {
            "n_samples": len(data.X),
            "n_genes": data.X.shape[1],
            "first_sample": data.X.index[0],
            "first_gene": data.X.columns[0],
            "class_counts": None if data.y is None else data.y.value_counts().to_dict(),
        }
        assert found == {key: entry[key] for key in found}, entry["name"]
        for sample, gene, value in entry["spots"]:
            assert data.X.loc[sample, gene] == pytest.approx(value), entry["name"]


def test_tables_are_oriented_without_their_sheets(folder, entries):
    for entry in (entry for entry in entries if entry["format"].startswith("delimited")):
        shape = read_expression(folder / entry["file"]).X.shape
        assert shape == (entry["n_samples"], entry["n_genes"])


@pytest.mark.parametrize(
    "first, second",
    [
        ("all_aml_test.gct", "all_aml_test.res"),
        ("GSE51280_series_matrix.txt.gz", "GSE51280_family.soft.gz"),
    ],
)
def test_two_formats_of_one_study_agree(folder, first, second):
    one, other = read_expression(folder / first).X, read_expression(folder / second).X
    assert one.equals(other[one.columns])


def test_symbols_from_the_file_and_from_an_annotation(folder):
    own = read_expression(folder / "GDS507.soft.gz")
    annotated = read_expression(folder / "GDS507.soft.gz", annotation=folder / "GPL97.annot.gz")
    assert own.genes.loc["200001_at", "symbol"] == "CAPNS1"
    assert annotated.genes.loc["200000_s_at", "symbol"] == "PRPF8"
    assert read_expression(folder / "GSE51280_family.soft.gz").genes["symbol"].count() > 100
    assert "symbol" not in read_expression(folder / "all_aml_train.gct").genes
    with pytest.raises(InputError, match="none of the gene ids"):
        read_expression(folder / "Data2HM.csv", annotation=folder / "GPL97.annot.gz")
