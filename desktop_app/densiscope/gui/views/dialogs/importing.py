"""The import preview: how a file was read, with each of the reader's options open to change."""

from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QGridLayout, QWidget

from densiscope.api import Table, Value, readable
from densiscope.gui.jobs import Jobs
from densiscope.gui.widgets.basics import Dialog, column, label, tooltip
from densiscope.gui.widgets.table import FrameView
from densiscope.host.phrases import counted, listed
from densiscope.host.registry import Registry
from densiscope.storage.opening import open_table, options_for

_PREVIEWED_ROWS = 200


class ImportDialog(Dialog):
    """Previews a file, and lets the user change the reader's options.

    Once accepted, `table` is the table shown, and `options` are those that read it the same way.
    """

    def __init__(
        self, jobs: Jobs, registry: Registry, parent: QWidget, path: Path, table: Table | None
    ) -> None:
        super().__init__(parent, f"Import {path.name}", "Open")
        self._jobs, self._registry, self._path = jobs, registry, path
        self.table: Table | None = None
        self._given: dict[str, Value] = {}
        self.boxes: dict[str, QComboBox] = {}
        grid = QGridLayout()
        for place, parameter in enumerate(options_for(path, registry).values()):
            box = self.boxes[parameter.name] = QComboBox(editable=True)
            box.setToolTip(tooltip(parameter.help))
            box.setAccessibleName(parameter.title)
            box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
            box.setCompleter(None)  # type: ignore[arg-type]
            box.addItems(parameter.choices)
            box.editTextChanged.connect(lambda text, name=parameter.name: self._change(name, text))
            grid.addWidget(label(parameter.title), place // 4 * 2, place % 4)
            grid.addWidget(box, place // 4 * 2 + 1, place % 4)
        self.doubts, self.summary = label(wrap=True, bold=True), label(wrap=True, muted=True)
        self.preview = FrameView(jobs, "Preview")
        self.setLayout(
            layout := column(self.doubts, grid, self.preview, self.summary, self.buttons, margin=10)
        )
        layout.setStretch(2, 1)
        self.resize(760, 500)
        self.finished.connect(lambda _: jobs.cancel("import"))
        if table:
            self._show(table)
        else:
            self._read()

    @property
    def options(self) -> dict[str, Value]:
        settled = dict(self.table.options) if self.table else {}
        return {name: value for name, value in (self._given | settled).items() if value is not None}

    def _change(self, name: str, text: str) -> None:
        self._given[name] = text or None
        self._read()

    def _read(self) -> None:
        path, registry, given = self._path, self._registry, dict(self._given)
        self.confirm.setEnabled(False)
        self.summary.setText("Reading…")
        self._jobs.start(
            "import", lambda: open_table(path, registry, given), self._show, failed=self._fail
        )

    def _fail(self, message: str) -> None:
        self.table = None
        self.doubts.setText(message)
        self.doubts.show()
        self.summary.clear()
        self.preview.show_frame(None)

    def _show(self, table: Table) -> None:
        self.table = table
        for name, box in self.boxes.items():
            value = self._given[name] if name in self._given else table.options.get(name)
            with QSignalBlocker(box):
                if not box.count():
                    box.addItems(table.choices.get(name, ()))
                if box.currentText() != (text := "" if value is None else str(value)):
                    box.setEditText(text)
        self.doubts.setText("\n".join(table.doubts))
        self.doubts.setVisible(bool(table.doubts))
        self.preview.show_frame(
            table.cells.head(_PREVIEWED_ROWS), table.numbers.head(_PREVIEWED_ROWS)
        )
        numeric = listed(table.numbers.columns, 8) or "none"
        first = [column for column in table.numbers[:1].get_columns()[:4] if column[0] is not None]
        example = (
            f" Their first row reads as {'; '.join(f'{readable(c[0], 12)}' for c in first)}."
            * bool(first)
        )
        size = f"{counted(len(table), 'row')}. Numeric columns: {numeric}.{example}"
        self.summary.setText("\n".join([size, *table.notes[:5]]))
        self.confirm.setEnabled(True)
