"""The import preview, which shows how a file was read and lets the user change the options."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QGridLayout, QWidget

from densiscope.api import Table, Value, readable
from densiscope.columns.settling import CONDENSED, TABLE_OPTIONS, idle_options
from densiscope.gui.jobs import Jobs
from densiscope.gui.state.control_names import WHERE_FILE_OPTIONS_ARE
from densiscope.gui.widgets.basics import column, label, show_text, tooltip, widget_with
from densiscope.gui.widgets.dialog import Dialog
from densiscope.gui.widgets.frame_view import FrameView
from densiscope.host.phrases import counted, listed
from densiscope.host.registry import Registry
from densiscope.storage.opening import open_table, options_for

_PREVIEWED_ROWS, _ACROSS = 200, 4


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
        self._declared, self._grid = options_for(path, registry), QGridLayout()
        self._cells: dict[str, QWidget] = {}
        for name, parameter in self._declared.items():
            box = self.boxes[name] = QComboBox(editable=True)
            box.setToolTip(tooltip(parameter.help))
            box.setAccessibleName(parameter.title)
            box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
            box.setCompleter(None)  # type: ignore[arg-type]
            box.addItems([parameter.describe(choice) for choice in parameter.choices])
            box.setEditText("")
            if line := box.lineEdit():
                line.setPlaceholderText("Automatic")
            box.editTextChanged.connect(partial(self._change, name))
            self._cells[name] = widget_with(cell := column(label(parameter.title), box))
            cell.setSpacing(2)
        for place in range(_ACROSS):
            self._grid.setColumnStretch(place, 1)
        self.doubts, self.summary = label(wrap=True, bold=True), label(wrap=True, muted=True)
        self.preview = FrameView(jobs, "Preview")
        self.lay_out(self.doubts, self._grid, self.preview, self.summary, growing=[self.preview])
        self.resize(780, 500)
        self._offer_options(without={CONDENSED.name})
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
        codes = {words: code for code, words in self._declared[name].choice_labels.items()}
        self._given[name] = codes.get(text, text) or None
        self._read()

    def _offer_options(self, without: set[str]) -> None:
        """Lay out the options that apply, and any that the user has set."""
        shown = [name for name in self._cells if name not in without or name in self._given]
        for place, name in enumerate(sorted(self._cells, key=lambda each: each not in shown)):
            self._grid.removeWidget(cell := self._cells[name])
            self._grid.addWidget(cell, *divmod(place, _ACROSS))
            cell.setVisible(name in shown)

    def _read(self) -> None:
        path, registry, given = self._path, self._registry, dict(self._given)
        self.confirm.setEnabled(False)
        self.summary.setText("Reading…")
        self._jobs.start(
            "import", lambda: open_table(path, registry, given), self._show, failed=self._fail
        )

    def _reworded(self, message: str) -> str:
        return self._jobs.reword(message).removesuffix(WHERE_FILE_OPTIONS_ARE)

    def _fail(self, message: str) -> None:
        self.table = None
        show_text(self.doubts, self._reworded(message))
        self.summary.clear()
        self.preview.show_frame(None)

    def _show(self, table: Table) -> None:
        self.table = table
        for name, box in self.boxes.items():
            value, words = table.options.get(name), self._declared[name].choice_labels
            text = "" if value is None else str(value)
            text = text.lower() if isinstance(value, bool) else text
            with QSignalBlocker(box):
                typed = box.currentText()
                if not box.count():
                    box.addItems([words.get(each, each) for each in table.choices.get(name, ())])
                wanted = typed if name in self._given else words.get(text, text)
                if box.currentText() != wanted:
                    box.setEditText(wanted)
        general = {name for name, each in self._declared.items() if each in TABLE_OPTIONS}
        self._offer_options(without=idle_options(table) & general)
        show_text(self.doubts, self._reworded("\n".join(table.doubts)))
        self.preview.show_frame(
            table.cells.head(_PREVIEWED_ROWS), table.numbers.head(_PREVIEWED_ROWS)
        )
        numeric = listed(table.numbers.columns, 8) or "none"
        first = [column for column in table.numbers[:1].get_columns()[:4] if column[0] is not None]
        values = "; ".join(readable(column[0], 12) for column in first)
        example = f" Their first row reads as {values}." if first else ""
        size = f"{counted(len(table), 'row')}. Numeric columns: {numeric}.{example}"
        self.summary.setText(self._reworded("\n".join([size, *table.notes[:5]])))
        self.confirm.setEnabled(True)
