"""The panels that open below the plot, one at a time. A new one is one more entry here."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtWidgets import QWidget

from densiscope.api import Algorithm
from densiscope.gui.state.session import Session
from densiscope.gui.views.panels.alternatives import AlternativesPanel
from densiscope.gui.views.panels.anomalies import AnomaliesPanel
from densiscope.gui.views.panels.clusters import ClusterTablePanel
from densiscope.gui.views.panels.eps import EpsPanel
from densiscope.gui.views.panels.profiles import ProfilesPanel
from densiscope.gui.views.panels.rows import RowsPanel
from densiscope.gui.views.panels.runs import RunsPanel
from densiscope.gui.views.panels.steps import StepsPanel
from densiscope.gui.views.panels.structure import ReachabilityPanel, TreePanel


@dataclass(frozen=True)
class Drawer:
    """A panel that opens below the plot, with its tab and its entry in the View menu.

    If it has `is_available_for`, it is offered only for the algorithms that pass that test. Drawers
    that have the same `keys` take each other's place when the algorithm changes.
    """

    id: str
    title: str
    keys: str
    make_panel: Callable[[Session], QWidget]
    is_available_for: Callable[[Algorithm], object] | None = None

    def suits(self, algorithm: Algorithm | None) -> bool:
        return self.is_available_for is None or bool(algorithm and self.is_available_for(algorithm))


STEPS = Drawer("steps", "Steps", "Ctrl+2", StepsPanel, lambda a: a.steps)
RUNS = Drawer("runs", "Runs", "Ctrl+4", RunsPanel)
CLUSTERS = Drawer("clusters", "Cluster table", "Ctrl+5", ClusterTablePanel)
ANOMALIES = Drawer("anomalies", "Anomalies", "Ctrl+7", AnomaliesPanel)
ALTERNATIVES = Drawer("alternatives", "Alternatives", "Ctrl+8", AlternativesPanel)
DRAWERS = (
    ALTERNATIVES,
    Drawer(
        "eps", "Choose eps", "Ctrl+1", lambda s: EpsPanel(s.eps_charts), lambda a: a.has_density
    ),
    Drawer("tree", "Cluster tree", "Ctrl+1", TreePanel, lambda a: a.hierarchy),
    Drawer("reachability", "Reachability", "Ctrl+1", ReachabilityPanel, lambda a: a.ordering),
    STEPS,
    Drawer("rows", "Rows", "Ctrl+3", RowsPanel),
    RUNS,
    CLUSTERS,
    Drawer("profiles", "Profiles", "Ctrl+6", ProfilesPanel),
    ANOMALIES,
)
