"""Make the embedded example study from Bioconductor's ALL package.

apt-get download r-bioc-all && dpkg -x r-bioc-all_*.deb unpacked
pip install rdata
python benchmarks/convert_example.py unpacked/usr/lib/R/site-library/ALL/data/ALL.rda
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import rdata

OUTPUT = Path(__file__).parents[1] / "microarray_ensembles" / "data" / "chiaretti.npz"


def entries(node: rdata.parser.RObject) -> dict[str, rdata.parser.RObject]:
    """An R pair list by name. rdata cannot convert the whole ExpressionSet, only its parts."""
    found = {}
    while node.info.type.name == "LIST":
        tag = node.tag.referenced_object or node.tag
        found[tag.value.value.decode()], node = node.value
    return found


def annotations(patients: pd.DataFrame) -> pd.DataFrame:
    lineage = patients["BT"].astype(str).str[0]
    subtype = patients["mol.biol"]
    remission, last_seen = (
        pd.to_datetime(patients[name], format="%m/%d/%Y", errors="coerce")
        for name in ("date.cr", "date last seen")
    )
    table = pd.DataFrame(
        {
            "bcr-abl": subtype.where((lineage == "B") & subtype.isin(["BCR/ABL", "NEG"])),
            "lineage": lineage,
            "sex": patients["sex"],
            "relapse": patients["relapse"].map({True: "relapse", False: "no relapse"}),
            "age": patients["age"],
            "stage": patients["BT"],
            "molecular subtype": subtype,
            "remission": patients["remission"],
            "multidrug resistance": patients["mdr"],
            "ploidy": patients["kinet"],
            "days to relapse": (last_seen - remission).dt.days.map("{:.0f}".format, "ignore"),
        }
    )
    return table.astype(object).where(table.notna(), "")


def convert(source: str) -> None:
    slots = entries(entries(rdata.parser.parse_file(source).object)["ALL"].attributes)
    values = rdata.conversion.convert(entries(slots["assayData"].value.frame)["exprs"])
    patients = rdata.conversion.convert(entries(slots["phenoData"].attributes)["data"])
    genes, samples = (np.asarray(values[axis], dtype=str) for axis in values.dims)
    table = annotations(patients).loc[samples]
    np.savez_compressed(
        OUTPUT,
        thousandths=np.ascontiguousarray(np.rint(values.to_numpy() * 1000), dtype=np.uint16),
        genes=genes,
        samples=samples,
        fields=np.asarray(table.columns, dtype=str),
        annotations=table.to_numpy(dtype=str),
    )


if __name__ == "__main__":
    convert(sys.argv[1])
