"""The export commands: rows, the cluster table, pictures, and code that reproduces a run."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication, QMainWindow

from densiscope.api import InputError
from densiscope.columns.chosen_kinds import KINDS, chosen_kinds
from densiscope.columns.column_choice import position_under
from densiscope.columns.settling import EDITED
from densiscope.describe.findings import Findings, Names
from densiscope.describe.run_record import RunRecord
from densiscope.engine.settings import Settings
from densiscope.gui.jobs import WRITING
from densiscope.gui.shell.documents import Documents
from densiscope.gui.state.notices import Notice
from densiscope.gui.state.session import Session
from densiscope.gui.views.dialogs import paths
from densiscope.gui.views.dialogs.animation_dialog import AnimationDialog
from densiscope.gui.views.dialogs.figure_dialog import FigureDialog
from densiscope.gui.views.plot_area import PlotArea
from densiscope.gui.widgets.plot import figure_saving as figure
from densiscope.picture.render.figure import PIXELS_AN_INCH, Figure, Page, sized_figure
from densiscope.picture.scenes.run_scenes import for_a_figure
from densiscope.picture.scenes.scene import marks_roles, without_roles
from densiscope.storage.exporting import (
    check_target,
    export_formats,
    position_of,
    save_anomalies,
    save_clusters,
    save_export,
)
from densiscope.storage.shaped_exports import save_summarised, source_rows_export

Save = Callable[[Path], list[str] | None]  # It may return notes for the user.
_CATCHING_UP = ("cluster", "layout", "select", "scene")


class Exports(QObject):
    """The export commands. Most ask for a file name, then write the file in the background."""

    def __init__(
        self, session: Session, window: QMainWindow, documents: Documents, area: PlotArea
    ) -> None:
        super().__init__(window)
        self._session, self._window, self._documents = session, window, documents
        self._player, self._area, self._plot = session.player, area, area.plot
        self._page: Page | None = None  # What the user last chose.
        self.waiting = 0  # Exports that have been asked for, and have not started.

    def rows(self, *, selected: bool = False) -> None:
        registry = self._session.plugins.registry

        def prepare() -> Save:
            findings, names = self._findings, self._shown.names
            only = self._session.selection.rows if selected else None

            def write(path: Path) -> list[str]:
                if selected and only is None:  # A new result clears a highlighted cluster.
                    raise InputError("Nothing was exported, because no rows are selected now.")
                return save_export(source_rows_export(findings, names, only), path, registry)

            return write

        settings = self._shown.run.settings
        metric = registry.metrics.get(settings.metric)
        has_position = self._session.document.source.position or position_under(
            self._session.document.table, settings.columns, metric
        )
        names = ("selected rows", "selected") if selected else ("rows", "clustered")
        self._export(*names, export_formats(registry, with_positions=bool(has_position)), prepare)

    def clusters(self) -> None:
        registry, has_position = self._session.plugins.registry, bool(position_of(self._findings))
        formats = export_formats(registry, with_positions=False, with_shapes=has_position)
        self._export_findings("the cluster table", "clusters", formats, save_clusters)

    def summarised(self) -> None:
        registry, has_position = self._session.plugins.registry, bool(position_of(self._findings))
        formats = export_formats(registry, with_positions=has_position)
        self._export_findings("the summarised table", "summarised", formats, save_summarised)

    def anomalies(self) -> None:
        registry, has_position = self._session.plugins.registry, bool(position_of(self._findings))
        formats = export_formats(registry, with_positions=has_position)
        self._export_findings("the anomalies", "anomalies", formats, save_anomalies)

    def report(self) -> None:
        from densiscope.report.saving import report_formats, report_title, save_report

        def prepare() -> Save:
            session, record = self._session, self._shown
            edited = ", edited by sketching" if EDITED in session.document.table.notes else ""
            return partial(
                save_report,
                self._findings,
                names=record.names,
                title=report_title(self._findings, f"{session.document.name}{edited}"),
                record=record,
                view=session.view.to_store(()),
            )

        self._export("a report", "report", report_formats(self._session.plugins.registry), prepare)

    def copy_clusters(self) -> None:
        findings, names = self._findings, self._shown.names
        as_text = self._session.describer.as_text

        def done(text: str) -> None:
            QApplication.clipboard().setText(text)
            self._window.statusBar().showMessage("Copied", 3000)

        self._session.jobs.start(
            "copy", lambda: as_text(findings.clusters(names, totals=True)), done
        )

    def _export_findings(
        self,
        what: str,
        suffix: str,
        formats: Mapping[str, str],
        save: Callable[[Findings, Path, Names], list[str]],
    ) -> None:
        def prepare() -> Save:
            findings, names = self._findings, self._shown.names
            return lambda path: save(findings, path, names)

        self._export(what, suffix, formats, prepare)

    @property
    def _findings(self) -> Findings:
        assert self._session.describer.findings
        return self._session.describer.findings

    def save_plot(self, page: Page) -> None:
        def prepare() -> Save:
            return partial(figure.save_figures, shown_figures(self._session, self._area, page))

        self._export("the plot", "plot", figure.FORMATS, prepare)

    def plot(self) -> None:
        """Export the plot with a title, a size and a resolution that the user gives."""
        scenes, picture = self._area.shown_scenes, self._plot.picture
        dialog = FigureDialog(
            self._window,
            self._page or Page(width=Page.width * max(1, len(scenes))),
            picture.outside if picture else 0,
            has_roles=not self._player.moment and any(map(marks_roles, scenes)),
        )

        def accepted() -> None:
            self._page = dialog.page
            self.save_plot(self._page)

        dialog.accepted.connect(accepted)
        dialog.open()

    @property
    def _shown(self) -> RunRecord:
        assert self._session.runs.shown
        return self._session.runs.shown

    def animation(self) -> None:
        if not (make := self._player.moment_maker()):
            return
        self._player.pause()
        dialog = AnimationDialog(self._window, self._player.length, self._player.position)
        canvas = replace(self._plot.canvas, dark=False)
        if self._player.beside:  # Each half needs the width for its sentence.
            canvas = replace(canvas, width=canvas.width * 3 // 2, height=canvas.height * 3 // 2)

        def accepted() -> None:
            positions, frame_ms = dialog.positions, 1000 // dialog.rate.value()
            scenes = (make(position).captioned() for position in positions)
            self._export(
                "the steps",
                "steps",
                {".gif": "Animated GIF"},
                lambda: partial(figure.save_animation, scenes, len(positions), canvas, frame_ms),
            )

        dialog.accepted.connect(accepted)
        dialog.open()

    def copy_as(self, snippet: Callable[[Path, Mapping[str, object], Settings], str]) -> None:
        session = self._session
        if not (stored := self._documents.stored_data):
            what = "This data" if session.document.row_ids is None else "The sketch as it stands"
            session.notices.report(
                f"{what} has not been saved to a file. Save it as a project first, so that the "
                "copied code has a file to read."
            )
        elif session.runs.shown:
            path, options = stored[0], dict[str, object](stored[1])
            if kinds := chosen_kinds(session.document.source):
                options[KINDS] = kinds
            QApplication.clipboard().setText(
                snippet(path, options, session.runs.shown.run.settings)
            )
            self._window.statusBar().showMessage("Copied", 3000)

    def _export(
        self, what: str, suffix: str, formats: Mapping[str, str], prepare: Callable[[], Save]
    ) -> None:
        """Ask for a file name, wait for any clustering and drawing jobs, then write the file.

        `prepare` is called after the wait, and returns the function that writes.
        """
        session = self._session
        source, table = session.document.origin.path, session.document.source
        stem = self._documents.output_folder / f"{paths.stem_of(session.document.name)}-{suffix}"
        path = paths.ask_to_save(self._window, f"Export {what}", stem, formats)
        if not path:
            return

        def start() -> None:
            self.waiting -= 1
            if session.document.source is not table:
                session.notices.report(
                    "Nothing was exported, because another file was opened meanwhile."
                )
                return
            write = prepare()

            def work() -> list[str] | None:
                check_target(path, formats, source)
                return write(path)

            def done(notes: list[str] | None) -> None:
                self._documents.report_written(f"Exported {path}", path)
                if notes:
                    session.notices.show(Notice(" ".join([f"Exported {path.name}.", *notes])))

            session.jobs.start(f"{WRITING}{path}", work, done)

        self.waiting += 1
        session.jobs.after(_CATCHING_UP, start)


def shown_figures(session: Session, area: PlotArea, page: Page) -> list[Figure]:
    """Return a figure for each visible plot. Together they fill the page."""
    scenes, shown, moment = area.shown_scenes, session.runs.shown, session.player.moment
    canvas = area.plot.canvas
    if not page.marks_roles:
        scenes = [without_roles(scene) for scene in scenes]
    if moment:
        scenes = [area.with_streets(scene) for scene in moment.captioned()]
    elif shown and len(scenes) == 1:
        scenes = [for_a_figure(scenes[0], session.document.table, shown, session.view.chosen)]
    # Fit the data to the page afresh, without the margin that the window's shape added.
    if fitted := area.plot.keep_fitted:
        canvas = replace(canvas, bounds=(fitted[0], fitted[1], fitted[2], fitted[3]))
    figures = []
    for scene in scenes:
        titled = replace(scene, title="\n".join(filter(None, [page.title, scene.title])))
        size = page.width // len(scenes), page.height
        figure = sized_figure(titled, *size, canvas, area.equal_aspect)
        figures.append(
            Figure(titled, replace(figure.canvas, pixel_ratio=page.dpi / PIXELS_AN_INCH))
        )
    return figures
