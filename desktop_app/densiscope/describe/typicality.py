"""How typical each text is of its topic, and which texts are only weak members."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from densiscope.api import NOISE, NONE, Array, Floats, Ints, NormSpace, Result
from densiscope.engine.dataset import Dataset
from densiscope.engine.embedding import Embedding

TYPICALITY, WEAK = "typicality", "weak"
TYPICAL_TEXTS = 5  # For each topic, in the cluster table and the report.
_LEAST_LEAD = 0.05  # In cosine similarity, over the next most similar topic.
_LEAST_SHARE_OF_USUAL = 0.5
_CELLS_AT_A_TIME = 4_000_000


class TopicCentres:
    """The mean direction of each cluster's text vectors, seen from the mean of all texts."""

    def __init__(self, dataset: Dataset, result: Result) -> None:
        from scipy.sparse import csr_array

        self.dataset = dataset.source if isinstance(dataset, Embedding) else dataset
        assert isinstance(self.dataset.space, NormSpace)
        self.vectors = self.dataset.space.points
        self.labels = result.labels[self.dataset.points.usable_rows]
        self._middle = self.vectors.mean(axis=0)
        members = np.flatnonzero(self.labels > NOISE)
        shape = result.cluster_count, len(self.labels)
        membership = csr_array((np.ones(len(members)), (self.labels[members], members)), shape)
        sizes = np.maximum(membership.sum(axis=1), 1)
        offsets = membership @ self.vectors / sizes[:, None] - self._middle
        self._centres = _unit(offsets)
        # That is the members' mean similarity to their centre, were they equally far out.
        spread = np.sqrt(max(1 - self._middle @ self._middle, 1e-12))
        self._usual = np.linalg.norm(offsets, axis=1) / spread

    def extras(self, vectors: Floats, labels: Ints) -> dict[str, Array]:
        """Return each text's cosine similarity to its topic's centre, and whether it is weak.

        A weak member is nearly as similar to another topic, or far less typical than is usual in
        its own. Noise has no typicality.
        """
        typicality, is_weak = np.full(len(labels), np.nan), np.zeros(len(labels), bool)
        members = np.flatnonzero(labels > NOISE)
        step = max(_CELLS_AT_A_TIME // max(len(self._centres), vectors.shape[1]), 1)
        for start in range(0, len(members), step):
            rows = members[start : start + step]
            similarities = _unit(vectors[rows] - self._middle) @ self._centres.T
            own = np.arange(len(rows)), labels[rows]
            typicality[rows] = similarities[own]
            similarities[own] = -1
            usual = self._usual[labels[rows]]
            bar = np.maximum(similarities.max(axis=1) + _LEAST_LEAD, _LEAST_SHARE_OF_USUAL * usual)
            is_weak[rows] = typicality[rows] < bar
        return {TYPICALITY: typicality.round(3), WEAK: is_weak}


def _unit(vectors: Floats) -> Floats:
    units: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return units


def has_typicality(result: Result) -> bool:
    """Whether the result's clusters are topics, as `with_typicality` leaves them."""
    return {TYPICALITY, WEAK} <= result.extras.keys()


def with_typicality(dataset: Dataset, result: Result) -> Result:
    """Return a result on texts with the extras `typicality` and `weak`."""
    centres = TopicCentres(dataset, result)
    extras = centres.extras(centres.vectors, centres.labels)
    expand = centres.dataset.points.expand
    added = {TYPICALITY: expand(extras[TYPICALITY], np.nan), WEAK: expand(extras[WEAK], False)}
    return replace(result, extras={**result.extras, **added})


def by_typicality(result: Result, clusters: Ints) -> Ints:
    """Return the rows of these clusters in turn, the most typical first. Other rows follow."""
    places = np.full(result.cluster_count + 2, len(clusters))
    places[clusters] = np.arange(len(clusters))
    return np.lexsort((-result.extras[TYPICALITY], places[result.labels]))


def typical_rows(result: Result, text_codes: Ints, most: int) -> Ints:
    """Return each cluster's most typical rows with different texts, padded with `NONE`."""
    rows = by_typicality(result, np.arange(result.cluster_count))
    rows = rows[result.labels[rows] > NOISE]
    keys = result.labels[rows].astype(np.int64) << 32 | text_codes[rows]
    rows = rows[np.sort(np.unique(keys, return_index=True)[1])]
    labels = result.labels[rows]
    ranks = np.arange(len(rows)) - np.searchsorted(labels, labels)
    found = np.full((result.cluster_count, most), NONE)
    found[labels[ranks < most], ranks[ranks < most]] = rows[ranks < most]
    return found
