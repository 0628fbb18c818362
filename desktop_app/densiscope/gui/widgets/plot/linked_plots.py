"""Linking plots that are side by side, so that they pan, zoom and turn together."""

from functools import partial

from PySide6.QtCore import QObject

from densiscope.gui.widgets.plot.scatter import ScatterPlot


class LinkedPlots(QObject):
    """Keeps plots on the same view.

    The others follow the first plot. Another plot leads only while it has the mouse or the focus.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._plots: list[ScatterPlot] = []
        self._is_sharing = False

    def add(self, plot: ScatterPlot) -> None:
        self._plots.append(plot)
        plot.box.sigRangeChanged.connect(partial(self._follow_range, plot))
        plot.box.sigRangeChangedManually.connect(self._stop_fitting)
        plot.camera_turned.connect(partial(self._follow_camera, plot))

    def share_view_of(self, source: ScatterPlot) -> None:
        first, self._is_sharing = self._plots[0], True
        for plot in self._plots:
            if plot is source:
                continue
            if plot is not first:  # Equal axis widths give the plots the same scale.
                plot.getAxis("left").setWidth(first.getAxis("left").width())
            plot.keep_in_view(source.bounds)
        self._is_sharing = False

    def _follow_range(self, source: ScatterPlot, *_: object) -> None:
        # Resizing another plot changes its range, and that must not move the first plot.
        leads = source is self._plots[0] or source.underMouse() or source.hasFocus()
        if leads and not self._is_sharing:
            self.share_view_of(source)

    def _stop_fitting(self, *_: object) -> None:
        for plot in self._plots:
            plot.keep_fitted = None

    def _follow_camera(self, source: ScatterPlot) -> None:
        for plot in self._plots:
            if plot.shown:
                plot.show_scene(plot.shown, source.camera)
