"""One small study, laid out as many tools write it. Each layout must give the same values."""

import gzip
import lzma
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from microarray_ensembles import InputError, read_expression
from microarray_ensembles.data import text as limits

R_FILE = Path(__file__).parent / "r_files" / "objects.RData"
SAMPLES = ["K01", "K02", "K03"]
GENES = [f"ENSG0000090000{n}" for n in range(8)]
VALUES = pd.DataFrame(np.random.default_rng(0).integers(5, 900, (8, 3)), GENES, SAMPLES)
CLASSES = ["case", "control", "case"]
OTHER = np.arange(8) * 0.37 + 0.01
WHOLE = 7001 + 13 * np.arange(8)


def beside(before="", after="", corner="gene"):
    """The study between other numeric columns, whose headings are given with commas between."""
    left, right = (
        {n: WHOLE if "*" in n else OTHER for n in side.split(",") if n} for side in (before, after)
    )
    frame = pd.concat([pd.DataFrame(left, GENES), VALUES, pd.DataFrame(right, GENES)], axis=1)
    return frame.to_csv(sep="\t", index_label=corner).replace("*", "")


def each(*headings):
    """Several columns for each sample. The one marked `*` holds the study."""
    columns = [
        pd.Series(VALUES[s] if "*" in h else OTHER, GENES, name=h.format(s).replace("*", ""))
        for s in SAMPLES
        for h in headings
    ]
    return pd.concat(columns, axis=1).to_csv(sep="\t", index_label="ID")


def magetab(*quantities):
    body = each(*("{}*" if "*" in q else "{}" for q in quantities)).split("\n", 1)
    second = "\t".join(["Reporter REF", *quantities * 3]).replace("*", "")
    return f"{body[0].replace('ID', 'Hybridization REF')}\n{second}\n{body[1]}"


def rows(names):
    return "".join(f"{name}\t90001\t90002\t90004\n" for name in names.split(","))


def long(gene, sample, value, **others):
    frame = VALUES.rename_axis(index=gene, columns=sample).unstack().rename(value).reset_index()
    return frame.assign(**others).to_csv()


