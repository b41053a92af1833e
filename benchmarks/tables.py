"""Writes a benchmark's table where the manual shows it, so that no figure is copied by hand."""

import re
from pathlib import Path

import nbformat
import pandas as pd

PAGES = Path(__file__).parents[1] / "nbs" / "reference"


def markdown(table: pd.DataFrame) -> str:
    cells = table.map(lambda cell: f"{cell:.3f}" if isinstance(cell, float) else str(cell))
    cells = cells.where(table.notna(), "")
    rows = [cells.columns, ["---"] * cells.shape[1], *cells.to_numpy()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def publish(name: str, table: pd.DataFrame, complete: bool = True) -> None:
    """Print `table`. That of a `complete` run also replaces the one below `<!-- name -->`."""
    print(f"\n{name}\n{markdown(table)}", flush=True)
    place = re.compile(rf"(<!-- {re.escape(name)} -->)\n*(\|.*\|\n?)*")
    for path in PAGES.glob("*.ipynb") if complete else []:
        page = nbformat.read(path, nbformat.NO_CONVERT)
        for cell in page.cells:
            if place.search(cell.source):
                filled = place.sub(lambda m: f"{m[1]}\n\n{markdown(table)}\n", cell.source)
                cell.source = filled.rstrip("\n")
                nbformat.write(page, path)
