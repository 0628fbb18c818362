"""Giving rows the label of the nearest row that has one."""

from collections.abc import Iterator

import numpy as np

from densiscope.api import NOISE, NONE, Flags, Ints, checkpoint, stage
from densiscope.engine.dataset import Dataset
from densiscope.host.guards import guarding


def with_noise_assigned(dataset: Dataset, labels: Ints) -> Ints:
    """Return the labels with each row of noise in the cluster of the nearest clustered row.

    A row stays noise only if its group (`by`) has no cluster, or no link of a graph leads to one.
    """
    stage("Assigning the noise")
    return spread_labels(dataset, labels, labels == NOISE, labels > NOISE)


def spread_labels(dataset: Dataset, labels: Ints, asking: Flags, among: Flags) -> Ints:
    """Give each row flagged in `asking` the label of the nearest row flagged in `among`.

    A row that has none of them within its reach in time takes the nearest at any time. In a graph,
    labels pass on from link to link. A row that none can reach keeps its label.
    """
    labels, asking, among = labels.copy(), asking.copy(), among.copy()
    for searched in _widening(dataset, asking):
        rows = searched.rows_of(np.arange(len(searched)))
        is_last = searched.separation.times is None
        while asking.any() and among.any():
            checkpoint()
            is_asking = asking[rows]
            with guarding(searched.culprit):
                nearest = searched.index.nearest(1, asking=is_asking, among=among[rows]).points
            is_found = nearest[:, 0] != NONE
            placed = rows[is_asking][is_found]
            labels[placed], asking[placed] = labels[rows[nearest[is_found, 0]]], False
            if not (len(placed) and is_last):
                break
            among[placed] = True
    return labels


def _widening(dataset: Dataset, asking: Flags) -> Iterator[Dataset]:
    """Yield the dataset, and then the same without its times if rows are still `asking`."""
    yield dataset
    if dataset.separation.times is not None and asking.any():
        yield dataset.timeless
