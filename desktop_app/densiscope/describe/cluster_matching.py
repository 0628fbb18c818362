"""Recognising the same cluster in two results for one table."""

import numpy as np

from densiscope.api import NONE, Flags, Ints, Result

_SAMPLE_ROWS = 50_000
_ROWS_AT_A_TIME = 1 << 15


def some_members(result: Result) -> Ints:
    """One row of each cluster."""
    rows = np.zeros(result.cluster_count + 2, np.int32)  # The last two take noise and excluded.
    for start in range(0, len(result.labels), _ROWS_AT_A_TIME):
        labels = result.labels[start : start + _ROWS_AT_A_TIME].astype(np.intp)
        rows[labels] = np.arange(start, start + len(labels), dtype=np.int32)
    return rows[:-2]


def predecessors(new: Result, old: Result, members: Ints) -> Ints:
    """Return, for each new cluster, the old cluster that it continues, or `NONE`.

    No old cluster is matched twice. Overlaps are counted on evenly spaced rows and on `members`,
    which holds one row of each new cluster, so that no cluster is missed.
    """
    rows = np.append(np.arange(0, len(new.labels), 1 + len(new.labels) // _SAMPLE_ROWS), members)
    now, before = new.labels[rows].astype(np.int64), old.labels[rows]
    both = (now >= 0) & (before >= 0)
    pairs, overlaps = np.unique(now[both] << 32 | before[both], return_counts=True)
    pairs = pairs[np.argsort(-overlaps, kind="stable")]
    # Each new cluster keeps its largest overlap, and then each old cluster does.
    for side in (32, 0):
        pairs = pairs[np.sort(np.unique(pairs >> side & 0xFFFFFFFF, return_index=True)[1])]
    matched = np.full(len(members), NONE, np.int32)
    matched[pairs >> 32] = pairs & 0xFFFFFFFF
    return matched


def changed_rows(new: Result, old: Result) -> Flags:
    """Flag the rows whose label differs between two results, once clusters are matched up."""
    matched = predecessors(new, old, some_members(new))
    translated = np.append(np.where(matched == NONE, -3, matched), [-2, -1])
    changed: Flags = translated[new.labels] != old.labels
    return changed
