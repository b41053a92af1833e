"""Seeded properties of every reader: what is written is read back, and damage is reported."""

import csv
import gzip
import io
import re
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from microarray_ensembles import InputError, read_expression
from microarray_ensembles.data import text as limits
from microarray_ensembles.data.output import csv_text

pytestmark = pytest.mark.filterwarnings("ignore::microarray_ensembles.data.dataset.DataWarning")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=15)

SAMPLE_IDS = ["007", "1e5", "7", "Müller 2", "a,b", "O'Neil; x", "-1", "=A1", "T_01", "P 12 (L)"]
GENE_IDS = ["1007_s_at", "0012", "1e3", "HLA-A", "NA", "a b", "x,y", "AFFX-BioB", "TP53", "2310"]
CLASSES = ["tumour", "01", "1", "ER-", "none", "né"]


@dataclass
class Study:
    samples: list[str]
    genes: list[str]
    values: np.ndarray
    labels: list[str]

    def cells(self, missing="", decimal="."):
        """The values as text, a list for each sample."""
        return [
            [missing if np.isnan(v) else repr(v).replace(".", decimal) for v in row]
            for row in self.values.tolist()
        ]

    def by_gene(self, missing=""):
        return list(zip(self.genes, zip(*self.cells(missing), strict=True), strict=True))


@st.composite
def studies(draw):
    samples = draw(st.lists(st.sampled_from(SAMPLE_IDS), min_size=1, max_size=6, unique=True))
    genes = draw(st.lists(st.sampled_from(GENE_IDS), min_size=1, max_size=8))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    values = rng.normal(size=(len(samples), len(genes))) * 10.0 ** rng.integers(-6, 6)
    values[1:, 1:][rng.random(values[1:, 1:].shape) < 0.15] = np.nan
    return Study(samples, genes, values, [str(rng.choice(CLASSES)) for _ in samples])


def table(rows, separator="\t", **options):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator="\n", **options).writerows(rows)
    return stream.getvalue()


def gene_rows(study):
    rows = [["gene", *study.samples], ["class", *study.labels]]
    return rows + [[gene, *cells] for gene, cells in study.by_gene()]


def sample_rows(study, decimal="."):
    rows = zip(study.samples, study.cells("NA", decimal), study.labels, strict=True)
    return [["sample", *study.genes, "class"], *([s, *cells, y] for s, cells, y in rows)]


def as_csv(study):
    return table([row for i, row in enumerate(gene_rows(study)) if i != 1], ",")


def as_german_csv(study):
    return "Leberstudie\n\n" + table(sample_rows(study, ","), ";")


def as_gct_12(study):
    rows = [["#1.2"], [len(study.genes), len(study.samples)], ["Name", "Desc", *study.samples]]
    return table(rows + [[gene, "na", *cells] for gene, cells in study.by_gene()])


def as_gct_13(study):
    return table([["#1.3"], [len(study.genes), len(study.samples), 0, 1], *gene_rows(study)])


def as_res(study):
    def spread(cells, filler):
        return [item for cell in cells for item in (cell, filler)]

    rows = [["Description", "Accession", *spread(study.samples, "")], [], [len(study.genes)]]
    return table(rows + [["a gene", gene, *spread(cells, "P")] for gene, cells in study.by_gene()])


def as_arff(study, sparse=False):
    def quoted(word):
        return "'" + word.replace("'", "\\'") + "'"

    lines = ["@relation study", "@attribute id string"]
    lines += [f"@attribute {quoted(gene)} numeric" for gene in study.genes]
    lines += ["@attribute class {" + ",".join(map(quoted, CLASSES)) + "}", "@data"]
    for sample, cells, label in zip(study.samples, study.cells("?"), study.labels, strict=True):
        row = [quoted(sample), *cells, quoted(label)]
        pairs = ", ".join(f"{position} {cell}" for position, cell in enumerate(row))
        lines.append("{" + pairs + "}" if sparse else ",".join(row))
    return "\n".join(lines) + "\n"


def as_sparse_arff(study):
    return as_arff(study, sparse=True)


def as_orange(study):
    header, *rows = sample_rows(study)
    width = len(study.genes)
    return table([header, ["s", *"c" * width, "d"], ["meta", *[""] * width, "class"], *rows])


