"""Quality scores of a result (silhouette, DBCV, ARI, NMI) and its confusion matrix."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from densiscope.api import EXCLUDED, NOISE, Floats, Ints, checkpoint, stage
from densiscope.columns.cell_samples import as_text
from densiscope.describe.cluster_statistics import cluster_sizes
from densiscope.describe.validity import dbcv_by_cluster, silhouette_by_cluster
from densiscope.engine.agreement import adjusted_rand, normalised_mutual_information
from densiscope.engine.dataset import Dataset
from densiscope.engine.row_samples import affordable_side
from densiscope.engine.run import Run
from densiscope.index.precomputed_indexes import GraphIndex

if TYPE_CHECKING:
    import polars as pl

_MOST_COMPARED = 2_000_000
_FEWEST_FROM_A_CLUSTER = 8
_MOST_LINES, _MOST_COLUMNS = 200, 40


class Score(NamedTuple):
    """A named score of a result, with a note on how it was computed.

    `value` is None where the score is undefined, and `note` then says why.
    """

    name: str
    value: float | None
    note: str


def score(dataset: Dataset, run: Run, classes: pl.Series | None = None) -> list[Score]:
    stage("Scoring the result")
    scores = _by_distances(dataset, run)
    return scores if classes is None else scores + _by_classes(run, classes)


def confusion(run: Run, classes: pl.Series) -> pl.DataFrame:
    """Return the confusion matrix: a row for each class, a column for each cluster and for noise.

    If it would be too large to read, the smallest classes and clusters are pooled as "others".
    """
    import polars as pl

    cells = _labelled(run, classes).group_by("class", "label").len()

    def largest(column: str, most: int) -> pl.Series:
        sizes = cells.group_by(column).agg(pl.col("len").sum())
        return sizes.sort("len", column, descending=[True, False])[column].head(most).sort()

    names, labels = largest("class", _MOST_LINES), largest("label", _MOST_COLUMNS)
    titles = {label: str(label) for label in labels if label != NOISE} | {NOISE: "noise"}
    counts = np.zeros((len(names) + 1, len(titles) + 1), np.int64)
    line = cells["class"].replace_strict(names, range(len(names)), default=len(names))
    column = cells["label"].replace_strict(list(titles), range(len(titles)), default=len(titles))
    if len(cells):
        np.add.at(counts, (line.to_numpy(), column.to_numpy()), cells["len"].to_numpy())
    table = pl.DataFrame(counts, [*titles.values(), "others"], orient="row")
    table.insert_column(0, pl.Series("class", [*map(str, names), "others"]))
    table = table if counts[:, -1].any() else table[:, :-1]
    return table if counts[-1].any() else table[:-1]


def _by_distances(dataset: Dataset, run: Run) -> list[Score]:
    sizes = cluster_sizes(run.result)
    if np.count_nonzero(sizes) < 2:
        return [
            Score(name, None, "This score needs at least two clusters.")
            for name in ("Silhouette", "DBCV")
        ]
    if isinstance(dataset.index, GraphIndex):
        return [
            Score(
                name,
                None,
                "This score needs the distance between every pair of rows, and only some are "
                "given.",
            )
            for name in ("Silhouette", "DBCV")
        ]
    rows, sampling = _sample_rows(dataset, run.result.labels, sizes)
    points = dataset.points_of(rows)
    clusters, starts = np.unique(run.result.labels[rows], return_index=True)
    distances = np.empty((len(points), len(points)))
    for first in range(0, len(points), 64):
        checkpoint(first / len(points))
        distances[first : first + 64] = dataset.index.distances(points[first : first + 64], points)

    # Rows of different groups or times are infinitely far apart. Cap that, as the scores divide
    # distances.
    farthest = distances.max(where=np.isfinite(distances), initial=0)
    np.minimum(distances, 2 * farthest or 1, out=distances)

    def mean(by_cluster: Floats, factor: float = 1) -> float | None:
        value = float(np.average(by_cluster, weights=sizes[clusters])) * factor
        return value if np.isfinite(value) else None

    with np.errstate(all="ignore"):
        silhouette = mean(silhouette_by_cluster(distances, starts))
        validity = dbcv_by_cluster(distances, starts, dataset.points.values[:1].size)
    dbcv = mean(validity, float(sizes.sum()) / len(dataset))
    return [
        Score(
            "Silhouette",
            silhouette,
            "How much closer rows are to their own cluster than to the next, from -1 to 1. "
            f"Higher is better. Noise is left out. {sampling}",
        ),
        Score(
            "DBCV",
            dbcv,
            "How much denser the clusters are than the space between them, from -1 to 1. Higher "
            f"is better. Noise counts as 0, and distances are squared. {sampling}",
        ),
    ]


def _sample_rows(dataset: Dataset, labels: Ints, sizes: Ints) -> tuple[Ints, str]:
    """Return a sample of the clustered rows, sorted by cluster, and a note on how it was drawn."""
    most, rows = affordable_side(dataset), np.flatnonzero(labels > NOISE)
    if len(rows) <= most:
        return rows[np.argsort(labels[rows], kind="stable")], "No sampling was needed."
    random, region = np.random.default_rng(0), ""
    clusters, most_clusters = np.flatnonzero(sizes), most // (2 * _FEWEST_FROM_A_CLUSTER)
    if len(clusters) > most_clusters:
        # A cluster is judged against its neighbours, so those that are kept must lie together.
        members = np.zeros(len(sizes), np.int64)
        members[labels[rows]] = rows
        centre = dataset.points_of(random.choice(rows, 1))
        apart = dataset.index.distances(centre, dataset.points_of(members[clusters]))[0]
        clusters = clusters[np.argsort(apart, kind="stable")[:most_clusters]]
        rows = rows[np.isin(labels[rows], clusters)]
        region = f", in {most_clusters} neighbouring clusters"
    quotas = _FEWEST_FROM_A_CLUSTER + sizes * (most // 2) // len(rows)
    # A first thinning keeps the sort short.
    rows = rows[random.random(len(rows)) < (4 * quotas / np.maximum(sizes, 1))[labels[rows]]]
    rows = rows[np.lexsort((random.random(len(rows)), labels[rows]))]
    place = np.arange(len(rows)) - np.searchsorted(labels[rows], labels[rows])
    rows = rows[place < quotas[labels[rows]]]
    return rows, f"Estimated from a sample of {len(rows):,} points{region}."


def _by_classes(run: Run, classes: pl.Series) -> list[Score]:
    measures = {"Adjusted Rand index": adjusted_rand, "NMI": normalised_mutual_information}
    rows, sampling = _labelled(run, classes), "No sampling was needed."
    if rows.is_empty():
        return [
            Score(name, None, "None of the clustered rows has a true class.") for name in measures
        ]
    if len(rows) > _MOST_COMPARED:
        rows = rows.sample(_MOST_COMPARED, seed=0)
        sampling = f"Estimated from a sample of {len(rows):,} rows."
    names = rows["class"].unique(maintain_order=True)
    truth = rows["class"].replace_strict(names, np.arange(len(names))).to_numpy()
    note = (
        "Agreement with the true classes, where 1 is a perfect match. Noise counts as one group. "
        f"Rows without a class are left out. {sampling}"
    )
    found = rows["label"].to_numpy()
    return [Score(name, measure(truth, found), note) for name, measure in measures.items()]


def _labelled(run: Run, classes: pl.Series) -> pl.DataFrame:
    """The class and label of each usable row that has a class."""
    import polars as pl

    if classes.dtype.is_float():
        classes = classes.fill_nan(None)
    elif not classes.dtype.is_integer():
        classes = as_text(classes).replace("", None)
    rows = pl.DataFrame({"class": classes, "label": run.result.labels})
    return rows.filter(pl.col("label") != EXCLUDED, pl.col("class").is_not_null())
