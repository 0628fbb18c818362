"""Taking new rows' labels through the steps that finished a run: drops, assignment and edits."""

from collections.abc import Callable

import numpy as np

from densiscope.api import EXCLUDED, NOISE, NONE, SLACK, Flags, Floats, Ints, NewRows
from densiscope.engine.dataset import Dataset
from densiscope.engine.refinement import Refinement
from densiscope.engine.run import Run
from densiscope.engine.settings import ASSIGN


class NearestRows:
    """Finds the clustered row that is nearest to each new row.

    `search_for(flags, dataset)` gives the search from the flagged new rows to a dataset's points.
    """

    def __init__(self, dataset: Dataset, search_for: Callable[[Flags, Dataset], NewRows]) -> None:
        self.dataset, self._search_for = dataset, search_for

    def among(self, asking: Flags, offered: Flags, *, widely: bool = True) -> tuple[Ints, Floats]:
        """Return the nearest `offered` row to each `asking` new row, or `NONE`, and its distance.

        With `widely`, a new row that has none within its reach in time takes one at any time.
        """
        found, distances = np.full(len(asking), NONE), np.full(len(asking), np.inf)
        self._search(self.dataset, asking, offered, found, distances)
        left = asking & (found == NONE)
        if widely and self.dataset.separation.times is not None and left.any():
            self._search(self.dataset.timeless, left, offered, found, distances)
        return found, distances

    def _search(
        self, dataset: Dataset, asking: Flags, offered: Flags, found: Ints, distances: Floats
    ) -> None:
        if asking.any() and offered.any():
            rows = dataset.rows_of(np.arange(len(dataset)))
            near = self._search_for(asking, dataset).nearest(1, among=offered[rows])
            found[asking] = np.where(near.points[:, 0] == NONE, NONE, rows[near.points[:, 0]])
            distances[asking] = near.distances[:, 0]


def refined_labels(
    labels: Ints, run: Run, refinement: Refinement, nearest: NearestRows, radius: float | None
) -> Ints:
    """Turn the labels that the algorithm gave new rows into those of the finished run."""
    labels = refinement.renumbering[labels]
    if run.settings.noise == ASSIGN:
        # In a graph, a new row may be linked to assigned rows only.
        for offered in (refinement.members, refinement.unedited > NOISE):
            rows, _ = nearest.among(labels == NOISE, offered)
            labels = np.where(rows == NONE, labels, refinement.unedited[rows])
    if not refinement.edited:
        return labels
    before, after = refinement.unedited, run.result.labels
    edited = _through_clusters(labels, before, after, nearest)
    if ((before == NOISE) & (after != NOISE)).any():
        rows, distances = nearest.among(labels == NOISE, before == NOISE, widely=False)
        follows = np.flatnonzero((rows != NONE) & (after[rows] != NOISE))
        reach = _spacing(nearest.dataset, rows[follows]) if radius is None else radius
        follows = follows[distances[follows] <= reach * SLACK]
        edited[follows] = after[rows[follows]]
    return edited


def _through_clusters(labels: Ints, before: Ints, after: Ints, nearest: NearestRows) -> Ints:
    """Give each new row the label that its cluster's nearest row has after the edits."""
    outcomes = np.zeros(before.max(initial=NOISE) + 3, np.int32)
    outcomes[before] = after
    outcomes[[EXCLUDED, NOISE]] = EXCLUDED, NOISE
    is_divided = np.zeros(len(outcomes), bool)
    is_divided[before[(outcomes[before] != after) & (before > NOISE)]] = True
    asking = is_divided[labels]
    rows, _ = nearest.among(asking, is_divided[before])
    # One search serves all the divided clusters, except where it finds a row of another.
    for cluster in np.unique(labels[(rows != NONE) & (before[rows] != labels)]):
        strays = (labels == cluster) & (before[rows] != cluster)
        rows[strays] = nearest.among(strays, before == cluster)[0][strays]
    return np.where(rows == NONE, outcomes[labels], after[rows]).astype(np.int32)


def _spacing(dataset: Dataset, rows: Ints) -> Floats:
    """The distance from each of these rows to the next."""
    points, asking = dataset.points_of(rows), np.zeros(len(dataset), bool)
    asking[points], spacing = True, np.zeros(len(dataset))
    if len(rows):
        spacing[asking] = dataset.index.nearest(2, asking=asking).distances[:, 1]
    found: Floats = np.nan_to_num(spacing[points], posinf=0)
    return found
