"""The commands that use the shown run again: on new rows, and on many files."""

from functools import partial
from pathlib import Path
from uuid import uuid4

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMainWindow

from densiscope.api import Table
from densiscope.batch.many_files import CLUSTERS, Batch, Summary, cluster_files
from densiscope.describe.findings import Findings
from densiscope.describe.run_record import RunRecord
from densiscope.engine.table_pipeline import Pipeline
from densiscope.gui.jobs import WRITING
from densiscope.gui.shell.documents import Documents
from densiscope.gui.state.notices import Notice
from densiscope.gui.state.session import Session
from densiscope.gui.views.dialogs import paths
from densiscope.gui.views.dialogs.batch_dialog import BatchDialog
from densiscope.gui.views.dialogs.import_dialog import ImportDialog
from densiscope.predict.carried_edits import EditedRun
from densiscope.predict.carried_settings import ROW_LISTS_DROPPED, portable
from densiscope.predict.next_files import open_like
from densiscope.storage.exporting import export_formats, rows_export, save_export
from densiscope.storage.targets import Targets

_MOST_LISTED = 10


class Reuse(QObject):
    """The commands Label New Rows and Cluster Many Files.

    Each uses the run that was shown when it was chosen, even if another file is opened later.
    """

    def __init__(self, session: Session, window: QMainWindow, documents: Documents) -> None:
        super().__init__(window)
        self._session, self._window, self._documents = session, window, documents

    def label_new_rows(self) -> None:
        self._session.jobs.after(("cluster",), self._ask_for_new_rows)

    def many_files(self) -> None:
        self._session.jobs.after(("cluster",), self._ask_for_files)

    def _ask_for_new_rows(self) -> None:
        session, documents, window = self._session, self._documents, self._window
        pipeline, record, kept = session.document.pipeline, session.runs.shown, self._own_files()
        if not (pipeline and record):
            return
        registry = pipeline.registry
        path = paths.ask_to_open(window, documents.folder, registry, "Label the rows of")
        if not path:
            return
        label = partial(self._label, pipeline, record, [path, *kept])

        def read(table: Table) -> None:
            if not table.doubts:
                label(table)
                return
            dialog = ImportDialog(session.jobs, registry, window, path, table)
            dialog.accepted.connect(lambda: dialog.table and label(dialog.table))
            dialog.open()

        model = pipeline.shaping.source
        session.jobs.start("new rows", partial(open_like, path, registry, model), read)

    def _label(
        self, pipeline: Pipeline, record: RunRecord, inputs: list[Path], table: Table
    ) -> None:
        """Label the new rows, then ask where to save them.

        Labelling comes first, so that a missing column is reported before a file name is asked for.
        """
        from densiscope.predict.prediction import Prediction, predict

        jobs, registry, names = self._session.jobs, pipeline.registry, record.names

        def save(found: Prediction) -> None:
            stem = inputs[0].with_name(f"{paths.stem_of(inputs[0].name)}-labelled")
            formats = export_formats(registry, with_positions=bool(table.position))
            if not (target := paths.ask_to_save(self._window, "Save labelled rows", stem, formats)):
                return

            def write() -> str:
                Targets(inputs).claim(target)
                labelled = found.table or table, found.run
                export = rows_export(Findings(pipeline, record.run), names, labelled=labelled)
                said = [f"Saved {target.name}.", *save_export(export, target, registry)]
                return " ".join([*found.describe(names, _MOST_LISTED), *said])

            def written(text: str) -> None:
                self._documents.report_written(f"Exported {target}", target)
                self._session.notices.show(Notice(text))

            jobs.start(f"{WRITING}{target}", write, written)

        jobs.start("new rows", partial(predict, pipeline, record.run, table), save)

    def _ask_for_files(self) -> None:
        session, documents, window = self._session, self._documents, self._window
        pipeline, record, kept = session.document.pipeline, session.runs.shown, self._own_files()
        if not (pipeline and record):
            return
        registry, own = pipeline.registry, record.run.settings
        files = paths.ask_for_files(window, documents.folder, registry, "Cluster these files")
        if not files:
            return
        if not (folder := paths.ask_for_folder(window, files[0].parent, "Write the results in")):
            return

        def work() -> tuple[Batch, Summary]:
            clusters = Targets(files).free(folder, CLUSTERS, ".csv", replacing=False)
            settings = portable(pipeline, own)
            model, edited = pipeline.shaping.source, EditedRun(pipeline, record.run)
            batch = Batch(files, settings, folder, clusters, model=model, kept=kept, edited=edited)
            return batch, cluster_files(batch, registry)

        def done(found: tuple[Batch, Summary]) -> None:
            batch, summary = found
            documents.report_written(f"Exported {summary.path}", summary.path or folder)
            note = ROW_LISTS_DROPPED if batch.settings.where != own.where else ""
            BatchDialog(session, window, batch, summary, note).open()

        # A channel of its own, so that a second batch into the folder does not cancel this one.
        session.jobs.start(f"{WRITING}{uuid4()}", work, done)

    def _own_files(self) -> list[Path]:
        data, project = self._session.document.origin.path, self._documents.project_path
        return [path for path in (data, project) if path]
