"""How typical each text is of its topic, and which texts are only weak members."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import NOISE, NONE, Array, Floats, Ints, Result
from densiscope.engine.dataset import Dataset
from densiscope.engine.embedding import Embedding
from densiscope.prepare.points import Points

if TYPE_CHECKING:
    import polars as pl

TYPICALITY, WEAK = "typicality", "weak"
TYPICAL_TEXTS = 5  # For each topic, in the cluster table and the report.
_LEAST_LEAD = 0.05  # In cosine similarity, over the next most similar topic.
_LEAST_SHARE_OF_USUAL = 0.5
_CELLS_AT_A_TIME = 4_000_000


class TopicCentres:
    """The mean direction of each cluster's text vectors, seen from the mean of all texts.

    From that mean, a topic that has most of the texts would lie in every direction. So the point of
    view draws back toward zero, as the largest topic grows from half of the texts to all of them.
    """

    def __init__(self, dataset: Dataset, result: Result) -> None:
        from scipy.sparse import csr_array

        points = _text_points(dataset)
        vectors, labels = points.values, result.labels[points.usable_rows]
        members = np.flatnonzero(labels > NOISE)
        shape = result.cluster_count, len(labels)
        membership = csr_array((np.ones(len(members)), (labels[members], members)), shape)
        sizes = membership.sum(axis=1)
        mean = vectors.mean(axis=0)
        self._middle = mean * min(1, 2 * (1 - sizes.max(initial=0) / len(labels)))
        sums = membership @ vectors - sizes[:, None] * self._middle
        self._centres, self._lengths = _unit(sums), np.linalg.norm(sums, axis=1)
        # The similarity to expect of one more member, from the mean similarity of two members.
        squares = self._lengths**2 / max(1 + self._middle @ (self._middle - 2 * mean), 1e-12)
        between_members = (squares - sizes) / np.maximum(sizes * (sizes - 1), 1)
        self._usual = between_members * sizes / np.sqrt(np.maximum(squares, 1e-12))
        self._spans = []  # Of each topic's groups and times: the lowest, the highest and the reach.
        for values, reach in dataset.separation.limits():
            lows, highs = np.full(len(sizes), np.inf), np.full(len(sizes), -np.inf)
            np.minimum.at(lows, labels[members], values[members])
            np.maximum.at(highs, labels[members], values[members])
            self._spans.append((lows, highs, reach))

    def extras(self, points: Points, labels: Ints, *, are_new: bool) -> dict[str, Array]:
        """Return for each row its text's typicality, and whether it is a weak member.

        Typicality is the cosine similarity to the centre of the topic's other texts; noise has
        none. A weak member is nearly as similar to another topic, or is far less typical than is
        usual in its own. Topics of other groups or times do not count, as it could not join them.
        `labels` has an entry for each of the points.
        """
        typicality, is_weak = np.full(len(labels), np.nan), np.zeros(len(labels), bool)
        vectors, members = np.asarray(points.values), np.flatnonzero(labels > NOISE)
        step = max(_CELLS_AT_A_TIME // max(len(self._centres), vectors.shape[1]), 1)
        for start in range(0, len(members), step):
            rows = members[start : start + step]
            offsets, own = vectors[rows] - self._middle, labels[rows]
            others = self._centres[own] * self._lengths[own, None] - (0 if are_new else offsets)
            directions = _unit(offsets)
            typicality[rows] = (directions * _unit(others)).sum(axis=1)
            rivals = directions @ self._centres.T
            rivals[np.arange(len(rows)), own] = -1
            for lows, highs, reach in self._spans:
                rivals[np.maximum(lows - highs[own, None], lows[own, None] - highs) > reach] = -1
            least = rivals.max(axis=1) + _LEAST_LEAD, _LEAST_SHARE_OF_USUAL * self._usual[own]
            is_weak[rows] = typicality[rows] < np.maximum(*least)
        return {
            TYPICALITY: points.expand(typicality.round(3), np.nan),
            WEAK: points.expand(is_weak, False),
        }


def _text_points(dataset: Dataset) -> Points:
    """The texts' own vectors, before any reduction."""
    return (dataset.source if isinstance(dataset, Embedding) else dataset).points


def _unit(vectors: Floats) -> Floats:
    units: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    return units


def has_typicality(result: Result) -> bool:
    """Whether the result's clusters are topics, as `with_typicality` leaves them."""
    return {TYPICALITY, WEAK} <= result.extras.keys()


def with_typicality(dataset: Dataset, result: Result) -> Result:
    """Return a result on texts with the extras `typicality` and `weak`."""
    points = _text_points(dataset)
    labels = result.labels[points.usable_rows]
    added = TopicCentres(dataset, result).extras(points, labels, are_new=False)
    return replace(result, extras={**result.extras, **added})


def by_typicality(result: Result, clusters: Ints) -> Ints:
    """Return the rows of these clusters in turn, the most typical first. Other rows follow."""
    places = np.full(result.cluster_count + 2, len(clusters))
    places[clusters] = np.arange(len(clusters))
    return np.lexsort((-result.extras[TYPICALITY], places[result.labels]))


def typical_rows(result: Result, texts: pl.Series, most: int) -> Ints:
    """Return each cluster's most typical rows with different wordings, padded with `NONE`."""
    rows = by_typicality(result, np.arange(result.cluster_count))
    rows = rows[result.labels[rows] > NOISE]
    wordings = texts.gather(rows).str.to_lowercase().str.replace_all(r"[\s\p{P}]", "")
    keys = result.labels[rows].astype(np.int64) << 32 | wordings.rank("dense").to_numpy()
    rows = rows[np.sort(np.unique(keys, return_index=True)[1])]
    labels = result.labels[rows]
    ranks = np.arange(len(rows)) - np.searchsorted(labels, labels)
    found = np.full((result.cluster_count, most), NONE)
    found[labels[ranks < most], ranks[ranks < most]] = rows[ranks < most]
    return found