def as_series_matrix(study):
    top = [["!Series_title", "A study"]]
    top += [["!Sample_characteristics_ch1", *(f"class: {label}" for label in study.labels)]]
    rows = [["ID_REF", *study.samples], *([gene, *cells] for gene, cells in study.by_gene("null"))]
    body = table(rows, quoting=csv.QUOTE_ALL)
    return f"{table(top)}!series_matrix_table_begin\n{body}!series_matrix_table_end\n"


def as_gds(study):
    study.samples = [f"GSM{number}" for number in range(len(study.samples))]
    text = "^DATABASE = Geo\n"
    for sample, label in zip(study.samples, study.labels, strict=True):
        text += f"^SUBSET = {sample}\n!subset_description = {label}\n"
        text += f"!subset_sample_id = {sample}\n!subset_type = class\n"
    rows = [["ID_REF", "IDENTIFIER", *study.samples]]
    rows += [[gene, "ABC", *cells] for gene, cells in study.by_gene("null")]
    return f"{text}^DATASET = GDS1\n!dataset_table_begin\n{table(rows)}!dataset_table_end\n"


def as_family(study):
    text = "^SERIES = GSE1\n" + "".join(f"!Series_sample_id = {s}\n" for s in study.samples)
    for sample, cells, label in zip(study.samples, study.cells(), study.labels, strict=True):
        rows = table([["ID_REF", "VALUE"], *zip(study.genes, cells, strict=True)])
        text += f"^SAMPLE = {sample}\n!Sample_characteristics_ch1 = class: {label}\n"
        text += f"!sample_table_begin\n{rows}!sample_table_end\n"
    return text


def as_xlsx(study):
    from openpyxl import Workbook

    workbook, stream = Workbook(), io.BytesIO()
    workbook.active.append(["sample", *study.genes, "class"])
    for sample, row, label in zip(study.samples, study.values, study.labels, strict=True):
        workbook.active.append([sample, *(None if np.isnan(v) else v for v in row), label])
    for cell in workbook.active["A"]:
        cell.data_type = "s"
    workbook.save(stream)
    return stream.getvalue()


def as_h5ad(study):
    import h5py
    from anndata.io import write_elem

    stream = io.BytesIO()
    with h5py.File(stream, "w") as store:
        write_elem(store, "X", study.values)
        write_elem(store, "obs", pd.DataFrame({"class": study.labels}, study.samples))
        write_elem(store, "var", pd.DataFrame(index=study.genes))
    return stream.getvalue()


UNLABELLED = [as_csv, as_gct_12, as_res]
GEO = [as_series_matrix, as_gds, as_family]
TEXT = [*UNLABELLED, *GEO, as_german_csv, as_gct_13, as_arff, as_sparse_arff, as_orange]
needs_anndata = pytest.mark.skipif(not find_spec("anndata"), reason="anndata is not installed")
WRITERS = [*TEXT, as_xlsx, pytest.param(as_h5ad, marks=needs_anndata)]
EXAMPLE = Study(
    ["S1", "S2", "S3"], ["g1", "g2", "g3", "g4"], np.arange(12).reshape(3, 4) / 4, CLASSES[:3]
)


def content(write, study, encoding="utf-8", line_end="\n"):
    written = write(study)
    if isinstance(written, bytes):
        return written
    return written.replace("\n", line_end).encode(encoding)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("formats") / "study"


def assert_same(data, study):
    assert (list(data.X.index), list(data.X.columns)) == (study.samples, study.genes)
    np.testing.assert_allclose(data.X, study.values, rtol=1e-9)
    assert list(data.y) == study.labels