HEADER, BODY = beside().split("\n", 1)
LAYOUTS = {
    "HTSeq": beside() + rows("__no_feature,__ambiguous,__too_low_aQual,__alignment_not_unique"),
    "HTSeq through R": beside() + rows("X__no_feature,not_aligned"),
    "STAR": f"{HEADER}\n{rows('N_unmapped,N_multimapping,N_noFeature,N_ambiguous')}{BODY}",
    "featureCounts": "# v2\n"
    + beside("Start*,End*,Length*", corner="Geneid")
    + rows("Unassigned_NoFeatures\t\t\t"),
    "limma": beside("logFC,CI.L,CI.R,AveExpr,t,P.Value,adj.P.Val,B"),
    "limma, F test": beside("", "AveExpr,F,P.Value,adj.P.Val"),
    "DESeq2": beside("baseMean,log2FoldChange,lfcSE,stat,pvalue,padj", corner=""),
    "DESeq2, contrasts": beside(
        "", "A_vs_B_log2FoldChange,A_vs_B_padj,log2FC.AvsC,FDR.AvsC,mean_A"
    ),
    "edgeR": beside("logFC,logCPM,LR,PValue,FDR") + "lib.size" + "\tNA" * 5 + "\t1\t2\t3\n",
    "TAC": beside(
        "case Avg (log2),ctrl Bi-weight Avg Signal (log2),case Standard Deviation",
        "Fold Change,P-val,FDR P-val",
    ),
    "numeric ids": beside("Entrez_Gene_Id*,NCBIid*,ARRAY_ADDRESS_ID*,GI*,start_position*"),
    "GenomeStudio": each(
        "{}.MIN_Signal", "{}.AVG_Signal*", "{}.NARRAYS", "{}.BEAD_STDEV", "{}.Detection Pval"
    ),
    "BeadStudio": each("AVG_Signal-{}*", "MAX_Signal-{}", "BEAD_STDEV-{}", "Detection-{}"),
    "Illumina at GEO": each("{}*", "Detection Pval"),
    "dChip": each("{}*", "{} SE"),
    "nSolver": beside("Avg Count,Min Count,Max Count,%CV,StdDev"),
    "Cuffdiff": each("{}_FPKM*", "{}_conf_lo", "{}_conf_hi"),
    "RSEM": each("{}_expected_count", "{}_TPM*", "{}_FPKM"),
    "tximport": each("abundance.{}*", "counts.{}", "length.{}"),
    "Ballgown": each("cov.{}", "FPKM.{}*"),
    "bare counts beside FPKM": each("{}", "{} (FPKM)*"),
    "MAGE-TAB": magetab("Affymetrix:CHPSignal*", "Affymetrix:CHPPairs", "A:B", "A:C", "A:D"),
    "Firehose": magetab("raw_count", "scaled_estimate*"),
    "APT": '#%a="b\n' * 3000 + beside(corner="probeset_id"),
    "filtered row numbers": VALUES.rename_axis("ensgene")
    .reset_index()
    .set_axis(WHOLE[::-1])
    .to_csv(),
    "pandas, two headers": ",K01,K02,K03\nstate,a,b,a\ngene,,,\n" + VALUES.to_csv(header=False),
    "nCounter": "File Name,,K01,K02,K03\nLane ID,,1,2,3\nMessages,,,,\nImaging QC,,0.9,1,1\n"
    + "Code Class,Name,,,\n"
    + "".join(f"Endogenous,{line}\n" for line in VALUES.to_csv(header=False).split()),
    "tidy": long("gene_id", "sample", "count", age=np.repeat([50, 61, 47], 8)),
    "tidy, two quantities": long("feature", "library", "TPM", counts=np.arange(24)),
    "melt": long("Var1", "Var2", "value"),
    "qPCR": long("Target Name", "Sample Name", "CT", Well=[f"A{n}" for n in range(24)]),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "study"


def assert_is_the_study(data):
    pd.testing.assert_frame_equal(data.X, VALUES.T.astype(float))


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_layout(path, text):
    path.write_text(text)
    assert_is_the_study(read_expression(path))


@pytest.mark.parametrize(
    "before, after, name",
    [
        ("Length*,EffectiveLength", "NumReads", "TPM"),
        ("length*,eff_length,est_counts", "", "tpm"),
        ("unstranded*,stranded_first*,stranded_second*", "fpkm_uq_unstranded", "tpm_unstranded"),
        ("coverage", "FPKM_conf_lo,FPKM_conf_hi", "FPKM"),
    ],
    ids=["Salmon", "kallisto", "GDC", "Cufflinks"],
)
def test_a_file_of_one_sample_is_not_taken_for_several(path, before, after, name):
    path.write_text(beside(before, after))
    frame = pd.read_csv(path, sep="\t").drop(columns=SAMPLES[1:]).rename(columns={"K01": name})
    frame.to_csv(path, index=False)
    assert read_expression(path).X.to_dict("index") == {name: VALUES["K01"].to_dict()}


def test_the_quantity_is_named_and_can_be_chosen(path):
    path.write_text(each("{}_count*", "{}_TPM"))
    assert "Took 'TPM' as the expression, not 'count'" in str(read_expression(path).notes)
    assert_is_the_study(read_expression(path, quantity="COUNT"))
    for text in (each("{}.red*", "{}.green"), magetab("red*", "green")):
        path.write_text(text)
        assert_is_the_study(read_expression(path, quantity="red"))


@pytest.mark.parametrize(
    "text, cause",
    [
        (magetab("red*", "green"), "--quantity"),
        (each("{}_raw_count*", "{}_norm_count"), "--quantity"),
        ("gene,group,replicate,FPKM\n" + "a,x,1,5\nb,x,1,6\na,x,2,7\nb,x,2,8\n", "long table"),
        ("ID,case Avg (log2),ctrl Avg (log2),P-val\n1_at,7.5,8.5,0.1\n", "or statistics"),
        (BODY + rows("__no_feature"), "no header"),
        (rows("N_unmapped") + BODY, "no header"),
        ("A1BG\t5\t9\t7\nA2M\t1\t2\t3\nTP53\t4\t5\t6\n", "no header"),
        ("id,baseMean,log2FoldChange,pvalue\na,1.5,2.5,0.1\nb,3.5,0.5,0.2\n", "or statistics"),
        ("gene;S1;S2;S3\nTP53;4,848;941;12\n", "--decimal"),
        ("gene\tS1\tS2\tS3\nTP53\t4.848\t941\t12\n", "--decimal"),
    ],
)
def test_refusal(path, text, cause):
    path.write_text(text)
    with pytest.raises(InputError, match=cause):
        read_expression(path)


@pytest.mark.parametrize(
    "names",
    [
        ["Ct_1", "Ct_2", "KO_1"],
        ["A", "B", "F"],
        ["low_signal", "S2", "Thyroid"],
        ["SD_1", "30 min", "Max"],
    ],
)
def test_samples_with_names_like_conventions_are_kept(path, names):
    VALUES.set_axis(names, axis=1).to_csv(path)
    assert list(read_expression(path).X.index) == names


@pytest.mark.parametrize("corner", ["V1", "...1", "ensgene", "tracking_id"])
def test_samples_named_by_numbers(path, corner):
    VALUES.set_axis(["1005", "310", "77"], axis=1).to_csv(path, index_label=corner)
    assert read_expression(path).X.loc["310"].tolist() == VALUES["K02"].tolist()


@pytest.mark.parametrize(
    "column, row",
    [
        ("/run7/aligned/{}.bam", "{}"),
        (r"C:\run7\{}.sorted.bam", "{}"),
        ("star/{}Aligned.sortedByCoord.out.bam", "{}"),
        ("tophat/{}/accepted_hits.bam", "{}"),
        ("X.data.run7.{}.bam", "{}"),
        ("{}_TPM", "{}"),
        ("{}.rma-gene-full.chp", "{}.CEL"),
        ("{}", "/run7/{}.fastq.gz"),
        ("TCGA-ZZ-A{}-01A-11R-A084-07", "TCGA-ZZ-A{}"),
        ("TCGA.ZZ.A{}.01A", "TCGA-ZZ-A{}-01"),
    ],
)
def test_a_sheet_joins_to_longer_names(path, column, row):
    VALUES.rename(columns=column.format).to_csv(path)
    sheet = pd.DataFrame({"n": [1, 2, 3], "id": map(row.format, SAMPLES), "class": CLASSES})
    assert list(read_expression(path, labels=sheet.iloc[[1, 2, 0]]).y) == CLASSES


def test_a_patient_with_two_samples_labels_neither(path):
    ids = ["TCGA-ZZ-0001-01", "TCGA-ZZ-0001-11", "TCGA-ZZ-0002-01"]
    VALUES.set_axis(ids, axis=1).to_csv(path)
    with pytest.warns(match="no row for 2 samples"):
        data = read_expression(path, labels={"TCGA-ZZ-0001": "dead", "TCGA-ZZ-0002": "alive"})
    assert data.y.dropna().to_dict() == {ids[2]: "alive"}


def test_short_forms_never_join_by_row_number(path):
    VALUES.set_axis(["sample_1", "sample_2", "sample_3"], axis=1).to_csv(path)
    with pytest.raises(InputError, match="never by position"):
        read_expression(path, labels=pd.DataFrame({"row": [1, 2, 3], "class": CLASSES}))


@pytest.mark.parametrize(
    "written, options, classes",
    [
        (["null", "WT", "WT"], {}, ["null", "WT", "WT"]),
        (["0", "1", "1.0"], {}, ["0", "1", "1"]),
        (["[Not Available]", "dead", "dead"], {}, ["dead", "dead"]),
        (["n/a", "a", "b"], {}, ["a", "b"]),
        (["n/a", "a", "b"], {"rename": {"n/a": "control"}}, ["control", "a", "b"]),
    ],
)
def test_labels(path, written, options, classes):
    path.write_text(beside())
    data = read_expression(path, labels=dict(zip(SAMPLES, written, strict=True)), **options)
    assert list(data.y.dropna()) == classes
    assert data.y.notna().all() or f"Read '{written[0]}'" in str(data.notes)


def test_a_class_that_arff_declares_is_kept(path):
    path.write_text(
        "@relation r\n@attribute g real\n@attribute class {EU,AS,NA}\n@data\n1,EU\n2,AS\n3,NA\n4,?"
    )
    assert read_expression(path).y.fillna("").tolist() == ["EU", "AS", "NA", ""]


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "study.xlsx") as writer:
        pd.concat([VALUES] * 9).to_excel(index_label="gene", excel_writer=writer, sheet_name="old")
        VALUES.to_excel(writer, sheet_name="new")
        writer.book["old"].sheet_state = "hidden"
    assert_is_the_study(read_expression(path))
    assert read_expression(path, sheet="old").X.shape == (3, 72)


