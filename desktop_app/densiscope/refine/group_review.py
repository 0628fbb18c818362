"""The groups of duplicate records in the order for review, and which of them are accepted."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import NOISE, Flags, Table
from densiscope.describe.canonical_names import canonical_names
from densiscope.engine.edit_language import Accept, edits_in
from densiscope.engine.run import Run
from densiscope.host.registry import Registry

if TYPE_CHECKING:
    import polars as pl


def accepted_rows(run: Run) -> Flags:
    """Flag the rows whose latest edit accepted their cluster."""
    accepted = np.zeros(len(run.result.labels), bool)
    if run.refinement:
        for at, edit in enumerate(edits_in(run.settings.edits)):
            accepted[run.refinement.rows_edited_by(at)] = isinstance(edit, Accept)
    return accepted


def groups_to_review(
    table: Table, run: Run, registry: Registry, names: Mapping[int, str]
) -> pl.DataFrame:
    """List the clusters of two or more rows by name. Those of exact copies come last.

    The columns are `cluster`, `name`, `size`, `is_exact` and `is_accepted`.
    """
    import polars as pl

    rows = pl.DataFrame(
        {
            "cluster": run.result.labels,
            "name": canonical_names(table, run, registry, names),
            "texts": table.cells[list(run.settings.columns)].hash_rows(),
            "is_accepted": accepted_rows(run),
        }
    )
    groups = (
        rows.filter(pl.col("cluster") > NOISE)
        .group_by("cluster")
        .agg(
            pl.col("name").first().cast(str).fill_null(""),
            pl.col("is_accepted").all(),
            size=pl.len(),
            is_exact=pl.col("texts").n_unique() == 1,
        )
    )
    by_name = pl.col("name").str.to_lowercase()
    return groups.filter(pl.col("size") > 1).sort("is_exact", by_name, "cluster")
