"""The window, timed as a user meets it: python -m benchmarks.window [--plots] [ROWS ...]

It needs a display. For each action it gives the time until the work is done and drawn, and the
longest stretch during which the window could not answer. --plots times only the plot's views.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl
from PySide6.QtCore import QEventLoop, Qt, QTimer

from benchmarks import workloads
from benchmarks.timing import print_header, print_row
from densiscope.api import Table
from densiscope.describe.outlines import outlines_in_plane
from densiscope.engine.settings import Settings
from densiscope.gui.shell.app import make_application, make_window
from densiscope.gui.views.dialogs import paths
from densiscope.gui.widgets.plot.skyline_view import SkylineView
from densiscope.host.registry import Registry
from densiscope.picture.render.figure import Page
from densiscope.picture.scenes.picking import nearest_row
from densiscope.storage.sample_data import Sample


def write_sample(path: Path, rows: int) -> float:
    """Five columns, as an analyst's file might have. Returns an eps that suits it."""
    work = workloads.make("blobs2d", seed=5, scale=max(rows, 10_000) / 1e6)
    x, y = work.points[:rows].round(5).T
    number = np.arange(rows)
    frame = pl.DataFrame({"id": number, "x": x, "y": y, "day": number % 365})
    frame.with_columns(kind=pl.format("type {}", pl.col("id") % 7)).write_csv(path)
    return work.eps * (3 if rows < 10_000 else 1)


