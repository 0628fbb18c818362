"""The dialog that shows the results of clustering many files."""

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from densiscope.batch.file_comparison import comparable_columns, comparison_chart
from densiscope.batch.many_files import Batch, Summary
from densiscope.gui.state.session import Session
from densiscope.gui.widgets.basics import STRETCH, button, label, row
from densiscope.gui.widgets.combo_box import combo, set_items
from densiscope.gui.widgets.dialog import Dialog
from densiscope.gui.widgets.frame_view import FrameView
from densiscope.gui.widgets.plot.bar_chart import BarChartView
from densiscope.host.phrases import counted


class BatchDialog(Dialog):
    def __init__(
        self, session: Session, parent: QWidget, batch: Batch, summary: Summary, note: str
    ) -> None:
        super().__init__(parent, "Many files")
        assert batch.folder and batch.clusters and summary.path
        count, failures, folder = len(summary.frame), summary.failures, batch.folder
        heading = f"Clustered {count - failures:,} of {counted(count, 'file')}."
        if failures:
            heading += f" {failures:,} failed."
        self.heading = label(heading, bold=True)
        clusters = f" All their clusters are in {batch.clusters.name}." if failures < count else ""
        place = f"This table is {summary.path.name}, in {folder}.{clusters} {note}"
        self.table = FrameView(session.jobs, "Files", session.describer.as_text)
        frame = summary.frame.drop("output", strict=False)
        errors = frame["error"].map_elements(session.reword, frame["error"].dtype)
        frame = frame.with_columns(errors)
        self.table.show_frame(frame.sort(errors.is_null(), maintain_order=True))
        show = button("Open folder", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(folder)))
        self._summary, self.chart = summary, BarChartView("Chart of the files")
        self.measure = combo("Measure", self._chart)
        self._columns = comparable_columns(summary)
        offered = [
            (f"{name} of {'each cluster' if by_cluster else 'the whole file'}", at)
            for at, (name, by_cluster) in enumerate(self._columns)
        ]
        set_items(self.measure, offered, 0)
        self._chart(0)
        chooser = row(label("Compare by"), self.measure, STRETCH)
        parts = self.heading, self.table, chooser, self.chart, label(place, wrap=True)
        self.lay_out(*parts, actions=[show], growing=[self.table, self.chart])
        self.resize(820, 620)

    def _chart(self, at: int) -> None:
        name, is_by_cluster = self._columns[at]
        self.chart.show_chart(comparison_chart(self._summary, name, is_by_cluster=is_by_cluster))
