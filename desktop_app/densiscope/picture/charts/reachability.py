"""The reachability plot: the rows in an algorithm's order, in which clusters are valleys."""

from dataclasses import dataclass, replace

import numpy as np

from densiscope.api import EXCLUDED, Array, Floats, Ints, PluginError
from densiscope.describe.cluster_colours import Colouring
from densiscope.picture.charts.skyline import Columns, Skyline, arranged, logarithms
from densiscope.picture.drawing.style import GREY, Mark
from densiscope.picture.scenes.scene import label_codes

_PEAK_STRENGTH = 0.4


@dataclass(frozen=True, eq=False)
class ReachabilityPlot(Skyline):
    """A bar for each row, as high as its reachability. `colours` has each row's colour number.

    Where a pixel column covers many rows, it is solid up to their mean and paler up to the highest,
    so that no peak between two valleys is lost.
    """

    colours: Array

    def while_growing(
        self, visited: int, queue: Ints, offers: Floats, codes: Array
    ) -> "ReachabilityPlot":
        """Return the plot partway through a run: the first `visited` rows, then the queue.

        Visited rows have the colours of their `codes`. Queued rows are grey, with `offers` as
        heights.
        """
        rows = np.concatenate([self.rows[:visited], queue, self.rows[visited + len(queue) :]])
        heights = np.full(len(self), self.bounds[2], np.float32)
        heights[:visited] = self.heights[:visited]
        heights[visited : visited + len(queue)] = np.maximum(logarithms(offers), self.heights.min())
        colours = codes.astype(np.uint8)
        colours[queue] = GREY
        return replace(self, rows=rows, heights=heights, colours=colours)

    def _paint(self, columns: Columns, levels: Floats) -> tuple[Array, Array]:
        highest = columns.reduce(np.maximum, self.heights)
        means = columns.reduce(np.add, self.heights) / (columns.stops - columns.starts)
        levels = levels[:, None]
        strengths = np.where(levels <= means, 1, (levels <= highest) * _PEAK_STRENGTH)
        return self.colours[self.rows[columns.middles]][None], strengths


def reachability_plot(colouring: Colouring, ordering: tuple[str, str]) -> ReachabilityPlot:
    """Return a result's reachability plot.

    `ordering` names the result's two extras that hold each row's place and its height.
    """
    result, colours = colouring
    if missing := [name for name in ordering if name not in result.extras]:
        raise PluginError(f"The algorithm's ordering names {missing[0]!r}, which is no extra.")
    order, heights = (result.extras[name] for name in ordering)
    used = np.flatnonzero(result.labels != EXCLUDED).astype(np.int32)
    rows = used[np.argsort(order[used])]
    by_label = label_codes(colours, Mark.CORE, GREY).astype(np.uint8)
    return ReachabilityPlot(*arranged(rows, heights, heights), by_label[result.labels])