class Session:
    def __init__(self, folder: Path) -> None:
        self.window, self.folder = make_window(Registry()), folder
        self.session = self.window.session
        self.window.resize(1280, 800)
        self.window.show()

    def spin(self, until: Callable[[], object]) -> tuple[float, float]:
        """Run the event loop. Returns the seconds taken, and the longest gap between 2 ms ticks."""
        loop, ticker, ticks = QEventLoop(), QTimer(interval=2), [time.perf_counter()]
        ticker.setTimerType(Qt.TimerType.PreciseTimer)

        def tick() -> None:
            ticks.append(time.perf_counter())
            if until():
                loop.quit()

        ticker.timeout.connect(tick)
        ticker.start()
        loop.exec()
        return ticks[-1] - ticks[0], float(np.diff(ticks).max())

    def is_done(self) -> bool:
        """Whether every thread has ended, but for one that makes the copy for recovery."""
        jobs = self.session.jobs
        return len(jobs._threads) <= jobs.is_running("recovery")

    def wait(self, seconds: float) -> tuple[float, float]:
        end = time.perf_counter() + seconds
        return self.spin(lambda: time.perf_counter() > end)

    def time(
        self, name: str, action: Callable[[], object], until: Callable[[], object] | None = None
    ) -> None:
        self.wait(0.5)
        self.spin(lambda: self.session.jobs.idle)
        QTimer.singleShot(0, action)

        seconds, stall = self.spin(until or self.is_done)
        notice = self.session.notices.current
        assert not (notice and notice.is_error), notice
        print_row(name, f"{seconds * 1000:,.0f}", f"{stall * 1000:.0f}")

    def frames(self, name: str, move: Callable[[int], object], count: int = 30) -> None:
        """The median time from a change until the picture is fresh."""
        self.spin(lambda: self.session.jobs.idle)
        plot, times, stalls = self.window.workspace.area.plot, [], []
        for number in range(count):
            before = plot.picture
            QTimer.singleShot(0, lambda number=number: move(number))
            seconds, stall = self.spin(lambda before=before: plot.picture is not before)
            times.append(seconds)
            stalls.append(stall)
        print_row(f"{name}, median", f"{np.median(times) * 1000:.0f}", f"{max(stalls) * 1000:.0f}")

    def saving(self, name: str, action: Callable[[], object]) -> Callable[[], None]:
        def act() -> None:
            with mock.patch.object(paths, "ask_to_save", return_value=self.folder / name):
                action()

        return act

    def playback(self) -> None:
        player, plot, pictures = self.window.session.player, self.window.workspace.area.plot, []

        def watch() -> bool:
            if not pictures or pictures[-1] is not plot.picture:
                pictures.append(plot.picture)
            return not player.playing

        player.jump(0)
        player.set_speed(player.top_speed)
        player.toggle()
        seconds, stall = self.spin(watch)
        print_row(
            "Playback frame, mean", f"{seconds / len(pictures) * 1000:.0f}", f"{stall * 1000:.0f}"
        )

    def cancelling(self) -> None:
        self.wait(0.5)
        self.spin(self.is_done)  # The last result is described meanwhile, which Cancel lets go on.
        waits = []
        for delay in np.linspace(0.01, 0.3, 12):
            self.session.history.set_parameters({"eps": 0.2 + delay})
            self.wait(delay)
            self.window.session.runner.cancel()
            waits.append(self.spin(self.is_done)[0])
        print_row(
            "Cancel Gauss-DBSCAN, until its thread ends, worst", f"{max(waits) * 1000:.0f}", ""
        )

    def charting(self, name: str, view: SkylineView) -> None:
        """The median time for the chart to be drawn afresh."""
        times = []
        for number in range(20):
            view.box.scaleBy(x=0.7 if number < 10 else 1 / 0.7)
            began = time.perf_counter()
            view.viewport().repaint()
            times.append(time.perf_counter() - began)
        print_row(f"{name}, median", f"{np.median(times) * 1000:.0f}", f"{max(times) * 1000:.0f}")

    def hierarchies(self) -> None:
        session, workspace, time_ = self.session, self.window.workspace, self.time
        history, tree = session.history, workspace.panels["tree"]
        history.replace_current(replace(history.settings, parameters={}))
        time_("HDBSCAN, with suggested settings", lambda: history.set_algorithm("hdbscan"))
        time_(
            "Change the smallest cluster", lambda: history.set_parameters({"min_cluster_size": 20})
        )
        time_("Show the cluster tree", lambda: workspace.show_drawer("tree"))
        self.charting("Zoom the tree", tree.view)
        chart = session.structure.tree
        spots = [tuple(chart.outline(branch)[:4].mean(axis=0)) for branch in (1, 2)]
        self.frames("Point at a branch", lambda n: tree.view.hovered_at.emit(spots[n % 2]), 10)
        time_("Keep a branch", lambda: session.structure.toggle(1))
        history.replace_current(replace(history.settings, parameters={}))
        time_(
            "OPTICS and its plot, with suggested settings", lambda: history.set_algorithm("optics")
        )
        self.charting("Zoom the reachability plot", workspace.panels["reachability"].view)

    def plots(self, rows: int) -> None:
        """A cloud in three dimensions, and the same blobs as places and times."""
        window, session, time_ = self.window, self.session, self.time
        area, random = window.workspace.area, np.random.default_rng(0)
        blob = random.integers(120, size=rows)
        x, y, z = random.normal(random.uniform(0, 100, (120, 3))[blob], 1.5).T
        times = np.datetime64("2025-01-01", "ms") + (random.normal(3 * blob, 9) * 24).astype(
            "m8[h]"
        )
        print_header([f"{rows:,} rows", "ms", "Longest stall, ms"])
        began = time.perf_counter()
        outlines_in_plane(x, y, blob)
        print_row("Outlines of 120 clusters", f"{(time.perf_counter() - began) * 1000:,.0f}", "")

        def open_(name: str, columns: dict, eps: float, metric: str) -> None:
            settings = Settings(metric=metric, parameters={"eps": eps, "min_samples": 10})
            sample = Sample(name, "", lambda: Table.from_frame(pl.DataFrame(columns)), settings)
            session.document.set_modified(False)
            time_(f"Cluster and show {name}", lambda: window.documents.open_sample(sample))

        open_("a cloud", {"x": x, "y": y, "z": z}, 70 / rows ** (1 / 3), "euclidean")
        self.frames("Turn", lambda n: area.plot.box.turned.emit(5, 0, n == 29))
        places = {"time": times, "lat": 45 + y / 20, "lon": x / 14}
        open_("a map", places, 2e6 / rows**0.5, "haversine")
        self.frames("Pan the map", lambda n: area.plot.box.translateBy(x=9000))
        self.frames("Zoom the map", lambda n: area.zoom(0.8 if n < 15 else 1.25))
        time_("Show one period", lambda: session.timeline.step(1))
        self.frames("Move the period", lambda n: session.timeline.step(1), 8)
        session.timeline.set_length(0)
        time_("Colour by a column", lambda: session.view.choose(colour_by="column:lat"))

    def measure(self, rows: int) -> None:
        window, session, time_ = self.window, self.session, self.time
        eps = write_sample(self.folder / "data.csv", rows)
        print_header([f"{rows:,} rows", "ms", "Longest stall, ms"])
        session.document.set_modified(False)
        window.workspace.show_drawer("")
        time_(
            "Open a CSV, with suggested settings",
            lambda: window.documents.open(self.folder / "data.csv"),
        )
        time_("Change eps", lambda: session.history.set_parameters({"eps": eps, "min_samples": 10}))
        box, layout = window.workspace.area.plot.box, session.view.layout
        self.frames("Pan", lambda n: box.translateBy(x=(-1) ** n * 0.5))
        self.frames("Zoom", lambda n: window.workspace.area.zoom(0.8 if n < 15 else 1.25))
        scene, probe = window.workspace.area.plot.shown, np.append(layout.position([0]), (1, 1))
        time_("Hover", lambda: session.jobs.start("hover", lambda: nearest_row(scene, probe), id))
        time_("Explain a point", lambda: window.session.inspector.pick(0))
        window.commands["edit.clear_selection"].trigger()
        turn = np.linspace(0, 6.2, 60)
        ring = np.c_[np.cos(turn), np.sin(turn)] * (layout.bounds[1] - layout.bounds[0]) / 4
        time_("Lasso", lambda: box.drawn.emit(ring + np.mean(np.reshape(layout.bounds, (2, 2)), 1)))
        time_("Highlight a cluster", lambda: window.workspace.clusters.table.selectRow(0))
        window.commands["edit.clear_selection"].trigger()
        session.runs.shown.scores = []
        time_("Scores", window.session.scorer.score_next)
        time_("Show the rows", lambda: window.workspace.show_drawer("rows"))
        header = window.workspace.panels["rows"].table.horizontalHeader()
        time_("Sort the rows", lambda: header.setSortIndicator(4, Qt.SortOrder.AscendingOrder))
        time_(
            "Landscape",
            lambda: window.workspace.show_drawer("eps"),
            lambda: window.session.eps_charts.landscape,
        )
        self.frames("Drag eps", lambda n: window.session.eps_charts.preview(eps * (1 + n / 50)))
        session.runs.show_preview(None)
        if rows <= 1_000_000:
            time_("Build the trace", lambda: window.workspace.show_drawer("steps"))
            places = (
                np.random.default_rng(0)
                .integers(len(window.session.player.trace), size=30)
                .tolist()
            )
            self.frames("Seek", lambda n: window.session.player.jump(places[n]))
            self.playback()
        window.workspace.show_drawer("")
        time_("Export CSV", self.saving("out.csv", window.exports.rows))
        time_("Export PNG", self.saving("out.png", lambda: window.exports.save_plot(Page())))
        time_("Save the project", self.saving("out.densiscope", window.documents.save))
        time_("Open the project", lambda: window.documents.open(self.folder / "out.densiscope"))
        time_("Java-faithful DBSCAN", lambda: session.history.set_algorithm("java-dbscan"))
        time_("Gauss-DBSCAN", lambda: session.history.set_algorithm("gauss-dbscan"))
        self.cancelling()
        self.hierarchies()


if __name__ == "__main__":
    application = make_application()
    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch.dict("os.environ", DENSISCOPE_HOME=scratch),
    ):
        timed = Session(Path(scratch))
        sizes = [int(each) for each in sys.argv[1:] if each != "--plots"]
        for size in sizes or (1000, 100_000, 1_000_000):
            if "--plots" not in sys.argv:
                timed.measure(size)
            timed.plots(size)
        timed.window.close_without_asking()
