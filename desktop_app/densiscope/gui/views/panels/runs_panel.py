"""The Runs panel. A click restores a run, and a Ctrl-click compares another run with it."""

from PySide6.QtCore import QItemSelectionModel, QSignalBlocker, Qt
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem, QWidget

from densiscope.describe.run_descriptions import describe_settings
from densiscope.describe.run_record import RunRecord
from densiscope.engine.table_pipeline import Pipeline
from densiscope.gui.state.session import Session
from densiscope.gui.widgets import theme
from densiscope.gui.widgets.basics import STRETCH, column, label, row, tooltip
from densiscope.gui.widgets.combo_box import combo, set_items
from densiscope.host.phrases import listed, share

_TITLES = ["Run", "Settings", "Clusters", "Noise", "Seconds"]
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


def _abbreviated(name: str) -> str:
    """Return the initials of a name of several words, such as ARI, or a single word unchanged."""
    return "".join(word[0] for word in name.split()).upper() if " " in name else name


def _cells(record: RunRecord, score_names: list[str], pipeline: Pipeline) -> list[str]:
    run, scores = record.run, {name: value for name, value, _ in record.scores}
    noise = share(record.noise_count, run.used_count)
    return [
        str(record.number),
        describe_settings(
            run.settings, pipeline.registry, pipeline.units(run.settings), in_full=True
        ),
        f"{len(record.colours):,}",
        noise,
        f"{run.seconds:.2f}" if run.seconds >= 0.01 else "<0.01",
        *("" if scores.get(name) is None else f"{scores[name]:.3f}" for name in score_names),
        listed(run.settings.columns, 3),
    ]


class RunsPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._listed: list[RunRecord] = []
        self.list = QTreeWidget()
        self.list.setRootIsDecorated(False)
        self.list.setAccessibleName("Runs")
        self.list.setStyleSheet(theme.TREE)
        self.list.header().setStyleSheet(theme.HEADER)
        self.list.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.list.itemSelectionChanged.connect(self._choose)
        self.compare = combo("Compare with", session.runner.compare_algorithms)
        self.compare.setPlaceholderText("Compare with")
        advice = label(
            "Click a run to restore it. Ctrl-click one or two other runs to compare them.",
            muted=True,
        )
        self.tools = row(advice, STRETCH, self.compare)
        self.setLayout(column(self.tools, self.list))
        self.setFocusProxy(self.list)
        for signal in (
            session.runs.list_changed,
            session.runs.shown_changed,
            session.scorer.scored,
        ):
            signal.connect(self._refresh)

    def showEvent(self, event: object) -> None:
        self._refresh()

    def _refresh(self) -> None:
        session = self._session
        self._listed = session.runs.records[::-1] if self.isVisible() else []
        names = list(dict.fromkeys(name for r in self._listed for name, _, _ in r.scores))
        set_items(self.compare, session.runner.other_algorithms(), None)
        self.compare.setEnabled(bool(self.compare.count()))
        with QSignalBlocker(self.list):
            titles = [*_TITLES, *(_abbreviated(name) for name in names), "Columns"]
            self.list.setColumnCount(len(titles))
            self.list.setHeaderLabels(titles)
            sides = [_LEFT if title in ("Settings", "Columns") else _RIGHT for title in titles]
            for at, side in enumerate(sides):
                self.list.headerItem().setTextAlignment(at, side)
            for at, name in enumerate(names, len(_TITLES)):
                self.list.headerItem().setToolTip(at, tooltip(name))
            # The items are reused, because this may run while Qt is handling a click on one.
            while self.list.topLevelItemCount() > len(self._listed):
                self.list.takeTopLevelItem(0)
            for place, record in enumerate(self._listed):
                assert session.document.pipeline
                item = self.list.topLevelItem(place) or QTreeWidgetItem(self.list)
                for at, text in enumerate(_cells(record, names, session.document.pipeline)):
                    item.setText(at, text)
                    item.setTextAlignment(at, sides[at])
                item.setSelected(record is session.runs.shown or record in session.runs.compared)
                if record is session.runs.shown and not session.runs.compared:
                    self.list.setCurrentItem(item, 0, QItemSelectionModel.SelectionFlag.NoUpdate)
        for at in range(self.list.columnCount()):
            self.list.resizeColumnToContents(at)
            self.list.setColumnWidth(at, self.list.columnWidth(at) + 12)
        self.list.resizeColumnToContents(self.list.columnCount() - 1)

    def _choose(self) -> None:
        session = self._session
        chosen = [self._listed[self.list.indexOfTopLevelItem(i)] for i in self.list.selectedItems()]
        if chosen and session.runs.shown not in chosen:
            session.runner.restore(chosen[0])
        session.runs.compare(chosen)
