"""The cluster tree or the reachability plot, as far as the player's steps have come."""

import numpy as np

from densiscope.api import NONE
from densiscope.gui.state.session import Session
from densiscope.gui.widgets.plot.skyline_view import SkylineView


class StepChart(SkylineView):
    """Shows itself only while one algorithm is played, and that algorithm has such a chart."""

    def __init__(self, session: Session) -> None:
        super().__init__("", "eps", "The steps so far")
        self._player, self._structure = session.player, session.structure
        self.hideAxis("bottom")
        self.hide()
        for signal in (self._player.changed, self._player.frame_changed, self._structure.changed):
            signal.connect(self.refresh)

    def refresh(self) -> None:
        structure, frame, trace = self._structure, self._player.frame, self._player.trace
        tree, plot = structure.tree, structure.reachability
        self.setVisible(bool(tree or plot) and not self._player.beside)
        self.titles = "", "Reachability" if plot else "eps"
        self.show_unit(structure.unit)
        if not (frame and trace and structure.record and structure.record.run is trace.run):
            self.show_skyline(None)
            frame = None
        elif plot:
            codes = frame.scene.codes
            self.show_skyline(plot.while_growing(frame.visited, frame.queue, frame.offers, codes))
        elif tree is not self.skyline:
            self.show_skyline(tree)
        self.show_level(float(np.log10(frame.eps)) if frame and frame.eps else None)
        self.mark_rows([frame.focus] if frame and frame.focus != NONE else [])
