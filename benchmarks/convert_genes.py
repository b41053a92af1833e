"""Make the human gene names, and the example study's symbols, from Bioconductor's packages.

apt-get download r-bioc-org.hs.eg.db r-bioc-annotationdbi r-bioc-annotate
for package in *.deb; do dpkg -x "$package" unpacked; done
python benchmarks/convert_genes.py unpacked/usr/lib/R/site-library
"""

import sqlite3
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import rdata

DATA = Path(__file__).parents[1] / "microarray_ensembles" / "data"
GENES = """
select gene_id as entrez, symbol,
  (select group_concat(ensembl_id, ' ') from ensembl where _id = genes._id) as ensembl,
  (select group_concat(alias_symbol, ' ') from alias
   where _id = genes._id and alias_symbol != symbol and alias_symbol not like '% %') as aliases
from genes join gene_info using (_id) join genetype using (_id)
where gene_type != 'biological-region' order by cast(gene_id as integer)
"""


def example_symbols(library: Path, database: sqlite3.Connection, genes: pd.DataFrame) -> np.ndarray:
    """By each probe's GenBank accession, or else its older Entrez id. A disagreement gives none."""
    probes = np.load(DATA / "chiaretti.npz")["genes"]
    accessions = pd.read_sql(
        "select accession, gene_id from accessions join genes using (_id)", database
    )
    by_accession = (
        accessions.drop_duplicates().drop_duplicates("accession", keep=False).set_index("accession")
    )
    listed = pd.read_table(library / "AnnotationDbi/extdata/hgu95av2_ID", header=None, index_col=0)[
        1
    ]
    older = rdata.read_rda(library / "annotate/data/hgu95All.rda")["hgu95All"]
    symbols = genes.set_index("entrez").symbol
    first = listed.reindex(probes).map(by_accession.gene_id).map(symbols)
    second = (
        pd.Series({probe: older[probe][0] for probe in probes if probe in older})
        .map(symbols)
        .reindex(probes)
    )
    agreed = first.fillna(second).mask(first.notna() & second.notna() & (first != second))
    return agreed.fillna("").to_numpy(dtype=str)


def convert(library: Path) -> None:
    database = sqlite3.connect(library / "org.Hs.eg.db/extdata/org.Hs.eg.sqlite")
    genes = pd.read_sql(GENES, database)
    genes.to_csv(DATA / "human_genes.tsv.xz", sep="\t", index=False)
    study = dict(np.load(DATA / "chiaretti.npz"))
    np.savez_compressed(
        DATA / "chiaretti.npz", **study | {"symbols": example_symbols(library, database, genes)}
    )


if __name__ == "__main__":
    convert(Path(sys.argv[1]))
