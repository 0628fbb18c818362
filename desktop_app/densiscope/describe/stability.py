"""How well each cluster comes back when the rows are resampled (Hennig 2007)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import NOISE, Flags, Floats, Ints, checkpoint
from densiscope.api.progress import part
from densiscope.engine.dataset import Dataset
from densiscope.engine.run import Run, run_algorithm
from densiscope.engine.setting_changes import without_branches
from densiscope.host.guards import guarding
from densiscope.host.phrases import counted, listed
from densiscope.host.registry import Registry
from densiscope.index.choosing import build_index, subset

if TYPE_CHECKING:
    import polars as pl

DRAWS = 20
WEAK_BELOW = 0.75  # Hennig's least value for a cluster that can be called stable.
TITLES = ("stability", "stability note")
METHOD = (
    "Stability shows how reliably a cluster is found again, from 0 to 1. It is the mean overlap "
    f"(Jaccard index) between a cluster and its best match, over {DRAWS} runs on resampled rows "
    f"(Hennig 2007). A cluster below {WEAK_BELOW} is marked as weak."
)
_MOST_NAMED = 8


def find_stability(dataset: Dataset, run: Run, registry: Registry) -> Floats:
    """Return each cluster's mean Jaccard index with its best match in `DRAWS` resampled runs.

    Rows that were noise until they were assigned or moved are left out of the comparison, as no
    resampled run would place them. A cluster that has no other rows gets 0.
    """
    count = run.result.cluster_count
    if not count:
        return np.empty(0)
    rows = dataset.points.rows_at(np.arange(len(dataset)))
    labels, assigned = run.result.labels[rows], run.result.assigned
    is_judged = np.ones(len(rows), bool) if assigned is None else ~assigned[rows]
    random = np.random.default_rng(0)
    totals, times_drawn = np.zeros(count), np.zeros(count)
    for draw in range(DRAWS):
        copies = random.poisson(1, len(rows))
        compared = np.flatnonzero(is_judged & (copies > 0))
        if len(compared):
            with part(f"Measuring stability, sample {draw + 1} of {DRAWS}"):
                found = _resampled_labels(dataset, run, registry, copies)
            best, is_drawn = best_jaccard(labels[compared], found[compared], count)
            totals += best
            times_drawn += is_drawn
    return totals / np.maximum(times_drawn, 1)


def best_jaccard(labels: Ints, others: Ints, count: int) -> tuple[Floats, Flags]:
    """For each cluster of `labels`: its best Jaccard index in `others`, and whether it has rows."""
    checkpoint()
    sizes, other_sizes = np.bincount(labels + 1, minlength=count + 1), np.bincount(others + 1)
    cells = (labels + 1).astype(np.int64) * len(other_sizes) + others + 1
    if len(sizes) * len(other_sizes) < 8 * len(cells):
        overlaps = np.bincount(cells)
        cells = np.flatnonzero(overlaps)
        overlaps = overlaps[cells]
    else:
        cells, overlaps = np.unique(cells, return_counts=True)
    own, other = np.divmod(cells, len(other_sizes))
    indices = overlaps / (sizes[own] + other_sizes[other] - overlaps)
    best = np.zeros(count + 1)
    np.maximum.at(best, own[other > 0], indices[other > 0])  # Noise is no match.
    return best[1:], sizes[1:] > 0


def _resampled_labels(dataset: Dataset, run: Run, registry: Registry, copies: Ints) -> Ints:
    """Cluster again, with each usable row taken `copies` times, and return a label for each.

    Rows with no copies are left out, as even with a weight of 0 they could link two clusters.
    """
    algorithm, own_weights = registry.algorithms[run.settings.algorithm], dataset.points.weights
    drawn = np.repeat(np.arange(len(copies)), copies > 0 if algorithm.weighted else copies)
    with guarding(dataset.culprit):
        space, separation = subset(dataset.space, drawn), dataset.separation.take(drawn)
        index = build_index(space, dataset.culprit, separation)
    weights = None
    if algorithm.weighted:
        by_row = copies if own_weights is None else copies * own_weights
        weights = by_row[drawn[index.rows]].astype(np.float64)
    # Branches that were kept by hand have other numbers in another tree.
    parameters = without_branches(run.settings, registry).parameters
    culprit, labels = registry.algorithms.culprit(algorithm.name), np.full(len(copies), NOISE)
    labels[drawn[index.rows]] = run_algorithm(algorithm, index, parameters, weights, culprit).labels
    return labels


def stability_columns(stability: Floats) -> list[pl.Series]:
    """The cluster table's columns, with a line for each cluster and two empty ones for totals."""
    import polars as pl

    values = pl.Series(TITLES[0], stability).extend_constant(None, 2)
    notes = ["weak" if each < WEAK_BELOW else None for each in stability]
    return [values, pl.Series(TITLES[1], [*notes, None, None], pl.String)]


def with_rounded_stability(clusters: pl.DataFrame) -> pl.DataFrame:
    """Round a cluster table's stability to two digits: down, so no weak cluster shows as stable."""
    return clusters.with_columns(((clusters[TITLES[0]] * 100 + 1e-9).floor() / 100).round(2))


def describe_stability(stability: Floats) -> str:
    """A sentence that names the weak clusters, the weakest first, or "" if there is no cluster."""
    if not len(stability):
        return ""
    weak = [each for each in np.argsort(stability, kind="stable") if stability[each] < WEAK_BELOW]
    opening = f"The mean stability is {stability.mean():.2f}"
    if not weak:
        return f"{opening}, and no cluster is weak."
    named = listed([f"{each} ({stability[each]:.2f})" for each in weak], _MOST_NAMED)
    return f"{opening}, with {counted(len(weak), 'weak cluster')}: {named}."
