"""Giving the work back: rows, the cluster table, pictures, and code that repeats a result."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication, QMainWindow

from densiscope.api import InputError, Value
from densiscope.data import export
from densiscope.files import map_positions, refuse_to_overwrite
from densiscope.gui.dialogs import paths
from densiscope.gui.dialogs.animation import AnimationDialog
from densiscope.gui.documents import Documents
from densiscope.gui.player import Player
from densiscope.gui.plot import figure
from densiscope.gui.plot.scene import with_cluster_legend
from densiscope.gui.plot.view import PlotView
from densiscope.gui.session import Session
from densiscope.settings import Settings


class Exports(QObject):
    def __init__(
        self,
        session: Session,
        window: QMainWindow,
        documents: Documents,
        player: Player,
        plot: PlotView,
    ) -> None:
        super().__init__(window)
        self._session, self._window, self._documents = session, window, documents
        self._player, self._plot = player, plot

    def rows(self, *, selected: bool = False) -> None:
        session, shown = self._session, self._session.shown
        if not shown:
            return
        table, run, only = session.table, shown.run, session.selection if selected else None
        metrics = session.registry.metrics
        metric = metrics[run.settings.metric if run.settings.metric in metrics else "euclidean"]

        def write(path: Path) -> None:
            frame, places = (
                export.with_result(table, run.result),
                map_positions(table, run.settings.columns, metric),
            )
            if only is not None:
                frame, places = frame.filter(only), None if places is None else places.filter(only)
            export.write_frame(frame, path, places, table)

        self._export(
            "selected rows" if selected else "rows",
            "selected" if selected else "clustered",
            export.FORMATS,
            write,
        )

    def clusters(self) -> None:
        if shown := self._session.shown:
            formats = {kind: name for kind, name in export.FORMATS.items() if kind != ".geojson"}
            self._export(
                "the cluster table",
                "clusters",
                formats,
                lambda path: export.write_frame(shown.clusters, path),
            )

    def plot(self) -> None:
        scene, shown, frame = self._plot.shown, self._session.shown, self._player.frame
        if not scene:
            return
        if frame:
            scene = frame.scene
        elif shown and self._session.view.colour_by not in shown.run.result.extras:
            scene = with_cluster_legend(scene, shown.clusters["size"].to_numpy(), shown.colours)
        canvas = replace(self._plot.canvas, pixel_ratio=2, dark=False)
        self._export("the plot", "plot", figure.FORMATS, figure.Figure(scene, canvas).save)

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
                lambda path: figure.save_animation(scenes, len(positions), canvas, frame_ms, path),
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
        self, what: str, suffix: str, formats: Mapping[str, str], write: Callable[[Path], None]
    ) -> None:
        session, source = self._session, self._session.origin.path
        stem = self._documents.folder / f"{Path(session.name).stem}-{suffix}"
        path = paths.ask_to_save(self._window, f"Export {what}", stem, formats)
        if not path:
            return

        def work() -> None:
            refuse_to_overwrite(source, path)
            if path.suffix.lower() not in formats:
                raise InputError(
                    f"Cannot write {path.name}: end its name with {', '.join(formats)}."
                )
            write(path)

        # A channel for each file, so that one export does not cancel another.
        session.jobs.start(
            f"export {path}",
            work,
            lambda _: self._window.statusBar().showMessage(f"Exported {path}", 5000),
        )
