"""Keeping the current step's points and neighbourhood in view while the player runs."""

from densiscope.gui.widgets.plot.scatter import ScatterPlot
from densiscope.steps.replay import Moment


class Follower:
    """Adjusts a plot's bounds for each step.

    A plot that is fitted to its data is widened to hold every neighbourhood, so that it stays
    still. A plot that the user has moved is left alone, unless `follow` is set.
    """

    def __init__(self, plot: ScatterPlot) -> None:
        self._plot = plot
        self._widened: tuple[float, ...] | None = None

    @property
    def is_fitted(self) -> bool:
        plot = self._plot
        first = plot.shown.layout.frame(plot.camera) if plot.shown else None
        return plot.keep_fitted is not None and plot.keep_fitted in (first, self._widened)

    def show(self, moment: Moment, *, follow: bool) -> None:
        plot = self._plot
        if self.is_fitted:
            self._widened = moment.whole_view(plot.camera)
            plot.keep_in_view(self._widened)
        elif follow and (bounds := moment.following(plot.bounds, plot.camera)) != plot.bounds:
            plot.keep_fitted = None
            plot.look_at(bounds)

    def release(self) -> None:
        """Go back to the plot's usual fit."""
        if self._widened and self.is_fitted:
            self._plot.fit()
        self._widened = None
