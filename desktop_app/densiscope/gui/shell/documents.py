"""Opening data and projects, and saving projects."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from uuid import uuid4

from PySide6.QtCore import QMimeData, QObject, QSettings
from PySide6.QtWidgets import QApplication, QMainWindow, QMessageBox

from densiscope.api import InputError, Ints, Role, Table, Value, stage, temporary_folder
from densiscope.engine.settings import UNCHOSEN, Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.gui.jobs import WRITING
from densiscope.gui.shell.last_settings import LastSettings
from densiscope.gui.state.document import Origin
from densiscope.gui.state.session import Session
from densiscope.gui.views.dialogs import paths
from densiscope.gui.views.dialogs.columns_dialog import ColumnsDialog
from densiscope.gui.views.dialogs.import_dialog import ImportDialog
from densiscope.gui.views.dialogs.unsaved_dialog import ask_about_changed_file, unsaved_work_box
from densiscope.gui.widgets.dialog import drop_stock_icons
from densiscope.sketch.point_edits import BLANK_BOUNDS, BLANK_SETTINGS, blank_table
from densiscope.storage.opening import open_table
from densiscope.storage.project import (
    EXTENSION,
    ChangedOnDiskError,
    Fingerprint,
    Project,
    is_project,
    load_project,
    save_project,
)
from densiscope.storage.sample_data import Sample
from densiscope.storage.schema import SavedView

_MOST_RECENT = 10
_PASTED = "Pasted data"


class Documents(QObject):
    """Opens files, samples and pasted tables, saves projects, and asks about unsaved work."""

    def __init__(
        self,
        session: Session,
        window: QMainWindow,
        preferences: QSettings,
        bounds: Callable[[], tuple[float, ...]],
    ) -> None:
        super().__init__(window)
        self._session, self._window, self._preferences = session, window, preferences
        self._bounds = bounds
        self.project_path: Path | None = None
        self._saved_ids: Ints | None = None  # The document's `row_ids` when it was last saved.
        self._seen: set[Fingerprint] = set()  # Of each version of the project read or written.
        self._is_sketch, self._openings = False, 0
        self._written_folder: Path | None = None
        self._given_up: int | None = None  # The revision that the user has agreed to discard.
        self._until_closed = ExitStack()
        LastSettings(session, preferences)

    @property
    def recent(self) -> list[Path]:
        return [Path(name) for name in self._preferences.value("recent", [], list)]  # type: ignore[attr-defined]

    @property
    def folder(self) -> Path:
        return self.recent[0].parent if self.recent else Path.home()

    @property
    def output_folder(self) -> Path:
        return self._written_folder or self.folder

    @property
    def stored_data(self) -> tuple[Path, dict[str, Value]] | None:
        """The file that holds the current rows and its reader options, or None if none does."""
        document, origin = self._session.document, self._session.document.origin
        if origin.path and not is_project(origin.path) and document.row_ids is None:
            return origin.path, origin.options
        is_saved = document.row_ids is self._saved_ids
        return (self.project_path, {}) if self.project_path and is_saved else None

    def choose(self, *, with_options: bool = False) -> None:
        if path := paths.ask_to_open(self._window, self.folder, self._session.plugins.registry):
            self.open(path, with_options=with_options)

    def open(self, path: Path, *, with_options: bool = False) -> None:
        self.unless_unsaved(partial(self._read, path.absolute(), with_options=with_options))

    def recover(self, path: Path, then: Callable[[], object]) -> None:
        """Open a recovery copy as unsaved work, and call `then` once it is open."""

        def replace_work(project: Project) -> None:
            self._replace(project, Origin(is_only_copy=True))
            then()

        def loaded(project: Project) -> None:
            self._unless_changed(partial(replace_work, project))

        load = partial(load_project, path)
        self.unless_unsaved(lambda: self._session.jobs.start("open", load, loaded))

    def open_project(self, project: Project) -> None:
        """Open a project that exists only in memory."""
        self._show(project, Origin())

    def open_sample(self, sample: Sample, then: Callable[[], object] | None = None) -> None:
        self.unless_unsaved(
            partial(self._adopt, sample.name, sample.load, Origin(), sample.settings, then)
        )

    def new_sketch(self) -> None:
        """Open an empty sketch."""
        view = SavedView("columns", "x", "y", equal_aspect=True, bounds=BLANK_BOUNDS)
        blank = Project("Sketch", blank_table(), BLANK_SETTINGS, view=view, is_sketch=True)

        def begin() -> None:
            self._session.jobs.cancel("open")
            self._replace(blank, Origin())

        self.unless_unsaved(begin)

    def paste(self) -> None:
        content = QApplication.clipboard().mimeData() or QMimeData()
        if files := [url.toLocalFile() for url in content.urls() if url.isLocalFile()]:
            self.open(Path(files[0]))
        elif not content.text().strip():
            self._session.notices.report("The clipboard holds no text. Copy a table first.")
        else:
            path = Path(self._scratch, uuid4().hex, f"{_PASTED}.txt")
            path.parent.mkdir()
            path.write_bytes(content.text().encode("utf-8-sig", "replace"))
            self.unless_unsaved(partial(self._read, path, pasted=True))

    def save(self, then: Callable[[], object] | None = None, *, ask: bool = False) -> None:
        session, stem = self._session, paths.stem_of(self._session.document.name)
        # Sketched edits must not overwrite a project of real data, whose runs would be lost.
        if session.document.row_ids is not self._saved_ids and not self._is_sketch:
            ask, stem = True, f"{stem}-sketch"
        if self.project_path and not ask:
            self._write(self.project_path, self._openings, then, overwrite=False)
        else:
            self._save_as(self.output_folder / stem, self._openings, then)

    def _save_as(self, stem: Path, opening: int, then: Callable[[], object] | None) -> None:
        formats = {EXTENSION: "Densiscope project"}
        if path := paths.ask_to_save(self._window, "Save project", stem, formats):
            self._write(path, opening, then, overwrite=True)  # The dialog has asked about that.

    def _write(
        self, path: Path, opening: int, then: Callable[[], object] | None, *, overwrite: bool
    ) -> None:
        """Save the project to `path`, and call `then` afterwards.

        `opening` is the value that `_openings` had when the user asked to save. If another file has
        been opened since then, nothing is saved.
        """
        session, seen = self._session, self._seen
        if self._openings != opening:
            session.notices.report("Nothing was saved, because another file was opened meanwhile.")
            return
        if not is_project(path):
            session.notices.report(f"A project's file name must end with {EXTENSION}.")
            return
        project, revision = session.as_project(self._bounds()), session.document.revision
        ids = session.document.row_ids

        def work() -> bool:
            try:
                save_project(project, path, seen, overwrite=overwrite)
            except ChangedOnDiskError:
                return False
            return True

        def done(is_saved: bool) -> None:
            if not is_saved:
                ask_about_changed_file(
                    self._window,
                    path.name,
                    partial(self._save_as, path.with_name(f"{path.stem}-copy"), opening, then),
                    partial(self._write, path, opening, then, overwrite=True),
                )
                return
            self._remember(path)
            self.report_written(f"Saved {path}", path)
            if self._openings == opening:
                self._saved_ids = ids
                self._is_sketch |= ids is not None
                self.project_path, session.runs.saved = path, project.records
                session.document.set_modified(session.document.revision != revision)
            if then:
                self.unless_unsaved(then)

        session.jobs.start(f"{WRITING}{path}", work, done)

    def unless_unsaved(self, proceed: Callable[[], object]) -> None:
        """Call `proceed` once any unsaved work has been saved or discarded."""
        self._given_up = None
        self._unless_changed(proceed)

    def _unless_changed(self, proceed: Callable[[], object]) -> None:
        """Do as `unless_unsaved`, but do not ask again about a revision already discarded."""
        revision = self._session.document.revision
        if not self._session.document.modified or revision == self._given_up:
            proceed()
            return

        def discard() -> None:
            self._given_up = revision
            proceed()

        choices = QMessageBox.StandardButton
        document = self._session.document
        is_sketched = document.row_ids is not self._saved_ids
        work = "sketched points, settings and runs" if is_sketched else "settings and runs"
        box = unsaved_work_box(
            self._window, f"Save your {work} for “{document.name}” as a project?"
        )
        box.setStandardButtons(choices.Save | choices.Discard | choices.Cancel)
        box.setDefaultButton(choices.Save)
        box.button(choices.Discard).setText("&Discard")
        drop_stock_icons(box)
        actions: dict[int, Callable[[], object]] = {
            choices.Save.value: partial(self.save, proceed),
            choices.Discard.value: discard,
        }
        box.finished.connect(lambda choice: actions.get(choice, lambda: None)())
        box.open()

    def report_written(self, message: str, path: Path) -> None:
        self._written_folder = path.parent
        self._window.statusBar().showMessage(message, 5000)
        if (notice := self._session.notices.current) and notice.channel.startswith(WRITING):
            self._session.notices.show(None)

    def clean_up(self) -> None:
        self._until_closed.close()

    @cached_property
    def _scratch(self) -> Path:
        return self._until_closed.enter_context(temporary_folder())

    def _read(self, path: Path, *, with_options: bool = False, pasted: bool = False) -> None:
        session, registry = self._session, self._session.plugins.registry
        name, origin = (_PASTED, Origin(is_only_copy=True)) if pasted else (path.name, Origin(path))

        def preview(table: Table | None) -> None:
            dialog = ImportDialog(session.jobs, registry, self._window, path, table)

            def accepted() -> None:
                seen = dialog.table
                assert seen is not None
                self._adopt(
                    name,
                    lambda: seen,
                    replace(origin, options=dialog.options),
                    UNCHOSEN,
                )

            dialog.accepted.connect(accepted)
            dialog.open()

        def read(table: Table) -> None:
            if table.doubts:
                preview(table)
            else:
                self._adopt(name, lambda: table, origin, UNCHOSEN)

        if is_project(path):
            session.jobs.start(
                "open", partial(load_project, path), lambda found: self._show(found, origin)
            )
        elif with_options:
            preview(None)
        else:
            session.jobs.start("open", partial(open_table, path, registry), read)

    def _adopt(
        self,
        name: str,
        load: Callable[[], Table],
        origin: Origin,
        settings: Settings,
        then: Callable[[], object] | None = None,
    ) -> None:
        """Load a table and open it. If its default columns cannot be clustered, ask for others.

        A file that is no table at all is refused, and the old table stays.
        """
        session, registry = self._session, self._session.plugins.registry

        def work() -> tuple[Project, str]:
            stage(f"Opening {name}")
            pipeline = Pipeline(load(), registry)
            table, settled, problem = pipeline.table, settings, ""
            try:
                settled = pipeline.settle(settings)
            except InputError as error:
                if table.is_guessed:
                    raise InputError(f"{name}: {error}") from None
                problem = str(error)
            name_column, class_column = map(table.column_with, (Role.NAME, Role.CLASS))
            project = Project(
                name, table, settled, name_column=name_column, class_column=class_column
            )
            return project, problem

        def show(project: Project, problem: str) -> None:
            self._replace(project, origin)
            if problem:
                ColumnsDialog(session, self._window, problem).open()
            elif then:
                then()

        session.jobs.start("open", work, lambda found: self._unless_changed(partial(show, *found)))

    def _show(self, project: Project, origin: Origin) -> None:
        """Open a loaded project, asking first if the old work was changed during the loading."""
        self._unless_changed(partial(self._replace, project, origin))

    def _replace(self, project: Project, origin: Origin) -> None:
        self.project_path = origin.path if origin.path and is_project(origin.path) else None
        self._saved_ids, self._openings = None, self._openings + 1
        self._is_sketch = project.is_sketch
        self._seen = {project.fingerprint} if project.fingerprint else set()
        if origin.path:
            self._remember(origin.path)
        self._session.open(project, origin)

    def _remember(self, path: Path) -> None:
        self._preferences.sync()  # Another window may have added some.
        recent = list(dict.fromkeys([path, *self.recent]))[:_MOST_RECENT]
        self._preferences.setValue("recent", [str(each) for each in recent])
