"""Lists of the texts in a run's topics, for reading."""

import numpy as np
import polars as pl

from densiscope.api import NONE, Flags, Ints
from densiscope.describe.findings import Findings, Names, names_of
from densiscope.describe.topic_words import whole_texts
from densiscope.describe.typicality import TYPICALITY, WEAK, by_typicality, typical_rows


def typical_texts(findings: Findings, names: Names, most: int) -> pl.DataFrame:
    """Return the `most` typical texts of each topic, in the order of the cluster table."""
    texts = whole_texts(findings.table, findings.columns)
    rows = typical_rows(findings.run.result, texts, most)[findings.order[:-2]].ravel()
    return _listed(findings, names, rows[rows != NONE])


def selected_texts(findings: Findings, names: Names, selected: Flags) -> pl.DataFrame:
    """Return the flagged rows' texts by topic, the most typical first."""
    rows = by_typicality(findings.run.result, findings.order[:-2])
    return _listed(findings, names, rows[selected[rows]])


def _listed(findings: Findings, names: Names, rows: Ints) -> pl.DataFrame:
    result = findings.run.result
    clusters = pl.Series(result.labels[rows])
    named = pl.DataFrame({"cluster": clusters, "name": names_of(clusters, names)})
    texts = whole_texts(findings.table, findings.columns).gather(rows)
    return pl.DataFrame(
        {
            "cluster": clusters,
            "topic": findings.profiles.names.filled_in(named)["name"],
            "text": texts.str.replace_all(r"\s+", " "),
            "typicality": pl.Series(result.extras[TYPICALITY][rows], nan_to_null=True),
            "member": np.where(result.extras[WEAK][rows], "weak", ""),
            "row": rows + 1,
        }
    )
