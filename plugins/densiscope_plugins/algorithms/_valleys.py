"""The xi clusters of a reachability plot: the innermost valleys that have steep walls."""

import numpy as np

from densiscope.api import NOISE, NONE, Flags, Floats, Ints, Walk, compiled_in_place, ranked


class Plot:
    """The reachability plot: each point's reachability in the walk's order, and then infinity.

    `corrected` turns on the predecessor correction, which trims from the end of a valley the points
    that were reached from outside it.
    """

    def __init__(self, walk: Walk, corrected: bool = True) -> None:
        self.heights = np.append(ranked(walk.reachability[walk.order]), np.inf)
        self.places = np.empty(len(walk.order), np.int32)
        self.places[walk.order] = np.arange(len(walk.order))
        predecessors = walk.predecessor[walk.order] if corrected else walk.order
        self._reached_from = np.where(predecessors == NONE, NONE, self.places[predecessors])
        with np.errstate(all="ignore"):
            self._ratios = self.heights[:-1] / self.heights[1:]
        self._rises, self._falls = self._ratios < 1, self._ratios > 1

    def labels(self, min_samples: int, xi: float, min_cluster_size: int) -> Ints:
        """Return each point's valley, numbered from the left, or `NOISE`."""
        count, share = len(self.places), 1.0 - xi
        slopes = self._ratios >= 1 / share, self._ratios <= share, self._falls, self._rises
        scratch = np.empty((count, 2), np.int32), np.empty(count)
        by_place = np.full(count, NOISE, np.int32)
        settings = min_samples, share, min_cluster_size
        _label_valleys(self.heights, self._reached_from, *slopes, *settings, *scratch, by_place)
        return by_place.take(self.places)


@compiled_in_place
def _label_valleys(
    heights: Floats,
    reached_from: Ints,
    steep_falls: Flags,
    steep_rises: Flags,
    falls: Flags,
    rises: Flags,
    min_samples: int,
    share: float,
    min_cluster_size: int,
    descents: Ints,
    peaks: Floats,
    labels: Ints,
) -> None:
    """Label the valleys, by matching each steep ascent with the latest descent that fits it.

    A step is steep if its lower end is at most `share` of its higher end. `descents` is a stack of
    the first and last places of the descents that may still begin a valley, and `peaks` holds the
    highest reachability since each.
    """
    count, place, open_count, label, peak = len(labels), 0, 0, 0, 0.0
    while place < count:
        peak = max(peak, heights[place])
        is_descent = steep_falls[place]
        if not (is_descent or steep_rises[place]):
            place += 1
            continue

        # A descent closes once the plot has climbed nearly as high as where it began.
        still_open = 0
        for descent in range(open_count if peak < np.inf else 0):
            if peak <= heights[descents[descent, 0]] * share:
                descents[still_open, 0] = descents[descent, 0]
                descents[still_open, 1] = descents[descent, 1]
                peaks[still_open] = max(peaks[descent], peak)
                still_open += 1
        open_count = still_open

        # A slope goes on until it turns back, or has more than MinPts gentle steps in a row.
        steep, turns_back = (steep_falls, rises) if is_descent else (steep_rises, falls)
        first = last = place
        for ahead in range(first + 1, count):
            if steep[ahead]:
                last = ahead
            elif turns_back[ahead] or ahead - last > min_samples:
                break
        place = last + 1
        peak = right_rim = heights[place]
        if is_descent:
            descents[open_count, 0], descents[open_count, 1], peaks[open_count] = first, last, 0
            open_count += 1
            continue

        for descent in range(open_count - 1, -1, -1):
            if right_rim * share < peaks[descent]:
                continue
            start, stop = descents[descent, 0], last
            left_rim = heights[start]
            # The higher wall is cut down to about the height of the lower.
            if left_rim * share >= right_rim:
                while start < descents[descent, 1] and heights[start + 1] > right_rim:
                    start += 1
            elif right_rim * share >= left_rim:
                while stop > first and heights[stop - 1] > left_rim:
                    stop -= 1
            # A high point at the end belongs only if it was reached from inside.
            while stop >= first and heights[stop] >= heights[start] and reached_from[stop] < start:
                stop -= 1
            if stop >= first and stop - start + 1 >= min_cluster_size:
                labels[start : stop + 1] = label
                label, open_count = (
                    label + 1,
                    0,
                )  # The open descents could only enclose this valley.
                break
