"""The state behind the window: a table, its settings and its runs. It needs no widget."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from densiscope.api import Flags, Floats, Ints, Result, Table, Value
from densiscope.data.project import Project, Record, View
from densiscope.gui import edits
from densiscope.gui.jobs import WRITING, Jobs
from densiscope.gui.plot.layout import Layout, make_layout
from densiscope.gui.records import Notice, advice, make_record, plugin_errors, repeats
from densiscope.pipeline import Pipeline
from densiscope.registry import Registry
from densiscope.settings import Settings
from densiscope.wording import row_name

_MOST_RUNS = 50
_MOST_COMPARED = 2
_ROWS_IN_ALL_RUNS = 60_000_000
_ROWS_WITHOUT_A_THREAD = 200_000


@dataclass(frozen=True)
class Origin:
    """The file that the table was read from, if any, and the reader's options that were given."""

    path: Path | None = None
    options: dict[str, Value] = field(default_factory=dict)


class Session(QObject):
    opened = Signal()
    settings_changed = Signal()
    result_changed = Signal()
    runs_changed = Signal()
    view_changed = Signal()
    selection_changed = Signal()
    notice_changed = Signal()
    modified_changed = Signal()
    registry_changed = Signal()

    def __init__(self, registry: Registry, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.registry = registry
        self.jobs = Jobs(self)
        self.jobs.failed.connect(self.report)
        self.pipeline: Pipeline | None = None
        self.name, self.origin, self.modified = "", Origin(), False
        self.revision = 0  # Rises with each change that a project would save.
        self.settings, self.view = Settings(), View()
        self.name_column: str | None = None
        self.class_column: str | None = None
        self.notice: Notice | None = None
        self._unsaid = ""
        self._forget_results()

    def _forget_results(self) -> None:
        self.records: list[Record] = []
        self.saved_records: list[Record] = []  # These never make way for newer ones.
        self.shown: Record | None = None
        self.compared: list[Record] = []
        self.preview: tuple[Result, Ints] | None = None
        self.layout: Layout | None = None
        self.selection: Flags | None = None
        self.selector: object = None
        self.undone: list[Settings] = []
        self.past: list[Settings] = []
        self._laid_out: object = None

    @property
    def table(self) -> Table:
        assert self.pipeline
        return self.pipeline.table

    @property
    def is_small(self) -> bool:
        """Whether a pass over all the rows is too quick to need a thread."""
        return not self.pipeline or len(self.table) <= _ROWS_WITHOUT_A_THREAD

    @property
    def colouring(self) -> tuple[Result, Ints] | None:
        """The result on the plot, and its clusters' colours."""
        return self.preview or ((self.shown.run.result, self.shown.colours) if self.shown else None)

    def open(self, project: Project, origin: Origin, *, modified: bool = False) -> None:
        self.jobs.cancel_except(WRITING, "plugins")
        self._forget_results()
        self.pipeline = Pipeline(project.table, self.registry)
        self.name, self.origin = project.name, origin
        self.settings, self.view = project.settings, project.view
        self.name_column, self.class_column = project.name_column, project.class_column
        self.records = list(project.records)
        self.saved_records = list(project.records)
        self.shown = next((each for each in self.records if each.number == project.shown), None)
        self.set_modified(modified)
        self.announce(None)
        for signal in (self.opened, self.settings_changed, self.runs_changed, self.result_changed):
            signal.emit()
        self.selection_changed.emit()
        self.view_changed.emit()
        if self.shown:
            self._lay_out(self.shown.run.settings, project.positions)
        if not self._name_missing_plugin() and not (
            self.shown and self.shown.asked == self.settings
        ):
            self.run()

    def as_project(self, bounds: tuple[float, ...]) -> Project:
        from_distances = self.layout and self.layout.view.kind == "distances"
        return Project(
            self.name,
            self.table,
            self.settings,
            list(self.records),
            self.shown.number if self.shown else None,
            replace(self.view, bounds=bounds),
            self.name_column,
            self.class_column,
            self.layout.position(slice(None)) if self.layout and from_distances else None,
        )

    def use_registry(self, registry: Registry) -> None:
        self.registry = registry
        if self.pipeline:
            self.pipeline = Pipeline(self.table, registry)
        self.announce(None)
        self.report_plugin_errors()
        self.registry_changed.emit()
        self.settings_changed.emit()
        self.run()

    def report_plugin_errors(self) -> None:
        self._unsaid = plugin_errors(self.registry)
        if self._unsaid:
            self.report(self._unsaid)

    def change(self, settings: Settings) -> None:
        """A step that Undo can take back."""
        if settings != self.settings:
            self.past.append(self.settings)
            self.undone.clear()
            self._adopt(settings)

    def set_parameters(self, values: dict[str, Any]) -> None:
        shown = self.shown.run if self.shown else None
        self.change(edits.with_parameters(self.settings, values, shown))

    def set_algorithm(self, name: str) -> None:
        self.change(edits.with_algorithm(self.settings, name, self.registry))

    def set_metric(self, name: str) -> None:
        self.change(edits.with_metric(self.settings, name, self.registry, self.past))

    def set_scale(self, scale: str) -> None:
        self.change(replace(self.settings, scale=scale))

    def suggest(self) -> None:
        if self.settings.algorithm in self.registry.algorithms:
            self.change(edits.without_suggestible(self.settings, self.registry))

    def undo(self) -> None:
        if self.past:
            self.undone.append(self.settings)
            self._adopt(self.past.pop())

    def redo(self) -> None:
        if self.undone:
            self.past.append(self.settings)
            self._adopt(self.undone.pop())

    def run(self) -> None:
        """Cluster with the current settings, in place of any run that is under way."""
        pipeline, settings = self.pipeline, self.settings
        if not pipeline:
            return
        self.jobs.cancel("compare")
        if self._name_missing_plugin():
            self.jobs.cancel("cluster")
            return
        settled = bool(settings.columns)
        self.jobs.start(
            "cluster",
            lambda: pipeline.settle(settings),
            self._cluster,
            failed=self._fail,
            inline=settled,
        )

    def restore(self, record: Record) -> None:
        """Show an earlier run, and go back to its settings."""
        self.jobs.cancel("cluster", "compare")
        if record.asked != self.settings:
            self.past.append(self.settings)
            self.undone.clear()
        self._take_settings(record.asked)
        self._lay_out(record.asked)
        self._show(record, None)
        self._name_missing_plugin()

    def compare(self, records: list[Record]) -> None:
        self.compared = [record for record in records if record is not self.shown][:_MOST_COMPARED]
        self.result_changed.emit()

    def compare_algorithms(self) -> None:
        """Run the other built-in algorithms on the same data, and show them side by side."""
        pipeline, shown, before = self.pipeline, self.shown, self.colouring
        if not (pipeline and shown):
            return
        names = [n for n in ("dbscan", "java-dbscan", "gauss-dbscan") if n != shown.asked.algorithm]
        others = [edits.with_algorithm(shown.asked, name, self.registry) for name in names[:2]]
        self.jobs.start(
            "compare",
            lambda: [make_record(pipeline, pipeline.settle(each), before) for each in others],
            lambda records: self.compare([self._keep(record) for record in records]),
        )

    def show_preview(self, preview: tuple[Result, Ints] | None) -> None:
        self.preview = preview
        self.view_changed.emit()

    def set_view(self, **changes: Any) -> None:
        self.view = replace(self.view, bounds=(), **changes)
        self._lay_out(self.settings)
        self.view_changed.emit()

    def set_roles(self, name_column: str | None, class_column: str | None) -> None:
        if (name_column, class_column) != (self.name_column, self.class_column):
            self.name_column, self.class_column = name_column, class_column
            for record in self.records:
                record.scores = []
            self.set_modified(True)
            self.result_changed.emit()

    def select(self, find: Callable[[], Flags] | None, selector: object = None) -> None:
        """Select the rows that `find` flags, or none. `selector` is whoever asks."""
        self.selector = selector

        def work() -> Flags | None:
            flags = find() if find else None
            return flags if flags is not None and flags.any() else None

        self.jobs.start("select", work, self._take_selection, inline=self.is_small or not find)

    def namer(self) -> Callable[[int], str]:
        """What to call a row in a sentence. Any thread may use it."""
        return partial(row_name, self.table, self.settings.columns, self.name_column)

    def report(self, message: str) -> None:
        self.announce(Notice(message, is_error=True))
        if self.preview and not self.jobs.is_running("cluster"):
            self.show_preview(None)

    def announce(self, notice: Notice | None) -> None:
        self.notice = notice
        self.notice_changed.emit()

    def set_modified(self, modified: bool) -> None:
        self.modified = modified
        self.revision += modified
        self.modified_changed.emit()

    def _name_missing_plugin(self) -> bool:
        registry, settings = self.registry, self.settings
        wanted = (registry.metrics, settings.metric), (registry.algorithms, settings.algorithm)
        missing = [f"the {kind.kind} “{name}”" for kind, name in wanted if name not in kind]
        if missing:
            stored = " The stored result is shown." * bool(self.shown)
            self.report(f"The plugin for {' and '.join(missing)} is missing or off.{stored}")
        return bool(missing)

    def _take_settings(self, settings: Settings) -> None:
        if settings.columns != self.settings.columns:
            self.view = View(colour_by=self.view.colour_by)
        self.settings = settings
        self.set_modified(True)
        self.settings_changed.emit()

    def _adopt(self, settings: Settings) -> None:
        self._take_settings(settings)
        self.run()

    def _cluster(self, settings: Settings) -> None:
        pipeline, before = self.pipeline, self.colouring
        assert pipeline
        self.settings = settings
        self.settings_changed.emit()
        self._lay_out(settings)

        def work() -> tuple[Record, Notice | None]:
            record = make_record(pipeline, settings, before)
            return record, advice(pipeline, record.run)

        self.jobs.start(
            "cluster",
            work,
            lambda done: self._show(self._keep(done[0]), done[1]),
            failed=self._fail,
        )

    def _fail(self, message: str) -> None:
        self.report(message + " The last result is still shown." * bool(self.shown))

    def _keep(self, record: Record) -> Record:
        for earlier in self.records:
            if repeats(record, earlier):
                earlier.asked, earlier.run = record.asked, record.run
                return earlier
        record.number = 1 + max((each.number for each in self.records), default=0)
        kept = self.shown, *self.compared, *self.saved_records
        spare = [each for each in self.records if each not in kept]
        if len(spare) + 2 > max(4, min(_MOST_RUNS, _ROWS_IN_ALL_RUNS // len(self.table))):
            self.records.remove(spare[0])
        if self.records:  # The first is what opening the file gives anyway.
            self.set_modified(True)
        self.records.append(record)
        self.runs_changed.emit()
        return record

    def _show(self, record: Record, notice: Notice | None) -> None:
        self.shown, self.preview = record, None
        self.compared = [other for other in self.compared if other is not record]
        # A plugin's failure to load outlasts the run that follows it.
        self.announce(Notice(self._unsaid, is_error=True) if self._unsaid else notice)
        self._unsaid = ""
        self.result_changed.emit()

    def _lay_out(self, settings: Settings, stored: Floats | None = None) -> None:
        pipeline, view = self.pipeline, View(self.view.kind, self.view.x, self.view.y)
        if not pipeline or not settings.columns:
            return
        key = view, pipeline, pipeline.key(settings)
        if key == self._laid_out:
            self.jobs.cancel("layout")
            return

        def done(layout: Layout) -> None:
            self.layout, self._laid_out = layout, key
            self.view_changed.emit()

        self.jobs.start("layout", lambda: make_layout(pipeline, settings, view, stored), done)

    def _take_selection(self, flags: Flags | None) -> None:
        self.selection = flags
        self.selection_changed.emit()