@pytest.mark.parametrize("name", ["counts", "frame", "eset$1", "se", "ranged", "dge"])
def test_objects_saved_by_r(name):
    sheet = R_FILE if name == "counts" else None
    data = read_expression(R_FILE, sheet=name, labels=sheet, target="state")
    assert list(data.X) == ["1_at", "2_at", "3_at", "4_at"]
    assert data.X.fillna(0).loc["K2"].tolist() == [5, 6, 7, 0]
    assert data.y.dropna().to_dict() == {"K1": "né", "K3": "ill"}
    assert name in ("counts", "frame") or list(data.genes["symbol"]) == list("ABCD")


def test_an_assay_by_name_and_a_cut_r_file(path):
    assert read_expression(R_FILE, sheet="se", quantity="tpm").X.loc["K1", "1_at"] == 0.5
    content = lzma.decompress(R_FILE.read_bytes())
    for size in range(20, len(content), 1999):
        path.write_bytes(content[:size])
        with pytest.raises(InputError, match="R data that is damaged"):
            read_expression(path)


def test_parquet_either_way_round(path):
    pytest.importorskip("pyarrow")
    for frame in (VALUES, VALUES.reset_index(), VALUES.T.assign(tissue=CLASSES)):
        frame.to_parquet(path)
        assert_is_the_study(read_expression(path))


def test_files_beyond_the_limits_are_refused_before_they_are_held(path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 30_000_000)
    attributes = "".join(f"@attribute g{n} real\n" for n in range(4000))
    for text in (
        ("s" + ",1" * 4000 + "\n") * 10_000,
        f"@relation r\n{attributes}@data\n" + "{0 1}\n" * 10_000,
    ):
        path.write_bytes(gzip.compress(text.encode(), 1))
        tracemalloc.start()
        with pytest.raises(InputError, match="limit of 30,000,000 cells"):
            read_expression(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 40_000_000
