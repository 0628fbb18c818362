"""A box for typing a number, with or without separators and a unit."""

import re

from PySide6.QtCore import QEvent, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractSpinBox

from densiscope.api import InputError, Parameter, Value, readable
from densiscope.columns.units import parse_in_unit

_TYPING_PAUSE_MS = 450
_Key = QKeySequence.StandardKey
_EDITING = (_Key.Copy, _Key.Cut, _Key.Paste, _Key.SelectAll)
_UNIT = r"(\s*[^\W\d]+)?"
_DECIMAL_COMMA = re.compile(rf"(0,\d+|\d+,(\d{{1,2}}|\d{{4,}})){_UNIT}")
_THOUSANDS = re.compile(rf"-?[1-9]\d{{0,2}}(,\d{{3}})+(\.\d*)?{_UNIT}")
_EITHER = re.compile(rf"-?[1-9]\d{{0,2}},\d{{3}}{_UNIT}")
_ALL_DIGITS, _FEW_DIGITS = 15, 4


def describe_doubt(text: str) -> str:
    """Return a sentence on the two readings of a number such as 12,500, or "" for other text."""
    if not _EITHER.fullmatch(text):
        return ""
    readings = " or ".join(text.replace(",", mark) for mark in ("", "."))
    return f"“{text}” could mean {readings}. Type the one that you mean."


class NumberBox(QAbstractSpinBox):
    """A box for a number of any size. Its arrows step an integer by 1, and a float by 10%.

    If `is_brief` is set, it shows a float to four digits, and in full only when it has the focus.
    """

    entered = Signal(str)
    entry_began = Signal()

    def __init__(self, parameter: Parameter) -> None:
        super().__init__()
        self._parameter = parameter
        self.unit = ""  # The unit that an entry such as "2 km" is converted to.
        self._typed = self._in_entry = self.is_brief = self._showed_commas = False
        self._value: Value = None
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._pause.timeout.connect(self._commit_if_valid)
        self.lineEdit().textEdited.connect(self._note_typing)
        self.lineEdit().setPlaceholderText("Automatic" if parameter.default is None else "")
        self.editingFinished.connect(self.commit)

    @property
    def is_in_entry(self) -> bool:
        """Whether the user has begun to type, and has not yet pressed Enter or left the box."""
        return self._in_entry

    def show_value(self, value: Value) -> None:
        """Show a value, unless that would overwrite what the user is typing."""
        self._value = value
        if not self._typed and not (self._in_entry and self._parsed() == value):
            digits = _FEW_DIGITS if self.is_brief and not self.hasFocus() else _ALL_DIGITS
            self._show(self._parameter.describe(value, digits))

    def _show(self, text: str) -> None:
        self.lineEdit().setText(text)
        self._showed_commas = "," in text

    def focusInEvent(self, event: QFocusEvent) -> None:
        self.show_value(self._value)
        super().focusInEvent(event)

    def event(self, event: QEvent) -> bool:
        # A line edit would take Space, Ctrl+E and Ctrl+Z, which are all of more use to the window.
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            is_command = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            is_lone_space = (
                event.key() == Qt.Key.Key_Space and not self._in_entry
            )  # "2 km" has one.
            if is_lone_space or (is_command and not any(map(event.matches, _EDITING))):
                self.commit()
                event.ignore()
                return False
        return super().event(event)

    def commit(self) -> None:
        """Send any typed text, then show the value that is in effect."""
        self._send()
        self._in_entry = False
        self.show_value(self._value)

    def _send(self) -> None:
        self._pause.stop()
        if self._typed:
            self._typed = False
            self.entered.emit(self._number_text())

    def stepBy(self, steps: int) -> None:
        value = self._parsed()
        if isinstance(value, int | float):
            whole = self._parameter.type is int
            moved = value + steps if whole else float(f"{(value or 0.1) * 1.1**steps:.3g}")
            low, high = self._parameter.minimum, self._parameter.maximum
            moved = min(max(moved, moved if low is None else low), moved if high is None else high)
            self._show(readable(moved, _ALL_DIGITS))
            self._note_typing()
            self.commit()

    def stepEnabled(self) -> QAbstractSpinBox.StepEnabledFlag:
        return self.StepEnabledFlag.StepUpEnabled | self.StepEnabledFlag.StepDownEnabled

    def wheelEvent(self, event: object) -> None:
        if self.hasFocus():  # Scrolling past the form must not change it.
            super().wheelEvent(event)  # type: ignore[arg-type]

    def minimumSizeHint(self) -> QSize:
        return QSize(
            self.fontMetrics().horizontalAdvance("0.0000000") + 24,
            super().minimumSizeHint().height(),
        )

    def _note_typing(self) -> None:
        if not self._in_entry:
            self._in_entry = True
            self.entry_began.emit()
        self._typed = True
        self._pause.start()

    def _number_text(self) -> str:
        """Return the text with thousands separators removed, or a decimal comma made a point.

        An ambiguous text such as 12,500 is left as it is, and so refused, unless the box itself was
        showing commas.
        """
        text = self.text().strip()
        is_doubtful = _EITHER.fullmatch(text)
        if _THOUSANDS.fullmatch(text) and (self._showed_commas or not is_doubtful):
            return text.replace(",", "")
        return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text

    def _parsed(self) -> Value:
        try:
            return parse_in_unit(self._parameter, self._number_text(), self.unit)
        except InputError:
            return None

    def _commit_if_valid(self) -> None:
        """Commit the text if it parses. Half-typed text is left alone, with no error."""
        if self._parsed() is not None:
            self._send()
