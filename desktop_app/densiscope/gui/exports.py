"""Giving the work back: rows, the cluster table, pictures, and code that repeats a result."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication, QMainWindow

from densiscope.api import InputError, Value
from densiscope.data import export
from densiscope.data.project import Record
from densiscope.files import check_target, map_positions
from densiscope.gui.dialogs import paths
from densiscope.gui.dialogs.animation import AnimationDialog
from densiscope.gui.documents import Documents
from densiscope.gui.jobs import WRITING
from densiscope.gui.player import Player
from densiscope.gui.plot import figure
from densiscope.gui.plot.area import PlotArea
from densiscope.gui.plot.scene import with_cluster_legend
from densiscope.gui.session import Session
from densiscope.settings import Settings

Writer = Callable[[Path], None]
CATCHING_UP = ("cluster", "layout", "select", "scene")


class Exports(QObject):
    def __init__(
        self,
        session: Session,
        window: QMainWindow,
        documents: Documents,
        player: Player,
        area: PlotArea,
    ) -> None:
        super().__init__(window)
        self._session, self._window, self._documents = session, window, documents
        self._player, self._area, self._plot = player, area, area.plot
        self.waiting = 0  # Exports that have been asked for, and have not started.

    def rows(self, *, selected: bool = False) -> None:
        def writer() -> Writer:
            session, metrics = self._session, self._session.registry.metrics
            table, run, only = (
                session.table,
                self._shown.run,
                session.selection if selected else None,
            )
            metric = metrics.get(run.settings.metric) or metrics["euclidean"]

            def write(path: Path) -> None:
                if selected and only is None:  # A new result clears a highlighted cluster.
                    raise InputError("Nothing was exported, because no rows are selected now.")
                frame = export.with_result(table, run.result)
                places = map_positions(table, run.settings.columns, metric)
                if only is not None:
                    frame, places = (
                        frame.filter(only),
                        None if places is None else places.filter(only),
                    )
                export.write_frame(frame, path, places, table)

            return write

        names = ("selected rows", "selected") if selected else ("rows", "clustered")
        self._export(*names, export.FORMATS, writer)

    def clusters(self) -> None:
        formats = {kind: name for kind, name in export.FORMATS.items() if kind != ".geojson"}
        self._export(
            "the cluster table",
            "clusters",
            formats,
            lambda: partial(export.write_frame, self._shown.clusters),
        )

    def plot(self) -> None:
        def writer() -> Writer:
            shown, frame = self._session.shown, self._player.frame
            scene = frame.scene if frame else self._plot.shown
            assert scene
            canvas = replace(self._plot.canvas, pixel_ratio=2, dark=False)
            if len(scenes := self._area.shown_scenes) > 1:
                larger = replace(canvas, width=2 * canvas.width, height=2 * canvas.height)
                return partial(
                    figure.save_figures, [figure.Figure(each, larger) for each in scenes]
                )
            if shown and not frame and self._session.view.colour_by not in shown.run.result.extras:
                scene = with_cluster_legend(scene, shown.clusters["size"].to_numpy(), shown.colours)
            return partial(figure.save_figures, [figure.Figure(scene, canvas)])

        self._export("the plot", "plot", figure.FORMATS, writer)

    @property
    def _shown(self) -> Record:
        assert self._session.shown
        return self._session.shown

    def animation(self) -> None:
        trace, make = self._player.trace, self._player.frame_maker()
        if not (trace and make):
            return
        self._player.pause()
        dialog = AnimationDialog(self._window, len(trace), self._player.position)
        canvas = replace(self._plot.canvas, dark=False)

        def accepted() -> None:
            positions, frame_ms = dialog.positions, 1000 // dialog.rate.value()
            scenes = (make(position).scene for position in positions)
            self._export(
                "the steps",
                "steps",
                {".gif": "Animated GIF"},
                lambda: partial(figure.save_animation, scenes, len(positions), canvas, frame_ms),
            )

        dialog.accepted.connect(accepted)
        dialog.open()

    def copy_as(self, snippet: Callable[[Path, Mapping[str, Value], Settings], str]) -> None:
        session = self._session
        path = session.origin.path or self._documents.project_path
        if not path:
            session.report(
                "This data is in no file. Save it as a project, and the code will read that."
            )
        elif session.shown:
            options = session.origin.options if session.origin.path else {}
            QApplication.clipboard().setText(snippet(path, options, session.shown.run.settings))
            self._window.statusBar().showMessage("Copied", 3000)

    def _export(
        self, what: str, suffix: str, formats: Mapping[str, str], writer: Callable[[], Writer]
    ) -> None:
        """`writer` is called once the window has caught up with its settings."""
        session, source, table = self._session, self._session.origin.path, self._session.table
        stem = self._documents.output_folder / f"{Path(session.name).stem}-{suffix}"
        path = paths.ask_to_save(self._window, f"Export {what}", stem, formats)
        if not path:
            return

        def start() -> None:
            self.waiting -= 1
            if session.table is not table:
                session.report("Nothing was exported, because another file was opened meanwhile.")
                return
            write = writer()

            def work() -> None:
                check_target(path, formats, source)
                write(path)

            done = partial(self._documents.report_written, f"Exported {path}", path)
            session.jobs.start(f"{WRITING}{path}", work, lambda _: done())

        self.waiting += 1
        session.jobs.after(CATCHING_UP, start)
