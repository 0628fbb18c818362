"""Choosing the rows to cluster, by ticks and ranges or as a condition in SQL."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QLineEdit, QListWidgetItem, QWidget

from densiscope.api import InputError
from densiscope.filter.filter_editing import Choices, choices_for, shown, with_range, with_values
from densiscope.filter.histogram import histogram_of
from densiscope.filter.row_filter import rows_where
from densiscope.gui.state.session import Session
from densiscope.gui.widgets.basics import (
    STRETCH,
    ListLine,
    button,
    column,
    form_layout,
    label,
    list_box,
    row,
    widget_with,
)
from densiscope.gui.widgets.dialog import Dialog
from densiscope.gui.widgets.histogram_view import HistogramView
from densiscope.host.phrases import counted

_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
_CHANNELS = "filter choices", "filter count", "filter histogram"
_SHARE = Qt.ItemDataRole.UserRole


class _CountedLine(ListLine):
    """A value's line, over a bar as long as its number of rows."""

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        bar, colour = option.rect.adjusted(0, 1, 0, -1), option.palette.link().color()
        bar.setWidth(round(index.data(_SHARE) * bar.width()))
        colour.setAlphaF(0.2)
        painter.fillRect(bar, colour)
        super().paint(painter, option, index)


class FilterDialog(Dialog):
    """Lets the user edit the filter, which is the text in `condition`.

    The check boxes and the range rewrite the selected column's part of that text.
    """

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent, "Filter rows", "Cluster")
        assert session.document.pipeline
        self._session, self._table = session, session.document.pipeline.shaping.derived
        self._listed: list[Any] = []
        self.columns, self.values = list_box("Columns"), list_box("Values")
        self.columns.addItems(self._table.cells.columns)
        self.low, self.high, self.condition = QLineEdit(), QLineEdit(), QLineEdit()
        self.condition.setMaxLength(2**31 - 1)
        self.condition.setText(session.history.settings.where)
        self.condition.setAccessibleName("Condition")
        self.condition.setPlaceholderText("All rows")
        self.outcome = label(wrap=True)
        self._more = label("The rarest values are not listed.", muted=True)
        every, none = (
            button(text, lambda state=state: self._tick_all(state))  # type: ignore[misc]
            for text, state in (("All", _CHECKED), ("None", _UNCHECKED))
        )
        self._ticks = widget_with(column(self.values, row(self._more, STRETCH, every, none)))
        limits = form_layout(("From", self.low), ("To", self.high))
        self.histogram = HistogramView()
        self.histogram.range_chosen.connect(self._take_range)
        hint = label("Drag across the bars, or type the ends of a range.", muted=True)
        self._range = widget_with(column(self.histogram, hint, limits))
        self.values.setItemDelegate(_CountedLine(self.values))
        typed = form_layout(("Condition", row(self.condition, button("Clear", self._clear))))
        panes = row(self.columns, widget_with(column(self._ticks, self._range)))
        panes.setStretch(1, 2)
        panes.setStretch(0, 1)
        self.lay_out(panes, typed, self.outcome)
        self.resize(620, 460)
        self.columns.currentRowChanged.connect(self._offer_choices)
        self.values.itemChanged.connect(self._use_ticks)
        for box in (self.low, self.high):
            box.textEdited.connect(self._use_range)
        self.condition.textChanged.connect(self._count)
        self.condition.textEdited.connect(self._offer_choices)
        self.accepted.connect(self._apply)
        self.finished.connect(lambda: session.jobs.cancel(*_CHANNELS))
        session.document.opened.connect(self.reject)
        self.columns.setCurrentRow(0)
        self._count()

    @property
    def _name(self) -> str:
        return self._table.cells.columns[self.columns.currentRow()]

    def _start(self, channel: str, work: Callable[[], Any], done: Callable[[Any], object]) -> None:
        inline = self._session.document.is_small
        failed = self._refuse if channel == _CHANNELS[1] else self.outcome.setText
        self._session.jobs.start(channel, work, done, failed=failed, quiet=True, inline=inline)

    def _offer_choices(self) -> None:
        table, where, name = self._table, self.condition.text(), self._name
        self._ticks.hide()
        self._session.jobs.cancel(_CHANNELS[2])
        self.histogram.show_histogram(None)
        self._range.hide()
        self._start(_CHANNELS[0], lambda: choices_for(table, where, name), self._show_choices)

    def _show_choices(self, choices: Choices) -> None:
        self._ticks.setVisible(choices.counts is not None)
        self._range.setVisible(choices.counts is None)
        self._more.setVisible(choices.has_more)
        for box, extreme, limit in zip(
            (self.low, self.high), choices.extremes, choices.limits, strict=True
        ):
            box.setPlaceholderText(extreme)
            box.setText(limit)
        self._draw_histogram()
        self._listed = list(choices.counts or ())
        most = max((choices.counts or {}).values(), default=1)
        with QSignalBlocker(self.values):
            self.values.clear()
            for value, count in (choices.counts or {}).items():
                text = "(empty)" if value is None else shown(value)[:80]
                item = QListWidgetItem(f"{text}    ({count:,})", self.values)
                item.setCheckState(_CHECKED if value in choices.passing else _UNCHECKED)
                item.setData(_SHARE, count / most)

    def _draw_histogram(self) -> None:
        table, where, name = self._table, self.condition.text().strip(), self._name
        if not self._range.isHidden():
            work = partial(histogram_of, table, where, name)
            self._start(_CHANNELS[2], work, self.histogram.show_histogram)

    def _take_range(self, low: str, high: str) -> None:
        if (low, high) != (self.low.text(), self.high.text()):
            self.low.setText(low)
            self.high.setText(high)
            self._use_range()

    def _tick_all(self, state: Qt.CheckState) -> None:
        with QSignalBlocker(self.values):
            for place in range(self.values.count()):
                self.values.item(place).setCheckState(state)
        self._use_ticks()

    def _use_ticks(self) -> None:
        item = self.values.item
        kept = {value for at, value in enumerate(self._listed) if item(at).checkState() == _CHECKED}
        self._rewrite(with_values, kept, self._listed)

    def _use_range(self) -> None:
        self._rewrite(with_range, self.low.text(), self.high.text())

    def _rewrite(self, change: Callable[..., str], *choice: object) -> None:
        try:
            self.condition.setText(change(self._table, self.condition.text(), self._name, *choice))
            self._count()
            self._draw_histogram()
        except InputError as error:
            self._session.jobs.cancel(_CHANNELS[1])
            self._refuse(str(error))

    def _clear(self) -> None:
        self.condition.clear()
        self._offer_choices()

    def _count(self) -> None:
        table, where = self._table, self.condition.text().strip()

        def done(count: int) -> None:
            self.outcome.setText(f"{count:,} of {counted(len(table), 'row')}")
            self.confirm.setEnabled(count > 0)

        self._start(
            _CHANNELS[1],
            lambda: int(np.count_nonzero(rows_where(table, where))) if where else len(table),
            done,
        )

    def _refuse(self, message: str) -> None:
        self.outcome.setText(message)
        self.confirm.setEnabled(False)

    def _apply(self) -> None:
        self._session.history.set_filter(self.condition.text().strip())
