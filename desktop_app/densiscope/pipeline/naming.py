"""The names that the user gives clusters, and how they follow the clusters from run to run.

A name stays tied to the rows that it was given to. So it outlives a run in which its cluster is
gone or merged, and is back when the cluster is.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from densiscope.api import NOISE, InputError, Ints
from densiscope.pipeline.run_record import RunRecord

_ROWS_KEPT, _ROWS_SCANNED = 1000, 20_000
_ALMOST_AS_ALIKE = 0.75


class Match(NamedTuple):
    cluster: int
    likeness: float  # The rows in both clusters, as a share of those in either.


class Naming:
    """One name as it was given to a cluster of one run. The name "" takes an earlier one away."""

    def __init__(self, record: RunRecord, cluster: int, name: str) -> None:
        self.name, self._cluster, self._labels = name, cluster, _labels_by_id(record)
        rows = np.flatnonzero(self._labels == cluster)
        self._size, self._rows = len(rows), rows[:: 1 + len(rows) // _ROWS_KEPT].copy()

    def match(self, record: RunRecord) -> Match | None:
        """The cluster with the most of these rows, unless it has more from other clusters."""
        labels = _labels_by_id(record, len(self._labels))
        found = labels[self._rows]
        clusters, counts = np.unique(found[found > NOISE], return_counts=True)
        if not len(clusters):
            return None
        cluster = int(clusters[counts.argmax()])
        shared, size = counts.max() * self._size / len(found), record.sizes[cluster]
        if shared <= size / 2:
            step = 1 + len(labels) // _ROWS_SCANNED
            before = self._labels[::step][labels[::step] == cluster]
            if step * np.count_nonzero((before > NOISE) & (before != self._cluster)) >= shared:
                return None
        return Match(cluster, shared / max(size + self._size - shared, shared))


def _labels_by_id(record: RunRecord, count: int | None = None) -> Ints:
    """The label for each row id, or for the first `count`. An id with no row counts as noise."""
    labels, ids = record.run.result.labels, record.row_ids
    if ids is None and count in (None, len(labels)):
        return labels
    ids = np.arange(len(labels)) if ids is None else ids
    by_id = np.full(max(ids[-1] + 1, count or 0), NOISE, labels.dtype)
    by_id[ids] = labels
    return by_id[:count]


def checked_name(name: object) -> str:
    """A name on one line, or "" for none."""
    if not isinstance(name, str | None):
        raise InputError(f"A cluster's name must be text, not {name!r}.")
    return " ".join((name or "").split())


def names_for(record: RunRecord, namings: Iterable[Naming]) -> dict[int, str]:
    """The names for a new run. A later naming wins, unless an earlier one fits far better."""
    held: dict[int, tuple[str, float]] = {}
    for naming in namings:
        match = naming.match(record)
        if match and match.likeness >= _ALMOST_AS_ALIKE * held.get(match.cluster, ("", 0))[1]:
            held[match.cluster] = naming.name, match.likeness
    return {cluster: name for cluster, (name, _) in held.items() if name}


def renamed(record: RunRecord, naming: Naming) -> dict[int, str]:
    """A run's names after one more naming, which replaces a name only on much the same cluster."""
    match = naming.match(record)
    if not match or (match.cluster in record.names and match.likeness < _ALMOST_AS_ALIKE):
        return record.names
    names = record.names | {match.cluster: naming.name}
    return {cluster: name for cluster, name in names.items() if name}


def namings_in(records: Sequence[RunRecord]) -> tuple[Naming, ...]:
    """Namings for the names in stored runs. Each is taken from the last run that has it."""
    last = {name: record for record in records for name in record.names.values()}
    return tuple(
        Naming(record, cluster, name)
        for record in records
        for cluster, name in record.names.items()
        if last[name] is record
    )
