"""The names that the user gives clusters, and how they follow the clusters from run to run.

A name stays tied to the rows that it was given to. So it outlives a run in which its cluster is
gone or merged, and is back when the cluster is.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from densiscope.api import EXCLUDED, NOISE, InputError, Ints
from densiscope.describe.run_record import RunRecord
from densiscope.shape.shaping import spread

_ROWS_KEPT, _ROWS_SCANNED = 1000, 20_000
_ALMOST_AS_ALIKE = 0.75


class Match(NamedTuple):
    cluster: int
    likeness: float  # The Jaccard index of the two clusters' rows.


class Naming:
    """A name as it was given to a cluster of a run. The name "" takes an earlier name away.

    Only the run's `labels` are kept, indexed by row id, so the naming outlives the run.
    """

    def __init__(self, run: RunRecord | Ints, cluster: int, name: str) -> None:
        self.name, self.cluster = name, cluster
        self.labels = _labels_by_id(run) if isinstance(run, RunRecord) else run
        rows = np.flatnonzero(self.labels == cluster)
        self._size, self._rows = len(rows), rows[:: 1 + len(rows) // _ROWS_KEPT].copy()

    def match(self, record: RunRecord) -> Match | None:
        """Return the run's cluster that holds most of the named rows, or None.

        There is no match if that cluster has as many rows or more from other earlier clusters.
        """
        labels, sizes = _labels_by_id(record, len(self.labels)), record.sizes
        if record.keys is not None:
            sizes = np.bincount(labels[labels > NOISE], minlength=len(sizes))
        return self.match_in(labels, sizes)

    def match_in(self, labels: Ints, sizes: Ints) -> Match | None:
        """As `match`, for a run's labels by row id and the sizes of its clusters."""
        found = labels[self._rows]
        clusters, counts = np.unique(found[found > NOISE], return_counts=True)
        if not len(clusters):
            return None
        cluster = int(clusters[counts.argmax()])
        shared, size = counts.max() * self._size / len(found), sizes[cluster]
        if shared <= size / 2:
            step = 1 + len(labels) // _ROWS_SCANNED
            before = self.labels[::step][labels[::step] == cluster]
            if step * np.count_nonzero((before > NOISE) & (before != self.cluster)) >= shared:
                return None
        return Match(cluster, shared / max(size + self._size - shared, shared))


def _labels_by_id(record: RunRecord, count: int | None = None) -> Ints:
    """The label for each row id, or for the first `count`. An id with no row counts as noise."""
    labels, ids = spread(record.run.result.labels, record.keys, EXCLUDED), record.row_ids
    if ids is None and count in (None, len(labels)):
        return labels
    ids = np.arange(len(labels)) if ids is None else ids
    by_id = np.full(max(ids[-1] + 1, count or 0), NOISE, labels.dtype)
    by_id[ids] = labels
    return by_id[:count]


def checked_name(name: object) -> str:
    """Return the name with its white space collapsed, or "" for None."""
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
    """Return a run's cluster names after one more naming.

    A name that is already there is replaced only if its cluster is much like the named cluster.
    """
    match = naming.match(record)
    if not match or (match.cluster in record.names and match.likeness < _ALMOST_AS_ALIKE):
        return record.names
    names = record.names | {match.cluster: naming.name}
    return {cluster: name for cluster, name in names.items() if name}


def for_rows(namings: Sequence[Naming], row_ids: Ints | None) -> tuple[Naming, ...]:
    """The namings for a sketched table, with labels by row number in place of row id.

    A naming is dropped if all its rows have been erased.
    """
    if row_ids is None:
        return tuple(namings)
    kept = []
    for naming in namings:
        labels = np.append(naming.labels, NOISE)[np.minimum(row_ids, len(naming.labels))]
        if naming.cluster in labels:
            kept.append(Naming(labels.astype(naming.labels.dtype), naming.cluster, naming.name))
    return tuple(kept)


def in_force(namings: Sequence[Naming]) -> list[Naming]:
    """The namings that no later naming has replaced. All must have labels for the same rows."""
    replaced: set[Naming] = set()
    for labels in {id(naming.labels): naming.labels for naming in namings}.values():
        sizes = np.bincount(labels[labels > NOISE])
        named_later: set[int] = set()
        for naming in reversed(namings):
            if naming.labels is labels and naming.cluster in named_later:
                replaced.add(naming)
            elif (match := naming.match_in(labels, sizes)) and match.likeness >= _ALMOST_AS_ALIKE:
                named_later.add(match.cluster)
    return [naming for naming in namings if naming not in replaced]


def namings_in(records: Sequence[RunRecord]) -> tuple[Naming, ...]:
    """Namings for the names in runs. Each name is taken from the last run that has it."""
    last = {name: record for record in records for name in record.names.values()}
    return tuple(
        Naming(record, cluster, name)
        for record in records
        for cluster, name in record.names.items()
        if last[name] is record
    )
