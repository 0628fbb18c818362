"""Background jobs on QThreads.

Each job has a *channel*, which is a name such as "cluster". Starting a job cancels the one that is
running in its channel.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from PySide6.QtCore import QDeadlineTimer, QObject, QThread, QTimer, Signal, Slot
from shiboken6 import delete

from densiscope.api import Cancelled, InputError
from densiscope.api.progress import Monitor
from densiscope.host.downloads import DownloadNeededError
from densiscope.host.guards import before_short_thread

Outcome = TypeVar("Outcome")
WRITING = "write "
"""The prefix of a file-writing job's channel. The path follows, so writes never clash."""

_STACK_BYTES = 16 << 20  # numba needs more than the 512 KB that macOS gives a thread.


@dataclass(eq=False)
class _Request:
    channel: str
    work: Callable[[], Any]
    done: Callable[[Any], object]
    failed: Callable[[str], object] | None
    quiet: bool
    monitor: Monitor = field(default_factory=Monitor)
    outcome: Any = None
    error: BaseException | None = None

    def perform(self) -> None:
        try:
            with self.monitor.watching():
                self.outcome = self.work()
        except BaseException as error:  # It is handed to the main thread, whatever it is.
            self.error = error


class _Thread(QThread):
    def __init__(self, request: _Request, parent: QObject) -> None:
        super().__init__(parent)
        self.request: _Request | None = request
        self.setStackSize(_STACK_BYTES)

    def run(self) -> None:
        assert self.request
        self.request.perform()


class Jobs(QObject):
    """Runs jobs. Callbacks come on the main thread, and never for a cancelled or replaced job.

    `reword` adapts the message of a job that fails to the window.
    """

    changed = Signal()
    failed = Signal(str, str)  # The message and the channel, for a job with no handler of its own.
    download_needed = Signal(object)  # The `DownloadNeededError` that stopped a job.

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._threads: list[_Thread] = []
        self._current: dict[str, _Request] = {}
        self._next: dict[str, _Request] = {}
        self._awaiting_download: dict[str, _Request] = {}
        self._closed = False
        self.reword: Callable[[str], str] = str

    def start(
        self,
        channel: str,
        work: Callable[[], Outcome],
        done: Callable[[Outcome], object],
        *,
        failed: Callable[[str], object] | None = None,
        quiet: bool = False,
        patient: bool = False,
        inline: bool = False,
    ) -> None:
        """Run `work` in the background, then call `done` with its return value.

        A `quiet` job shows no progress, and Cancel leaves it alone. A `patient` job waits for the
        channel's running job instead of cancelling it, so that a stream of requests still shows
        frames. An `inline` job runs at once on this thread, for work too small to be worth a
        thread.
        """
        if self._closed:
            return
        request = _Request(channel, work, done, failed, quiet)
        if patient and not inline and channel in self._current:
            self._next[channel] = request
            return
        self.cancel(channel)
        if inline:
            request.perform()
            self._deliver(request)
        else:
            self._launch(request)

    def cancel(self, *channels: str) -> None:
        for channel in channels:
            self._next.pop(channel, None)
            self._awaiting_download.pop(channel, None)
            if request := self._current.pop(channel, None):
                request.monitor.cancelled = True
                self.changed.emit()

    def resume_after_download(self) -> None:
        """Start again each job that stopped for want of a model, and has not been replaced."""
        stopped, self._awaiting_download = self._awaiting_download, {}
        for request in stopped.values():
            self._launch(replace(request, monitor=Monitor()))

    def cancel_visible(self) -> None:
        """Cancel the jobs that show progress.

        A job that writes a file is cancelled only if the progress bar is showing that job.
        """
        visible = [name for name, request in self._current.items() if not request.quiet]
        self.cancel(*visible[:1], *(name for name in visible if not name.startswith(WRITING)))

    def after(self, beginnings: tuple[str, ...], then: Callable[[], object]) -> None:
        """Call `then` once no running job's channel starts with one of `beginnings`."""
        if self.is_running(*beginnings):
            QTimer.singleShot(20, self, lambda: self.after(beginnings, then))
        elif not self._closed:
            then()

    def cancel_except(self, *beginnings: str) -> None:
        """Cancel every job whose channel starts with none of the `beginnings`."""
        channels = [*self._current, *self._awaiting_download]
        self.cancel(*(name for name in channels if not name.startswith(beginnings)))

    def is_running(self, *beginnings: str) -> bool:
        """Return whether any running job's channel starts with one of the `beginnings`."""
        return any(name.startswith(beginnings) for name in self._current)

    @property
    def idle(self) -> bool:
        return not self._threads

    @property
    def progress(self) -> Monitor | None:
        """The monitor of the oldest job that shows its progress."""
        return next((job.monitor for job in self._current.values() if not job.quiet), None)

    def close(self, patience_ms: int = 5000) -> bool:
        """Cancel all jobs and wait for their threads. Returns False if any is still running."""
        self._closed = True
        self.cancel(*self._current)
        deadline = QDeadlineTimer(patience_ms)
        return all(thread.wait(deadline) for thread in self._threads)

    def _launch(self, request: _Request) -> None:
        before_short_thread()
        thread = _Thread(request, self)
        thread.finished.connect(self._collect)
        self._threads.append(thread)
        self._current[request.channel] = request
        thread.start()
        if not request.quiet:
            self.changed.emit()

    @Slot()
    def _collect(self) -> None:
        thread = self.sender()
        assert isinstance(thread, _Thread) and thread.request
        thread.wait()
        request, thread.request = thread.request, None
        self._threads.remove(thread)
        delete(thread)
        if self._current.get(request.channel) is not request:
            request.error = None  # Its traceback would keep the job's arrays alive.
            return
        del self._current[request.channel]
        if waiting := self._next.pop(request.channel, None):
            self._launch(waiting)
        try:
            self._deliver(request)
        finally:
            if not request.quiet:
                self.changed.emit()

    def _deliver(self, request: _Request) -> None:
        error, request.error = request.error, None
        if error is None:
            request.done(request.outcome)
        elif isinstance(error, DownloadNeededError):
            if request.failed:
                request.failed(error.question)
            self._awaiting_download[request.channel] = request
            self.download_needed.emit(error.with_traceback(None))
        elif isinstance(error, InputError | MemoryError):
            message = self.reword(str(error)) or "There is not enough memory."
            if request.failed:
                request.failed(message)
            else:
                self.failed.emit(message, request.channel)
        elif not isinstance(error, Cancelled):
            raise RuntimeError(f"The {request.channel} job failed: {error!r}") from error
