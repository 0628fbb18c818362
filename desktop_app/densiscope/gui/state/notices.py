"""The messages and errors that the banner above the plot shows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal


class Offer(NamedTuple):
    """A button beside a notice."""

    label: str
    accept: Callable[[], object]


@dataclass(frozen=True)
class Notice:
    """A message for the banner. If it reports a failed job, `channel` is the job's channel."""

    text: str
    is_error: bool = False
    offer: Offer | None = None
    channel: str = ""


class Notices(QObject):
    """The current notice. `reword` adapts the text of each notice to the window."""

    changed = Signal()

    def __init__(self, parent: QObject, reword: Callable[[str], str]) -> None:
        super().__init__(parent)
        self._reword = reword
        self.current: Notice | None = None
        self._held: Notice | None = None

    def show(self, notice: Notice | None) -> None:
        if notice and (text := self._reword(notice.text)) != notice.text:
            notice = replace(notice, text=text)
        self.current = notice
        self.changed.emit()

    def report(self, message: str, channel: str = "") -> None:
        """Show an error."""
        self.show(Notice(message, is_error=True, channel=channel))

    def report_sticky(self, message: str) -> None:
        """Show an error that the next run's advice does not replace. "" clears the notice."""
        self._held = Notice(message, is_error=True) if message else None
        self.show(self._held)

    def show_after_run(self, advice: Notice | None) -> None:
        self.show(self._held or advice)
        self._held = None