@pytest.mark.parametrize("write", WRITERS)
@seeded
@given(
    study=studies(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    packed=st.booleans(),
)
def test_round_trip(path, write, study, encoding, line_end, packed):
    written = content(write, study, encoding, line_end)
    path.write_bytes(gzip.compress(written) if packed else written)
    sheet = None
    if write in UNLABELLED:
        sheet = path.with_name("sheet")
        rows = reversed(list(zip(study.labels, study.samples, strict=True)))
        sheet.write_text(table([["class", "sample"], *rows], ";"), encoding)
    assert_same(read_expression(path, labels=sheet, known_genes=study.genes), study)


@seeded
@given(study=studies())
def test_our_own_csv_reads_back(path, study):
    frame = pd.DataFrame(study.values, pd.Index(study.samples, name="sample"), study.genes)
    path.write_text(csv_text(frame.assign(**{"class": study.labels}), index=True), "utf-8")
    assert not re.search(r"(?m)^[-=+@]", path.read_text("utf-8"))
    assert_same(read_expression(path, genes_in="columns"), study)


def damaged(original, rng):
    """`original` cut short, or with bytes or lines changed, lost or repeated."""
    start = rng.integers(len(original))
    stop = start + rng.integers(1, 12)
    lines = original.split(b"\n")
    line = rng.integers(len(lines))
    marks = [bytes([mark]) for mark in b"\t\n,;\"'#!^@{}% =0\x00\xff"]
    return [
        original[:start],
        original[start:],
        original[:start] + original[stop:],
        original[:start] + rng.bytes(stop - start) + original[stop:],
        original[:start] + marks[rng.integers(len(marks))] + original[start:],
        b"\n".join(lines[:line] + lines[line + 1 :]),
        b"\n".join(lines[: line + 1] + lines[line:]),
    ][rng.integers(7)]


def read_or_refuse(path, culprit, **options):
    """The data, or None after a refusal that names the file and ends in advice."""
    try:
        return read_expression(path, **options)
    except InputError as error:
        assert re.fullmatch(rf"(?s){culprit.name}: .+\. .+\.", str(error)), culprit.read_bytes()
        return None


def distinct_values():
    """A study in which a value tells its place, and no part of one value spells another."""
    values = np.arange(101, 113).reshape(3, 4) + 0.375
    return Study(["S1", "S2", "S3"], ["g1", "g2", "g3", "g4"], values, CLASSES[:3])


@pytest.mark.parametrize("write", [*TEXT, as_xlsx])
def test_damage_is_refused_or_leaves_every_value_in_its_place(path, write):
    """No reader can know that 1.375 was once 101.375, but none may move or invent a value."""
    rng, refusals, study = np.random.default_rng(0), 0, distinct_values()
    original = content(write, study)
    truth = dict(zip(product(study.samples, study.genes), study.values.flat, strict=True))
    for _ in range(150):
        path.write_bytes(changed := damaged(original, rng))
        if (data := read_or_refuse(path, path)) is None:
            refusals += 1
            continue
        written = re.findall(rb"\d*\.?\d+", re.sub(rb"(?<=\d),(?=\d+(;|\s|$))", b".", changed))
        written += re.findall(rb"\d*\.?\d+", changed)
        altered = set(map(float, written)) - set(truth.values())
        found = zip(product(data.X.index, data.X.columns), data.X.to_numpy().flat, strict=True)
        wrong = [value for place, value in found if place in truth and value != truth[place]]
        # A hit spans two cells at most. They may be empty, or hold what the file now says.
        assert len(wrong) <= 2 and all(np.isnan(v) or v in altered for v in wrong), changed
    assert refusals > 15


@needs_anndata
def test_a_cut_h5ad_file_is_refused(path):
    original = as_h5ad(EXAMPLE)
    for size in range(8, len(original), 997):
        path.write_bytes(original[:size])
        assert read_or_refuse(path, path) is None


@pytest.mark.parametrize("write", TEXT)
def test_a_value_that_is_no_number_is_refused(path, write):
    original = write(distinct_values())
    for junk in ["1o6", "10 6", "106\0", "106%x", "--106", "0x6a"]:
        if not (junk == "106%x" and "arff" in write.__name__):  # There % opens a comment.
            path.write_text(original.replace("106", junk), "utf-8")
            assert read_or_refuse(path, path) is None, junk


@pytest.mark.parametrize(
    "labels", ["3 3 1\n# aa bb cc\n0 1 2\n", "id,class\nS3,cc\nS1,aa\nS2,bb\n"]
)
def test_damaged_labels_never_land_on_another_sample(path, labels):
    rng, sheet, refusals = np.random.default_rng(0), path.with_name("sheet"), 0
    path.write_text(as_gct_12(EXAMPLE))
    owners = {"aa": "S1", "bb": "S2", "cc": "S3"}
    for _ in range(100):
        sheet.write_bytes(changed := damaged(labels.encode(), rng))
        if (data := read_or_refuse(path, sheet, labels=sheet)) is None:
            refusals += 1
        elif data.y is not None:
            moved = [f"{s},{y}" for s, y in data.y.items() if owners.get(y, s) != s]
            assert all(row.encode() in changed for row in moved), changed
    assert refusals > 5


@pytest.mark.parametrize("write", GEO)
def test_a_stray_byte_in_a_description_leaves_the_labels_intact(path, write):
    study = Study(**vars(EXAMPLE) | {"labels": ["né", "TGF-β", "né"]})
    first, rest = content(write, study).split(b"\n", 1)
    path.write_bytes(first + b"\n!Series_summary\t5 \xb5g, \x81\n" + rest)
    assert_same(read_expression(path), study)


def test_encoding_serves_the_data_the_sheet_and_the_annotation(tmp_path):
    texts = {
        "source": "gene,Иван,S2\nген,1,2\n",
        "labels": "id,class\nИван,рак\nS2,норма\n",
        "annotation": "id,symbol\nген,TP53\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text, "cp1251")
    data = read_expression(**{name: tmp_path / name for name in texts}, encoding="cp1251")
    assert data.y["Иван"] == "рак" and data.genes.loc["ген", "symbol"] == "TP53"


@pytest.mark.parametrize("write", [*GEO, as_gct_12, as_gct_13, as_res])
def test_a_file_that_states_its_end_never_loads_without_it(path, write):
    lines = write(Study(**vars(EXAMPLE))).splitlines(keepends=True)
    for count in range(len(lines)):
        path.write_text("".join(lines[:count]), "utf-8")
        with pytest.raises(InputError):
            read_expression(path)


@pytest.mark.parametrize("write", TEXT)
def test_a_cut_gzip_never_loads(path, write):
    packed = gzip.compress(content(write, Study(**vars(EXAMPLE))))
    for size in [*range(2, len(packed), 23), len(packed) - 1]:
        path.write_bytes(packed[:size])
        with pytest.raises(InputError, match="cut off or damaged"):
            read_expression(path)


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(
    "limit, value", [("MAX_CELLS", 10), ("MAX_BYTES", 40), ("MAX_SAMPLES", 2), ("MAX_ROWS", 3)]
)
def test_limits(path, monkeypatch, write, limit, value):
    path.write_bytes(gzip.compress(content(write, Study(**vars(EXAMPLE)))))
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=r"(?i)the limit of .* keep fewer"):
        read_expression(path)


def test_a_stray_cell_in_a_workbooks_far_corner_is_refused_unread(path):
    with zipfile.ZipFile(io.BytesIO(as_xlsx(EXAMPLE))) as source, zipfile.ZipFile(path, "w") as out:
        for name in source.namelist():
            out.writestr(name, source.read(name).replace(b'"A1:F4"', b'"A1:XFD1048576"'))
    with pytest.raises(InputError, match="1,048,576 x 16,384"):
        read_expression(path)


def test_values_and_labels_in_one_workbook(tmp_path):
    path = tmp_path / "study.xlsx"
    with pd.ExcelWriter(path) as writer:
        sheet = pd.DataFrame({"array": [2, 1], "tissue": ["lung", "liver"]})
        sheet.to_excel(writer, sheet_name="Samples", index=False)
        values = pd.DataFrame(np.eye(9, 2), pd.Index(list("abcdefghi"), name="gene"), [1, 2])
        values.to_excel(writer, sheet_name="Values", startrow=2, startcol=1)
    for sheet in (None, "values"):
        data = read_expression(path, labels=path, sheet=sheet)
        assert data.y.to_dict() == {"1": "liver", "2": "lung"} and data.X.shape == (2, 9)


def test_a_csv_imports_nothing_heavy(path):
    path.write_text(as_csv(EXAMPLE))
    heavy = "scipy sklearn numba matplotlib rich chardet requests anndata h5py python_calamine"
    code = (
        "import sys; from microarray_ensembles import read_expression as read; read(sys.argv[1]);"
        "print(*set(sys.argv[2:]) & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, path, *heavy.split()]
    assert subprocess.check_output(command, text=True).strip() == ""
