"""The list of drawers: the panels that open below the plot, one at a time.

To add a drawer, add an entry to `DRAWERS`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from densiscope.api import Algorithm
from densiscope.engine.settings import Situation
from densiscope.gui.state.session import Session
from densiscope.gui.views.panels.alternatives_panel import AlternativesPanel
from densiscope.gui.views.panels.anomalies_panel import AnomaliesPanel
from densiscope.gui.views.panels.clusters_panel import ClusterTablePanel
from densiscope.gui.views.panels.eps_panel import EpsPanel
from densiscope.gui.views.panels.measures_panel import MeasuresPanel
from densiscope.gui.views.panels.profiles_panel import ProfilesPanel
from densiscope.gui.views.panels.review_panel import ReviewPanel
from densiscope.gui.views.panels.rows_panel import RowsPanel
from densiscope.gui.views.panels.runs_panel import RunsPanel
from densiscope.gui.views.panels.steps_panel import StepsPanel
from densiscope.gui.views.panels.structure_panel import ReachabilityPanel, TreePanel
from densiscope.gui.views.panels.texts_panel import TextsPanel


class Tab(NamedTuple):
    """A button below the plot. If it has no `title`, it shows its drawer's title."""

    icon: str
    title: str = ""


class Covers(Enum):
    """What a drawer takes the place of."""

    NOTHING = auto()  # The drawer shows what is selected in the list of clusters.
    CLUSTER_LIST = auto()  # The plot gets the list's width, until a point is picked.
    PLOT = auto()  # The drawer is the answer, and gets all the room.


@dataclass(frozen=True)
class Drawer:
    """A panel that opens below the plot, with its entry in the View menu.

    Drawers with the same `tab` are that tab's pages. Their panels must have `tools`, a row at the
    top that receives the buttons for switching pages.

    A drawer with `is_available_for` is offered only for the algorithms that pass that test. Drawers
    with the same shortcut in `keys` replace each other when the algorithm changes. A drawer with
    `opens_for` is offered only while the settings pass that test, and opens when they first do.

    A drawer that `is_list` has a table or a list as its focus proxy, and is no taller than that.
    """

    id: str
    tab: Tab
    title: str
    keys: str
    make_panel: Callable[[Session], QWidget]
    is_available_for: Callable[[Algorithm], object] | None = None
    opens_for: Callable[[Situation], object] | None = None
    covers: Covers = Covers.CLUSTER_LIST
    is_list: bool = False

    def suits(self, session: Session) -> bool:
        algorithm, pipeline = session.history.algorithm, session.document.pipeline
        if self.opens_for:
            settings = session.history.settings
            return bool(pipeline and self.opens_for(Situation(settings, pipeline.registry)))
        return self.is_available_for is None or bool(algorithm and self.is_available_for(algorithm))


_TUNE, _STEPS, _CLUSTERS = Tab("chart-spline"), Tab("footprints"), Tab("shapes", "Clusters")
_ROWS, _COMPARE = Tab("table", "Rows"), Tab("columns-2", "Compare")

STEPS = Drawer("steps", _STEPS, "Steps", "Ctrl+2", StepsPanel, lambda a: a.steps)
RUNS = Drawer("runs", _COMPARE, "Runs", "Ctrl+4", RunsPanel, is_list=True)
CLUSTERS = Drawer("clusters", _CLUSTERS, "Cluster table", "Ctrl+5", ClusterTablePanel, is_list=True)
ANOMALIES = Drawer("anomalies", _ROWS, "Anomalies", "Ctrl+7", AnomaliesPanel)
ALTERNATIVES = Drawer("alternatives", _COMPARE, "Alternatives", "Ctrl+8", AlternativesPanel)
DRAWERS = (
    Drawer("eps", _TUNE, "Choose eps", "Ctrl+1", EpsPanel, lambda a: a.has_density),
    Drawer("tree", _TUNE, "Cluster tree", "Ctrl+1", TreePanel, lambda a: a.hierarchy),
    Drawer(
        "reachability", _TUNE, "Reachability", "Ctrl+1", ReachabilityPanel, lambda a: a.ordering
    ),
    STEPS,
    Drawer("profiles", _CLUSTERS, "Profiles", "Ctrl+6", ProfilesPanel, is_list=True),
    CLUSTERS,
    Drawer("measures", _CLUSTERS, "Measures", "Ctrl+I", MeasuresPanel),
    Drawer(
        "review",
        Tab("list-checks"),
        "Review",
        "Ctrl+Shift+U",
        ReviewPanel,
        opens_for=lambda now: now.goal and now.goal.canonical,
        covers=Covers.PLOT,
    ),
    Drawer(
        "texts",
        Tab("text-align-start"),
        "Texts",
        "Ctrl+Shift+X",
        TextsPanel,
        opens_for=lambda now: now.metric and now.metric.encoder,
        covers=Covers.NOTHING,
    ),
    Drawer("rows", _ROWS, "Rows", "Ctrl+3", RowsPanel, covers=Covers.NOTHING),
    ANOMALIES,
    ALTERNATIVES,
    RUNS,
)
