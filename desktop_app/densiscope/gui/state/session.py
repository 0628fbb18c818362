"""All the window's models, wired together."""

from dataclasses import asdict

from msgspec import convert, structs
from PySide6.QtCore import QObject

from densiscope.describe.cluster_names import for_rows
from densiscope.gui.jobs import WRITING, Jobs
from densiscope.gui.state.alternatives_model import Alternatives
from densiscope.gui.state.cluster_editing import ClusterEditing
from densiscope.gui.state.cluster_renaming import Names
from densiscope.gui.state.control_names import with_control_names
from densiscope.gui.state.describer import Describer
from densiscope.gui.state.document import Document, Origin
from densiscope.gui.state.eps_charts import EpsCharts
from densiscope.gui.state.eps_circle_model import EpsCircle
from densiscope.gui.state.history import History
from densiscope.gui.state.inspector import Inspector
from densiscope.gui.state.model import Shared
from densiscope.gui.state.model_downloads import ModelDownloads
from densiscope.gui.state.notices import Notice, Notices
from densiscope.gui.state.player import Player
from densiscope.gui.state.plot_model import PlotModel
from densiscope.gui.state.plugins_model import Plugins
from densiscope.gui.state.runner import Runner
from densiscope.gui.state.runs import Runs
from densiscope.gui.state.scenes_model import Scenes
from densiscope.gui.state.scorer import Scorer
from densiscope.gui.state.selection import Selection
from densiscope.gui.state.shape_follower import ShapeFollower
from densiscope.gui.state.sketch import Sketch
from densiscope.gui.state.street_tiles import StreetTiles
from densiscope.gui.state.structure_model import Structure
from densiscope.gui.state.table_versions import Versions
from densiscope.gui.state.timeline import Timeline
from densiscope.host.registry import Registry
from densiscope.picture.drawing.view import View
from densiscope.storage.project import Project
from densiscope.storage.schema import SavedView


class Session(QObject):
    """Holds the models, and does the two things that touch them all: loading and saving."""

    def __init__(self, registry: Registry, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.jobs = jobs = Jobs(self)
        self.plugins = plugins = Plugins(registry, jobs)
        self.reword = jobs.reword = lambda text: with_control_names(text, plugins.registry)
        self.notices = Notices(self, self.reword)
        self.offers = Notices(self, self.reword)  # No advice or error replaces this banner.
        ModelDownloads(jobs, self.notices)
        self.document = Document(self)
        self.runs = Runs(self.document)
        self.history = History(plugins, self.runs)
        shared = Shared(jobs, self.notices, self.document, self.history, self.runs)
        follower = ShapeFollower(shared)
        self.selection = selection = Selection(shared)
        self.names = Names(shared)
        self.describer = Describer(shared)
        self.view = view = PlotModel(shared)
        self.runner = Runner(shared, view)
        self.alternatives = Alternatives(shared)
        self.eps_charts = EpsCharts(shared)
        self.structure = Structure(shared)
        self.player = Player(shared, view)
        self.scorer = Scorer(shared)
        self.inspector = inspector = Inspector(shared, view, self.eps_charts)
        self.editing = ClusterEditing(shared, self.offers, self.runner, selection, inspector)
        self.timeline, self.streets = Timeline(shared), StreetTiles(self)
        self.scenes = Scenes(shared, view, selection, self.timeline, self.describer)
        self.eps_circle = EpsCircle(shared, view, inspector)
        self.versions = follower.versions = Versions(shared, view, selection, inspector)
        self.sketch = Sketch(shared, view, self.versions, self.eps_circle)
        self.sketch.changed.connect(self._follow_sketching)
        self.streets.failed.connect(lambda text: self.notices.show(Notice(text)))
        jobs.failed.connect(self.notices.report)
        self.plugins.reloaded.connect(self._use_new_plugins)

    def open(self, project: Project, origin: Origin) -> None:
        """Replace all the state with a project's. Signals are sent once every model is reset."""
        document, runs, history = self.document, self.runs, self.history
        self.jobs.cancel_except(WRITING, "plugins")
        self.streets.turn_off()  # Tiles reveal where data is, so new data needs a new click.
        document.reset(project, origin, self.plugins.registry)
        runs.reset(project.records, project.shown, project.all_namings)
        history.reset(project.settings)
        self.selection.reset()
        self.view.reset(View(**structs.asdict(project.view)))
        self.timeline.reset()
        self.versions.reset()
        self.sketch.reset(is_on=project.is_sketch)
        document.set_modified(origin.is_only_copy)
        self.notices.show(None)
        for signal in (
            *(document.opened, history.changed, runs.list_changed, runs.shown_changed),
            *(self.selection.changed, self.view.changed, self.sketch.changed),
        ):
            signal.emit()
        if runs.shown:
            self.view.lay_out(runs.shown.run.settings, project.positions)
        is_current = (
            runs.shown
            and runs.shown.asked == history.settings
            and not runs.shown.run.reason.is_provisional
        )
        if not self.runner.report_missing_plugin() and not is_current:
            self.runner.run()

    def as_project(self, bounds: tuple[float, ...]) -> Project:
        """Return the current work as a project. `bounds` are the plot's bounds."""
        document, shown, layout = self.document, self.runs.shown, self.view.layout
        return Project(
            document.name,
            document.source,
            self.history.settings,
            list(self.runs.records),
            shown.number if shown else None,
            convert(asdict(self.view.to_store(bounds)), SavedView),
            *document.roles,
            layout.position(slice(None))
            if layout and layout.view.kind in ("distances", "embedding")
            else None,
            self.sketch.is_on,
            for_rows(self.runs.namings, document.row_ids),
        )

    def _follow_sketching(self) -> None:
        self.runner.advises = not self.sketch.is_on

    def _use_new_plugins(self) -> None:
        self.document.use_registry(self.plugins.registry)
        self.notices.report_sticky(self.plugins.registry.describe_failures())
        self.history.changed.emit()
        self.runner.run()
